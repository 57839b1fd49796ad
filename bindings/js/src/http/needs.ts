// Meets the gate's needs with what only this program has.

import type { AwsCredentials, Environment } from "../credential.js";
import type { Event, Request } from "../engine.js";
import { LastpageError } from "../error.js";
import { sleep, within } from "../time.js";
import { exchange, type Fetch } from "./exchange.js";
import type { CacheEntry, TokenCache } from "./token-cache.js";

/** The detail of the gate's `command` question. */
export interface CommandOrder {
  words: string[];
  caller: string;
  timeout_ms: number;
}

/** What only Node can do, which `readSource` adds. */
export interface System {
  cache: TokenCache;
  /** Gives what it printed. A failure's message completes "the token command …". */
  run(order: CommandOrder, ended: AbortSignal): Promise<string>;
  /** The gate's settings `process` and `surroundings`. */
  describe(): object;
}

export interface Natives {
  env: Environment;
  fetch: Fetch;
  cache: TokenCache;
  system: System | undefined;
  /** Gives the user's own credential, if they have passed one. */
  given: (() => Promise<unknown>) | undefined;
}

/** For one renewal, which keeps its entry of the cache locked until `close`. */
export class Needs {
  #natives: Natives;
  #ended: AbortSignal;
  #entry: CacheEntry | undefined;

  /** Once the run has `ended`, nothing is waited for but a token that has been asked for already. */
  constructor(natives: Natives, ended: AbortSignal) {
    this.#natives = natives;
    this.#ended = ended;
  }

  async answer({ kind, detail }: { kind: string; detail: string }): Promise<Event> {
    return { tag: "loaded", val: (await this.#find(kind, detail)) ?? undefined };
  }

  async #find(kind: string, detail: string): Promise<string | undefined | void> {
    const { env, cache, system, given } = this.#natives;
    switch (kind) {
      case "variable":
        return text(env[detail]);
      case "secret":
        // A function that knows no such caller must not fall back on the environment's credential.
        return text(await given?.()) ?? "";
      case "aws":
        return given && awsKeys(await given());
      case "command":
        if (system) return system.run(JSON.parse(detail) as CommandOrder, this.#ended);
        throw new LastpageError(
          "unsupported",
          "pass `credential`; or, for `auth.command`, use `readSource` of lastpage/node",
        );
      case "key":
        return cache.key();
      case "lock":
      case "lock-lasting":
        this.#entry = cache.lock(detail, kind === "lock-lasting");
        return (await this.#entry.read()) ?? undefined;
      case "store":
        return void (await this.#entry?.write(detail));
      case "wait":
        await sleep(Number(detail), this.#ended);
        if (this.#ended.aborted) throw new LastpageError("timeout", "the run has ended");
        return;
      default:
        throw new LastpageError("unsupported", `the package cannot answer \`${kind}\``);
    }
  }

  async fetch(request: Request): Promise<Event> {
    const controller = new AbortController();
    const sent = exchange(this.#natives.fetch, request, controller.signal);
    const reply = await within(Number(request.timeoutMs), controller, sent);
    if (typeof reply === "string") throw new LastpageError("timeout", "the request timed out");
    return { tag: "response", val: reply };
  }

  close(): void {
    this.#entry?.close();
  }
}

/** A Worker's `env` holds other things too. */
function text(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function awsKeys(given: unknown): string {
  const { accessKeyId, secretAccessKey, sessionToken } = (given ?? {}) as Partial<AwsCredentials>;
  if (!accessKeyId || !secretAccessKey)
    throw new Error("a `sigv4` credential has `accessKeyId` and `secretAccessKey`");
  return JSON.stringify({
    access_key_id: accessKeyId,
    secret_access_key: secretAccessKey,
    session_token: sessionToken,
  });
}
