// `replay` and `diff`, which read receipts and make no request.

import { drive } from "../driver.js";
import { withEngine } from "../engine.js";
import { LastpageError } from "../error.js";
import { parse } from "../json.js";
import type { Report } from "../results.js";
import { Folder } from "./folder.js";

type Status = "added" | "removed" | "changed" | "not_seen" | "first_seen";

export interface Difference {
  status: Status;
  id: unknown;
  record: unknown;
  /** Of a changed record. A field that was missing on one side has no value for that side. */
  fields?: Record<string, { old?: unknown; new?: unknown }>;
}

/** Unless it is `complete`, there may be more. */
export interface Diff {
  differences: Difference[];
  complete: boolean;
  counts: Record<Status, number>;
  statement: string;
}

/**
 * Works a receipt's records and verdict out again from its exchanges, and gives the report.
 * It throws `receipt_mismatch` if the receipt says anything else, and `bad_receipt` if it is none.
 */
export async function replay(receipt: string): Promise<Report & { recorded?: Report }> {
  return (await run("replay", { receipt: new Folder(receipt) })).result as Report;
}

/** Compares two receipts of one list. It throws `scope_mismatch` if they are of two. */
export async function diff(older: string, newer: string): Promise<Diff> {
  const { result, emitted } = await run("diff", { old: new Folder(older), new: new Folder(newer) });
  const { complete, counts, statement } = result as Diff;
  return { differences: emitted as Difference[], complete, counts, statement };
}

async function run(operation: "replay" | "diff", folders: Record<string, Folder>) {
  const fetch = () => Promise.reject(new LastpageError("internal", "A receipt asked for a request."));
  const steps = drive(
    withEngine((engine) => engine[operation]("{}")),
    { fetch, identity: fetch, folders },
  );
  const emitted: unknown[] = [];
  try {
    let step = await steps.next();
    for (; !step.done; step = await steps.next(true)) {
      for (const line of step.value.slice(0, -1).split("\n")) emitted.push(parse(line));
    }
    const result = parse(step.value) as { error?: LastpageError };
    if (result.error) throw new LastpageError(result.error.code, result.error.message);
    return { result: result as unknown, emitted };
  } finally {
    for (const folder of Object.values(folders)) folder.close();
  }
}
