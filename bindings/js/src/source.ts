import type { Credential } from "./credential.js";
import type { Host } from "./driver.js";
import { toOptions, withEngine } from "./engine.js";
import { LastpageError } from "./error.js";
import { findSigner, type Auth, type Environment } from "./http/auth.js";
import { Client } from "./http/client.js";
import { stringify } from "./json.js";
import { functionFetch, functionKeys, type PageFunction } from "./page-function.js";
import type { ToolDefinition } from "./results.js";

export interface SourceOptions {
  /** For a source that has no `name` key. */
  name?: string;
  /** Stands in for `auth.env` or `auth.command`. With no `auth`, it is a bearer token. */
  credential?: Credential;
  /** It must pass `init` on, so that it follows no redirect and can be aborted. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Where credentials, the rollout switches and `LASTPAGE_KEY` are looked up. Default: `process.env`. */
  env?: object;
  /** @internal The text of the `shared.auth` beside its file. */
  sharedAuth?: string | undefined;
}

/** @internal */
export interface Description {
  name: string;
  origin: string;
  auth: Auth | null;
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
    return (this.#options.env ??
      (globalThis as { process?: { env: object } }).process?.env ??
      {}) as Environment;
  }

  /** @internal The switches are read for each run, so that one takes effect without a restart. */
  options(more: object): string {
    const ownSwitch = `LASTPAGE_ROLLOUT_${this.name.toUpperCase().replaceAll("-", "_")}`;
    const rollout = this.env[ownSwitch] || this.env.LASTPAGE_ROLLOUT || undefined;
    return toOptions({ ...more, name: this.#options.name, rollout });
  }

  /** @internal */
  fetcher({ caller }: CallState): Host["fetch"] {
    return this.connect(caller).fetch;
  }

  /** @internal */
  connect(caller: string | undefined): Client {
    const { credential, fetch = globalThis.fetch } = this.#options;
    return new Client({
      origin: this.about.origin,
      fetch: this.#fetchPage ? functionFetch(this.#fetchPage, caller) : fetch,
      findSigner: () => findSigner(this.#fetchPage ? null : this.about.auth, credential, this.env, caller),
      renewable: typeof credential === "function",
    });
  }
}
