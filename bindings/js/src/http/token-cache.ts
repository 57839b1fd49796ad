// Where the gate keeps its tokens, sealed, so that all who share a credential cause one renewal.

import { LastpageError } from "../error.js";
import { MemoryStore, type Store } from "../store.js";

/** A Worker's request can be ended in the middle of a renewal, and would never give its lock back. */
const LONGEST_LOCK_MS = 120_000;

export interface TokenCache {
  key(): string;
  /** Throws `busy` if another has the entry. `mustLast` is for one whose loss would sign the user out. */
  lock(name: string, mustLast: boolean): CacheEntry;
}

export interface CacheEntry {
  read(): ReturnType<Store["get"]>;
  write(text: string): unknown;
  close(): void;
}

const lockedUntilMs = new Map<string, number>();

/** Keeps out the rest of this process. It gives the function that ends the lock. */
export function lockHere(name: string): () => void {
  if (Date.now() < (lockedUntilMs.get(name) ?? 0)) throw new LastpageError("busy", "");
  lockedUntilMs.set(name, Date.now() + LONGEST_LOCK_MS);
  return () => lockedUntilMs.delete(name);
}

export function cacheIn(store: Store, key: () => string): TokenCache {
  return {
    key,
    lock: (name) => ({
      close: lockHere(name),
      read: () => store.get(`tokens/${name}`),
      write: (text) => store.set(`tokens/${name}`, text),
    }),
  };
}

// Made late, because a Worker has no randomness while it starts.
let randomKey: string | undefined;
const memory = cacheIn(new MemoryStore(), () => (randomKey ??= crypto.randomUUID() + crypto.randomUUID()));

/** For tokens that can be had again. */
export const memoryCache: TokenCache = {
  key: () => memory.key(),
  lock(name, mustLast) {
    if (!mustLast) return memory.lock(name, false);
    throw new Error(
      "a refresh token must outlast the process. Pass `tokenStore`, or use `readSource` of lastpage/node",
    );
  },
};
