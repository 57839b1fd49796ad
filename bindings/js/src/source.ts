import type { Credential, Environment } from "./credential.js";
import type { Host } from "./driver.js";
import { processEnvironment, toOptions, withEngine } from "./engine.js";
import { LastpageError } from "./error.js";
import { Client } from "./http/client.js";
import { Keeper } from "./http/gate.js";
import type { System } from "./http/needs.js";
import { cacheIn, memoryCache, type TokenCache } from "./http/token-cache.js";
import { stringify } from "./json.js";
import { Limits, processLimits } from "./limits.js";
import { functionFetch, functionKeys, type PageFunction } from "./page-function.js";
import type { ToolDefinition } from "./results.js";
import type { Store } from "./store.js";

export interface SourceOptions {
  /** For a source that has no `name` key. */
  name?: string;
  /** Stands in for `auth.env` or `auth.command`. With no `auth`, it is a bearer token. */
  credential?: Credential;
  /** It must pass `init` on, so that it follows no redirect and can be aborted. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Where credentials, the rollout switches and `LASTPAGE_KEY` are looked up. Default: `process.env`. */
  env?: object;
  /** Keeps OAuth2 tokens, sealed under `LASTPAGE_KEY`. Default: memory, or for `readSource`, the command's files. */
  tokenStore?: Store;
  /** @internal */
  system?: System;
  /** @internal The text of the `shared.auth` beside its file. */
  sharedAuth?: string | undefined;
}

/** @internal */
export interface Description {
  name: string;
  origin: string;
  auth: { command: string[] | null } | null;
  ca_file: string | null;
  tools: ToolDefinition[];
  listing: unknown;
}

/** @internal */
export function describe(text: string, options: object): Description {
  return JSON.parse(withEngine((engine) => engine.describe(text, toOptions(options)))) as Description;
}

/** @internal What the runs of one tool call share. */
export interface CallState {
  caller: string | undefined;
  /** For a wrapped tool's `execute`. */
  context: object | undefined;
  /** What wrapped tools have thrown. */
  thrown: unknown[];
}

/** A collection behind a paged API. */
export class Source {
  readonly name: string;
  /** @internal */
  readonly text: string;
  /** @internal */
  readonly about: Description;
  #options: SourceOptions;
  #fetchPage: PageFunction | undefined;
  #ownLimits = new Limits();

  /** `definition` is the text of a source file, TOML or JSON, or its keys as an object. */
  constructor(definition: string | Record<string, unknown>, options: SourceOptions = {}) {
    this.text = typeof definition === "string" ? definition : stringify(definition);
    this.about = describe(this.text, { name: options.name, shared_auth: options.sharedAuth });
    this.name = this.about.name;
    this.#options = options;
    if (this.about.ca_file && !options.fetch) {
      const advice = "Use `readSource` of lastpage/node, or pass a `fetch` that trusts it.";
      throw new LastpageError("bad_options", `Standard fetch cannot use \`ca_file\`. ${advice}`);
    }
  }

  /** Wraps a client that you already use. `keys` are a source's, without `url` and `method`. */
  static fromFunction(keys: Record<string, unknown>, fetchPage: PageFunction): Source {
    const source = new Source(functionKeys(keys));
    source.#fetchPage = fetchPage;
    return source;
  }

  /** @internal */
  get env(): Environment {
    return (this.#options.env ?? processEnvironment()) as Environment;
  }

  /** @internal The switches are read for each run, so that one takes effect without a restart. */
  options(more: object): string {
    const ownSwitch = `LASTPAGE_ROLLOUT_${this.name.toUpperCase().replaceAll("-", "_")}`;
    const rollout = this.env[ownSwitch] || this.env.LASTPAGE_ROLLOUT || undefined;
    return toOptions({ ...more, name: this.#options.name, rollout, identifies: true, sharesLimits: true });
  }

  /** @internal A function's origin is made up and its credential is unknown, so its limits are its own. */
  limit(caller: string | undefined): Host["limit"] {
    const isMadeUp = new URL(this.about.origin).hostname.endsWith(".invalid");
    return (order) => (isMadeUp ? this.#ownLimits.swap(order, caller) : processLimits.swap(order));
  }

  /** @internal A `fetch` can have several requests under way, and a page function may not. */
  get mayOverlap(): boolean {
    return !this.#fetchPage;
  }

  /** @internal What answers a tool call's requests. A wrapped tool does that without the client. */
  fetcher(_call: CallState, client: Client): Host["fetch"] {
    return client.fetch;
  }

  /** @internal */
  connect({ caller, key, maxTime }: { caller?: string; key?: string; maxTime?: string }): Client {
    const { credential, system, fetch = globalThis.fetch } = this.#options;
    const { origin, auth } = this.about;
    if (this.#fetchPage)
      return new Client({ origin, fetch: functionFetch(this.#fetchPage, caller), keeper: undefined });
    if (!auth && credential === undefined) return new Client({ origin, fetch, keeper: undefined });
    const isFunction = typeof credential === "function";
    const kind = credential === undefined ? "" : isFunction ? "function" : "secret";
    const given = kind ? async () => (isFunction ? credential({ caller }) : credential) : undefined;
    const settings = {
      origin,
      auth,
      key,
      max_time: maxTime,
      given: kind,
      ...(auth?.command && system?.describe()),
    };
    const natives = { env: this.env, fetch, cache: this.#cache(), system, given };
    return new Client({ origin, fetch, keeper: new Keeper(settings, natives) });
  }

  #cache(): TokenCache {
    const { tokenStore, system } = this.#options;
    if (!tokenStore) return system?.cache ?? memoryCache;
    const key = this.env.LASTPAGE_KEY ?? "";
    if (key.length < 32)
      throw new LastpageError("bad_options", "`tokenStore` needs a LASTPAGE_KEY of 32 characters or more.");
    return cacheIn(tokenStore, () => key);
  }
}
