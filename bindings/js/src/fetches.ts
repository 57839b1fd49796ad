// The fetches that a run has under way.

import type { Event } from "./engine.js";
import { after } from "./time.js";

/** Gives `cancel` soon after its controller is aborted. */
type Send = (controller: AbortController) => Promise<Event>;

export class Fetches {
  #underWay = new Set<AbortController>();
  /** Each with the number that the run knows it by. */
  #ended: [number, Promise<Event>][] = [];
  #wake = () => {};

  /** For a fetch that the run waits for. */
  async alone(send: Send): Promise<Event> {
    const controller = new AbortController();
    this.#underWay.add(controller);
    try {
      return await send(controller);
    } finally {
      this.#underWay.delete(controller);
    }
  }

  /** For one that it has deferred, under this number. */
  start(number: number, send: Send): void {
    const outcome = this.alone(send);
    const end = () => {
      this.#ended.push([number, outcome]);
      this.#wake();
    };
    outcome.then(end, end);
  }

  /** Waits at most this long for a fetch to end. It throws what a fetch has thrown. */
  async wait(ms: number): Promise<[number, Event] | undefined> {
    if (this.#ended.length === 0) {
      let stopTimer = () => {};
      await new Promise<void>((resolve) => (stopTimer = after(ms, (this.#wake = resolve))));
      stopTimer();
    }
    const ended = this.#ended.shift();
    return ended && [ended[0], await ended[1]];
  }

  /** Aborts every fetch, and ends a `wait`. */
  readonly giveUp = (): void => {
    for (const controller of this.#underWay) controller.abort();
    this.#wake();
  };
}
