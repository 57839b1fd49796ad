import { drive } from "./driver.js";
import { withEngine } from "./engine.js";
import { LastpageError } from "./error.js";
import { parse } from "./json.js";
import { warnOnConsole, type Log } from "./log.js";
import type { Report } from "./results.js";
import type { Source } from "./source.js";
import type { Store } from "./store.js";
import { unlessAborted } from "./time.js";

export interface CollectOptions {
  /** Values for the source's `params`. */
  arguments?: Record<string, unknown>;
  maxPages?: number;
  maxRecords?: number;
  /** Such as `"30s"` or `"5m"`. */
  maxTime?: string;
  /** Ends the walk with the reason `cancelled`; nothing is thrown. */
  signal?: AbortSignal;
  caller?: string;
  /** Saves the walk after each page, and resumes from what is there. One store holds one walk. */
  checkpoint?: Store;
  /** Seals the checkpoint: a secret of 32 characters or more. Default: `LASTPAGE_KEY`. */
  key?: string;
  /** Vouches that a changed credential is of the account that made the checkpoint. */
  sameAccount?: boolean;
  /** Default: warnings go to the console. */
  log?: Log;
}

/** The records of one walk, to be taken once, and then its verdict. */
export interface Walk<T = Record<string, unknown>> extends AsyncIterable<T> {
  /** Throws until the records have been taken. If an incomplete walk's is not read, a warning is logged. */
  readonly report: Report;
  /** Each record's JSON as the API wrote it, on one line. */
  lines(): AsyncIterable<string>;
  /** Every record, with the verdict on them. */
  all(): Promise<{ report: Report; records: T[] }>;
}

/** Walks a source, giving each record once. Nothing is fetched until records are asked for. */
export function collect<T = Record<string, unknown>>(source: Source, options: CollectOptions = {}): Walk<T> {
  const batches = startWalk(source, options);
  let isTaken = false;
  let isRead = false;
  let report: Report | undefined;

  function finish(verdict: Report) {
    report = verdict;
    if (verdict.complete) return;
    const message = `The walk was incomplete, and its \`report\` has not been read. ${verdict.statement}`;
    const log = options.log ?? warnOnConsole;
    setTimeout(() => isRead || log({ level: "warn", message, fields: { reason: verdict.reason } }));
  }

  async function* records<R>(convert: (line: string) => R): AsyncGenerator<R, void> {
    if (isTaken) throw new LastpageError("walk_taken", "A walk can be taken once. Call `collect` again.");
    isTaken = true;
    let step = await batches.next();
    while (!step.done) {
      let isDelivered = false;
      try {
        for (const line of step.value.slice(0, -1).split("\n")) yield convert(line);
        isDelivered = true;
      } finally {
        // The consumer left its loop, perhaps by throwing, so a checkpoint must not count this page.
        if (!isDelivered) {
          while (!step.done) step = await batches.next(false);
          finish(step.value);
        }
      }
      step = await batches.next(true);
    }
    finish(step.value);
  }

  const walk: Walk<T> = {
    get report() {
      if (!report)
        throw new LastpageError("unfinished", "There is no report until the records have been taken.");
      isRead = true;
      return report;
    },
    [Symbol.asyncIterator]: () => records((line) => parse(line) as T),
    lines: () => records((line) => line),
    async all() {
      const taken: T[] = [];
      for await (const record of walk) taken.push(record);
      return { report: walk.report, records: taken };
    },
  };
  return walk;
}

/** @internal Checks the options at once. The generator is the driver's, with the report parsed. */
export function startWalk(
  source: Source,
  options: CollectOptions,
  receipt?: Store,
): AsyncGenerator<string, Report, boolean> {
  const { signal, log, checkpoint: store, key = source.env.LASTPAGE_KEY, ...rest } = options;
  const run = withEngine((engine) =>
    engine.collect(source.text, source.options({ ...rest, key, checkpoint: !!store, receipt: !!receipt })),
  );
  const client = source.connect({ caller: options.caller, key, maxTime: options.maxTime });
  return (async function* () {
    try {
      await unlessAborted(client.check(), signal);
      const result = parse(
        yield* drive(run, {
          fetch: client.fetch,
          mayOverlap: source.mayOverlap,
          identity: client.identity,
          limit: source.limit(options.caller),
          store,
          folders: receipt && { receipt },
          log,
          signal,
        }),
      ) as Report | { error: LastpageError };
      if ("error" in result) throw new LastpageError(result.error.code, result.error.message);
      return result;
    } finally {
      client.close();
    }
  })();
}
