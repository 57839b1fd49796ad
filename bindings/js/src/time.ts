/** A longer delay overflows, and fires at once. */
const LONGEST_DELAY_MS = 2 ** 31 - 1;

/** Calls `action` after `ms`, unless the function that it gives is called first. */
export function after(ms: number, action: () => void): () => void {
  let timer: ReturnType<typeof setTimeout>;
  const wait = (left: number) => {
    timer =
      left > LONGEST_DELAY_MS
        ? setTimeout(wait, LONGEST_DELAY_MS, left - LONGEST_DELAY_MS)
        : setTimeout(action, left);
  };
  wait(ms);
  return () => clearTimeout(timer);
}

/** Gives undefined as soon as `signal` aborts, even if `work` ignores it. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = () => resolve(undefined);
    if (signal?.aborted) giveUp();
    signal?.addEventListener("abort", giveUp, { once: true });
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", giveUp));
  });
}

/** Aborts `controller` after `ms`. Once that is aborted, it gives the cause, even if `work` goes on. */
export async function within<T extends object>(
  ms: number,
  controller: AbortController,
  work: Promise<T>,
): Promise<T | "timeout" | "cancel"> {
  let isLate = false;
  const stopTimer = after(ms, () => {
    isLate = true;
    controller.abort();
  });
  try {
    return (await unlessAborted(work, controller.signal)) ?? (isLate ? "timeout" : "cancel");
  } finally {
    stopTimer();
  }
}

/** Ends early if `signal` aborts. */
export async function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  let stop = () => {};
  await unlessAborted(new Promise<void>((resolve) => (stop = after(ms, resolve))), signal);
  stop();
}
