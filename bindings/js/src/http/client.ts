// HTTP for one run: one origin, with one caller's credential.

import type { Event, Reply, Request } from "../engine.js";
import { explain, LastpageError } from "../error.js";
import { after, unlessAborted, within } from "../time.js";
import { exchange, type Fetch } from "./exchange.js";
import type { Keeper } from "./gate.js";

export interface Connection {
  origin: string;
  fetch: Fetch;
  /** Undefined if requests carry no secret. */
  keeper: Keeper | undefined;
}

export class Client {
  #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Fails now if there is no credential to be had. */
  async check(): Promise<void> {
    await this.#connection.keeper?.renew().catch((error: LastpageError) => {
      throw new LastpageError("credential", error.message, { cause: error.cause });
    });
  }

  /** Ends a token command that is still running, which would keep the process alive. */
  close(): void {
    this.#connection.keeper?.close();
  }

  /** Whose credential it is. If that cannot be found out in time, the first request says why. */
  readonly identity = async (patienceMs: number, cancel: AbortSignal | undefined) => {
    const { keeper } = this.#connection;
    if (!keeper) return undefined;
    let stopTimer = () => {};
    const late = new Promise<undefined>(
      (resolve) => (stopTimer = after(patienceMs, () => resolve(undefined))),
    );
    const found = keeper.identity().catch(() => undefined);
    return unlessAborted(Promise.race([found, late]), cancel).finally(stopTimer);
  };

  readonly fetch = async (request: Request, controller: AbortController): Promise<Event> => {
    try {
      const sent = this.#send(request, controller.signal);
      const reply = await within(Number(request.timeoutMs), controller, sent);
      if (reply === "timeout") return failed("timeout", "the request timed out");
      return reply === "cancel" ? { tag: "cancel" } : { tag: "response", val: reply };
    } catch (error) {
      return failed(error instanceof LastpageError ? error.code : "request", explain(error));
    }
  };

  async #send(request: Request, signal: AbortSignal): Promise<Reply> {
    const { origin, fetch, keeper } = this.#connection;
    // The component keeps to the origin too, but a credential should not depend on that.
    if (!request.url.startsWith(`${origin}/`))
      throw new LastpageError("not_granted", `only ${origin} may be reached`);
    const send = (signed: Request) => exchange(fetch, signed, signal);
    return keeper ? keeper.send(request, send) : send(request);
  }
}

function failed(code: string, message: string): Event {
  return { tag: "failed", val: { code, message } };
}
