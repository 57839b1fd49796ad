/** Keeps sealed state: cursors, buffered pages or a checkpoint. A `Map` is one. */
export interface Store {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  /** The item may be dropped after `lifetimeMs`. Without one, it belongs to a checkpoint. */
  set(key: string, value: string, lifetimeMs?: number): unknown;
}

const MOST_CHARACTERS = 64 << 20;

/** One caller's keys, oldest first, and the size of their items. */
interface Share {
  caller: string;
  keys: Set<string>;
  characters: number;
}

/** The default cursor store. When it is full, the caller who holds the most gives up their oldest items. */
export class MemoryStore implements Store {
  #items = new Map<string, { value: string; expiresMs: number; share: Share }>();
  #shares = new Map<string, Share>();
  #characters = 0;

  /** The same store, in which what is set counts towards this caller's share. */
  of(caller = ""): Store {
    return {
      get: (key) => this.get(key),
      set: (key, value, lifetimeMs) => this.set(key, value, lifetimeMs, caller),
    };
  }

  get(key: string): string | undefined {
    const item = this.#items.get(key);
    return item && item.expiresMs > Date.now() ? item.value : undefined;
  }

  set(key: string, value: string, lifetimeMs = Infinity, caller = ""): void {
    if (value.length > MOST_CHARACTERS) throw new Error("an item is larger than the whole cursor store");
    this.#delete(key);
    for (const [oldest, { expiresMs }] of this.#items) {
      if (expiresMs > Date.now()) break;
      this.#delete(oldest);
    }
    const share = this.#shares.get(caller) ?? { caller, keys: new Set<string>(), characters: 0 };
    while (this.#characters + value.length > MOST_CHARACTERS) this.#makeRoom(share, value.length);
    this.#items.set(key, { value, expiresMs: Date.now() + lifetimeMs, share });
    this.#shares.set(caller, share);
    share.keys.add(key);
    share.characters += value.length;
    this.#characters += value.length;
  }

  /** The new item counts towards its `own` share. */
  #makeRoom(own: Share, characters: number): void {
    let [largest, most] = [own, own.characters + characters];
    for (const share of this.#shares.values()) {
      if (share.characters > most) [largest, most] = [share, share.characters];
    }
    const [oldest] = largest.keys;
    if (oldest === undefined)
      throw new Error("an item is larger than its caller's share of the cursor store");
    this.#delete(oldest);
  }

  #delete(key: string): void {
    const item = this.#items.get(key);
    if (!item) return;
    const { share, value } = item;
    this.#items.delete(key);
    share.keys.delete(key);
    share.characters -= value.length;
    this.#characters -= value.length;
    if (share.keys.size === 0) this.#shares.delete(share.caller);
  }
}
