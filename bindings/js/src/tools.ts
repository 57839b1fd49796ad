import { drive, type Host } from "./driver.js";
import { toOptions, withEngine } from "./engine.js";
import { LastpageError } from "./error.js";
import { parse } from "./json.js";
import type { Log } from "./log.js";
import type { SourcesResult, ToolDefinition, ToolResult } from "./results.js";
import { Source, type CallState } from "./source.js";
import { MemoryStore, type Store } from "./store.js";

export interface ToolsOptions {
  /** Three tools for all the sources, `sources`, `list` and `scan`, instead of two for each. */
  compact?: boolean;
  /** Optional arguments are optional, and not nullable as strict mode needs. */
  plainSchemas?: boolean;
  /** Where cursors and buffered pages are kept. Default: this process's memory. */
  store?: Store;
  /** Cursors carry their own state, and nothing is stored. */
  sealedCursors?: boolean;
  /** A secret of 32 characters or more, needed with `store` or `sealedCursors`. Default: `LASTPAGE_KEY`. */
  key?: string;
  /** Vouches that cursors given out under another credential are this account's. */
  sameAccount?: boolean;
  /** Default: 5. */
  pagesPerTurn?: number;
  /** After this long, a call answers with a cursor that carries it on. Default: `"35s"`. */
  callTime?: string;
  maxPages?: number;
  maxRecords?: number;
  maxTime?: string;
  /** Default: warnings go to the console. */
  log?: Log;
}

export interface CallOptions {
  /** Who is asking. A cursor works only for the caller who got it. */
  caller?: string;
  /** Names the turn whose pages are counted. Without it, the count is per query and resets when idle. */
  turn?: string;
  /** Rejects the call with the signal's reason. */
  signal?: AbortSignal;
  /** A wrapped tool's `execute` gets these as its second argument, beside `abortSignal`. */
  context?: object;
}

/** A run of `call-tool` that the component asks for. */
interface Order {
  source: number;
  options: object;
}

/** The tools of some sources. A scan can join any two of them. */
export class Tools {
  readonly definitions: readonly ToolDefinition[];
  #sources: readonly Source[];
  #listings: string;
  #options: ToolsOptions;
  #memory = new MemoryStore();
  #randomKey: string | undefined;
  #queues = new Map<string | undefined, Promise<void>>();

  /** A `Tools` among the sources, such as `wrap` gives, adds its sources. These `options` apply to all. */
  constructor(sources: Source | readonly (Source | Tools)[], options: ToolsOptions = {}) {
    const given = sources instanceof Source ? [sources] : [...sources];
    this.#sources = given.flatMap((each) => (each instanceof Tools ? each.#sources : [each]));
    this.#listings = JSON.stringify(this.#sources.map((source) => source.about.listing));
    this.#options = options;
    const described = withEngine((engine) => engine.describeTools(this.#listings, this.#form()));
    this.definitions = (JSON.parse(described) as { tools: ToolDefinition[] }).tools;
    // Refuses bad options now, and not in the middle of a conversation.
    for (const source of this.#sources) this.#start(source, { key: this.#key(source) ?? "0".repeat(32) });
  }

  /** A mistake in `args` is the model's, and comes back in the result for it to read. */
  call(
    name: "sources",
    args?: Record<string, unknown>,
    options?: CallOptions,
  ): Promise<ToolResult & Partial<SourcesResult>>;
  call(name: string, args?: Record<string, unknown>, options?: CallOptions): Promise<ToolResult>;
  async call(name: string, args: Record<string, unknown> = {}, options: CallOptions = {}): Promise<unknown> {
    const { caller, turn, signal, context } = options;
    const call: CallState = { caller, context, thrown: [] };
    const form = this.#form({ tool: name, arguments: args ?? {} });
    const route = JSON.parse(withEngine((engine) => engine.routeCall(this.#listings, form))) as
      Order | { result: string };
    signal?.throwIfAborted();
    if ("result" in route) return parse(route.result);
    // Made late, because a Worker has no randomness while it starts.
    const key =
      this.#key(this.#sources[route.source]!) ??
      (this.#randomKey ??= crypto.randomUUID() + crypto.randomUUID());
    const { store = this.#memory.of(caller), log, sealedCursors } = this.#options;
    const leaveQueue = sealedCursors ? () => {} : await this.#queue(caller);
    // Each run has the credential of its own source.
    const carryOut = async (order: Order): Promise<string> => {
      const source = this.#sources[order.source]!;
      const run = this.#start(source, { arguments: args ?? {}, caller, turn, key }, order.options);
      const client = source.connect({ caller, key, maxTime: this.#options.maxTime });
      const send = source.fetcher(call, client);
      const fetch: Host["fetch"] = (request, controller) => {
        leaveQueue();
        return send(request, controller);
      };
      const errand = (other: string) => carryOut(parse(other) as Order);
      const steps = drive(run, {
        fetch,
        mayOverlap: source.mayOverlap,
        identity: client.identity,
        limit: source.limit(caller),
        errand,
        store,
        log,
        signal,
      });
      return (await steps.next().finally(() => client.close())).value;
    };
    const result = parse(await carryOut(route).finally(leaveQueue)) as object;
    signal?.throwIfAborted();
    if ("thrown" in result) throw call.thrown.at(-1);
    return result;
  }

  /** @internal The name of a tool's source, which is empty for a compact tool. */
  sourceOf(name: string): string | undefined {
    const isNamed = (tool: ToolDefinition) => tool.name === name;
    if (this.#options.compact) return this.definitions.some(isNamed) ? "" : undefined;
    return this.#sources.find((source) => source.about.tools.some(isNamed))?.name;
  }

  #form(more: object = {}): string {
    const { compact, plainSchemas } = this.#options;
    return toOptions({ compact, plainSchemas, ...more });
  }

  #start(source: Source, call: object, ordered: object = {}) {
    const options = source.options({
      ...this.#options,
      store: undefined,
      log: undefined,
      ...call,
      ...ordered,
    });
    return withEngine((engine) => engine.callTool(source.text, options));
  }

  #key(source: Source): string | undefined {
    const { key, store, sealedCursors } = this.#options;
    const found = key ?? (source.env.LASTPAGE_KEY || undefined);
    if (found === undefined && (store || sealedCursors)) {
      throw new LastpageError("bad_options", "Cursors that outlive the process need `key` or LASTPAGE_KEY.");
    }
    return found;
  }

  /** A call counts itself in the store before it fetches. Parallel calls take turns that far, so that each counts. */
  async #queue(caller: string | undefined): Promise<() => void> {
    const ahead = this.#queues.get(caller);
    let release: () => void;
    const own = new Promise<void>((resolve) => (release = resolve));
    this.#queues.set(caller, own);
    await ahead;
    return () => {
      release();
      if (this.#queues.get(caller) === own) this.#queues.delete(caller);
    };
  }
}
