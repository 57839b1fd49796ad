// The command's token cache: files in `tokens` under LASTPAGE_HOME. Where that cannot be written,
// tokens that can be had again are kept in memory.

import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Environment } from "../credential.js";
import { LastpageError } from "../error.js";
import { lockHere, memoryCache, type CacheEntry, type TokenCache } from "../http/token-cache.js";
import { homeFolder, homeKey } from "./home.js";
import { isLockedByAnother } from "./lock.js";

/** On macOS and the BSDs, this flag of `open` takes the lock. */
const O_EXLOCK = 0x20;

export function tokenFiles(env: Environment): TokenCache {
  return {
    key() {
      try {
        return homeKey(env);
      } catch {
        return memoryCache.key();
      }
    },
    lock(name, mustLast) {
      try {
        // Nothing is written under a key that ends with this process.
        homeKey(env);
        return lockFile(join(homeFolder(env), "tokens"), name);
      } catch (error) {
        if (mustLast || (error as LastpageError).code === "busy") throw error;
        return memoryCache.lock(name, false);
      }
    },
  };
}

function lockFile(folder: string, name: string): CacheEntry {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const [path, unlockHere] = [join(folder, name), lockHere(name)];
  try {
    const lock = openLocked(`${path}.lock`);
    return {
      read: () => (existsSync(path) ? readFileSync(path, "utf8") : undefined),
      // A crash leaves the old text or the new, whole.
      write(text) {
        const draft = join(folder, `.${randomUUID()}`);
        writeFileSync(draft, text, { mode: 0o600, flush: true });
        renameSync(draft, path);
      },
      close() {
        unlockHere();
        closeSync(lock);
      },
    };
  } catch (error) {
    unlockHere();
    throw error;
  }
}

/** BSD can lock a file as it opens it. Where neither way works, only this process is kept out. */
function openLocked(path: string): number {
  const isBsd = /darwin|bsd/.test(process.platform);
  const flags = constants.O_CREAT | constants.O_RDWR | (isBsd ? O_EXLOCK | constants.O_NONBLOCK : 0);
  let file: number;
  try {
    file = openSync(path, flags, 0o600);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === "EAGAIN" ? new LastpageError("busy", "") : error;
  }
  if (!isBsd && isLockedByAnother(file)) {
    closeSync(file);
    throw new LastpageError("busy", "");
  }
  return file;
}
