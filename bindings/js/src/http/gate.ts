// Drives the component's gate, which decides all about a credential.

import { openGate, translated, type Event, type Gate, type Reply, type Request } from "../engine.js";
import { explain, LastpageError } from "../error.js";
import { Needs, type Natives } from "./needs.js";

const MARK = "LASTPAGE-REDACTED";

/** What the gate says after a renewal. With it, most pages need no call of the gate. */
interface Standing {
  token: number;
  fresh_ms: number;
  needles: string[];
  header: [string, string] | null;
}

/** One caller's credential, for one run. */
export class Keeper {
  #gate: Gate;
  #natives: Natives;
  #renewal: Promise<Standing> | undefined;
  #ending = new AbortController();
  #freshUntilMs = 0;
  /** The number of the token in use. It has none while a renewal is under way. */
  #token: number | undefined;
  #needles: string[] = [];

  constructor(settings: object, natives: Natives) {
    this.#gate = openGate(settings);
    this.#natives = natives;
  }

  /** Sees that there is a token. A renewal goes on to its end even if its request is given up. */
  renew(): Promise<Standing> {
    if (!this.#renewal || Date.now() >= this.#freshUntilMs) {
      [this.#freshUntilMs, this.#token] = [Infinity, undefined];
      this.#renewal = this.#carryOut().then(
        (standing) => {
          [this.#freshUntilMs, this.#needles] = [Date.now() + standing.fresh_ms, standing.needles];
          this.#token = standing.token;
          return standing;
        },
        (error: unknown) => {
          this.#freshUntilMs = 0;
          throw error;
        },
      );
    }
    return this.#renewal;
  }

  async #carryOut(): Promise<Standing> {
    const [task, needs] = [
      translated(() => this.#gate.renew()),
      new Needs(this.#natives, this.#ending.signal),
    ];
    let [event, cause]: [Event, unknown] = [{ tag: "proceed" }, undefined];
    try {
      for (;;) {
        const need = translated(() => task.advance(event));
        if (need.tag === "done") return JSON.parse(need.val) as Standing;
        if (need.tag === "failed") throw new LastpageError(need.val.code, need.val.message, { cause });
        try {
          event = await (need.tag === "ask" ? needs.answer(need.val) : needs.fetch(need.val));
        } catch (error) {
          const code = error instanceof LastpageError ? error.code : "credential";
          event = { tag: "failed", val: { code, message: explain(error) } };
          // The user's own function may have thrown it.
          if (need.tag === "ask" && ["secret", "aws"].includes(need.val.kind)) cause = error;
        }
      }
    } finally {
      needs.close();
    }
  }

  /** Whose it is, for the engine to bind its state to. */
  async identity(): Promise<string | undefined> {
    const known = () => translated(() => this.#gate.identity());
    return known() ?? this.renew().then(known);
  }

  /** Sends a request with the credential, renewed if it is refused, and gives the outcome without it. */
  async send(request: Request, send: (signed: Request) => Promise<Reply>): Promise<Reply> {
    for (let retries = 0; ; retries++) {
      const { token, header } = await this.renew();
      const reply = await send(this.#sign(request, header)).catch((error: LastpageError) => {
        throw new LastpageError(
          error.code,
          translated(() => this.#gate.hide(error.message)),
        );
      });
      if (reply.status !== 401 || !translated(() => this.#gate.refused(token, retries)))
        return this.#redact(reply);
      // Of the requests that one token fails together, only the first starts a renewal.
      if (token === this.#token) this.#freshUntilMs = 0;
    }
  }

  close(): void {
    this.#ending.abort();
  }

  #sign(request: Request, header: Standing["header"]): Request {
    const texts = [request.url, request.body ?? "", ...request.headers.map(([, value]) => value)];
    if (!header || texts.some((text) => text.includes(MARK)))
      return translated(() => this.#gate.sign(request));
    const others = request.headers.filter(([name]) => name.toLowerCase() !== header[0].toLowerCase());
    return { ...request, headers: [...others, header] };
  }

  #redact(reply: Reply): Reply {
    const texts = [reply.body ?? "", ...reply.headers.map(([, value]) => value)];
    const mayEcho = this.#needles.some((needle) => texts.some((text) => text.includes(needle)));
    return mayEcho ? translated(() => this.#gate.redact(reply)) : reply;
  }
}
