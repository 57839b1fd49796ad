// The one loop that carries out the component's steps, for every operation.

import { translated, type Event, type Request, type Run } from "./engine.js";
import { explain } from "./error.js";
import { Fetches } from "./fetches.js";
import { warnOnConsole, type Log, type LogEntry } from "./log.js";
import type { Store } from "./store.js";

const ERRAND = "call/";
const IDENTITY = "identity/";
const LIMIT = "limit/";

export interface Host {
  /** Gives `cancel` once `controller` is aborted. It may abort that itself, when time is up. */
  fetch(request: Request, controller: AbortController): Promise<Event>;
  /** Whether several fetches can be under way. A user's own function may not bear that. */
  mayOverlap?: boolean;
  identity(patienceMs: number, signal: AbortSignal | undefined): Promise<string | undefined>;
  /** Reads and changes a limiter that runs share. */
  limit?: (order: string) => string;
  /** Runs the scan of another source that this JSON describes, and gives its result. */
  errand?: (order: string) => Promise<string>;
  store?: Store;
  /** Each takes the keys that begin with its name. */
  folders?: Record<string, Store>;
  log?: Log;
  signal?: AbortSignal;
}

/** Yields records as JSON Lines, and is told whether they were delivered. Returns the result. */
export async function* drive(run: Run, host: Host): AsyncGenerator<string, string, boolean> {
  const fetches = new Fetches();
  host.signal?.addEventListener("abort", fetches.giveUp);
  try {
    return yield* carryOut(run, host, fetches);
  } finally {
    host.signal?.removeEventListener("abort", fetches.giveUp);
    fetches.giveUp();
  }
}

async function* carryOut(run: Run, host: Host, fetches: Fetches): AsyncGenerator<string, string, boolean> {
  const { errand, signal, log = warnOnConsole } = host;
  const place = (key: string): [Store | undefined, string] => {
    const [name, folder] =
      Object.entries(host.folders ?? {}).find(([name]) => key.startsWith(`${name}/`)) ?? [];
    return folder ? [folder, key.slice(`${name}/`.length)] : [host.store, key];
  };
  const goOn = (): Event => ({ tag: signal?.aborted ? "cancel" : "proceed" });
  let event: Event = { tag: "proceed" };
  for (;;) {
    const step = translated(() => run.advance(event));
    switch (step.tag) {
      case "done":
        return step.val;
      case "fetch": {
        event = goOn();
        if (signal?.aborted) break;
        const send = (controller: AbortController) => host.fetch(step.val, controller);
        if (host.mayOverlap)
          fetches.start(
            translated(() => run.defer()),
            send,
          );
        else event = await fetches.alone(send);
        break;
      }
      case "wait": {
        const ended = signal?.aborted ? undefined : await fetches.wait(Number(step.val));
        if (ended) translated(() => run.settle(...ended));
        event = goOn();
        break;
      }
      case "emit": {
        const isDelivered = yield step.val;
        if (!isDelivered) fetches.giveUp();
        event = isDelivered ? goOn() : failed("the records were not taken");
        break;
      }
      case "log":
        log({ ...step.val, fields: JSON.parse(step.val.fields) as LogEntry["fields"] });
        event = goOn();
        break;
      case "load":
        event = await orFailed(async () => {
          const [store, key] = place(step.val);
          if (host.limit && key.startsWith(LIMIT))
            return { tag: "loaded", val: host.limit(key.slice(LIMIT.length)) };
          if (key.startsWith(IDENTITY))
            return { tag: "loaded", val: await host.identity(Number(key.slice(IDENTITY.length)), signal) };
          const value = errand && key.startsWith(ERRAND) ? errand(key.slice(ERRAND.length)) : store?.get(key);
          return { tag: "loaded", val: (await value) ?? undefined };
        });
        break;
      case "store":
        event = await orFailed(async () => {
          const [{ value, lifetimeMs }, [store, key]] = [step.val, place(step.val.key)];
          await store?.set(key, value, lifetimeMs === undefined ? undefined : Number(lifetimeMs));
          return { tag: "proceed" };
        });
    }
  }
}

function failed(message: string): Event {
  return { tag: "failed", val: { code: "outlet", message } };
}

function orFailed(action: () => Promise<Event>): Promise<Event> {
  return action().catch((error: unknown) => failed(explain(error)));
}
