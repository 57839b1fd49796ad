import { resolve, sep } from "node:path";
import { startWalk, type CollectOptions } from "../collect.js";
import { warnOnConsole } from "../log.js";
import type { Report } from "../results.js";
import type { Source } from "../source.js";
import { requireDistinct, unusable } from "./files.js";
import { NewReceipt } from "./folder.js";
import { homeKey } from "./home.js";
import { Journal } from "./journal.js";
import { Output } from "./output.js";

export interface CollectToFileOptions extends Omit<CollectOptions, "checkpoint" | "key"> {
  /** A checkpoint file, in the command's format. If it exists, the walk resumes. */
  checkpoint?: string;
  /** Default: the command's, which is `LASTPAGE_KEY` or the file `key` in `LASTPAGE_HOME`. */
  key?: string;
  /** A new folder, from which somebody else can check the verdict. */
  receipt?: string;
}

/** Writes the records to `path` as JSON Lines, with their exact text, and gives the report. */
export async function collectToFile(
  source: Source,
  path: string,
  options: CollectToFileOptions = {},
): Promise<Report> {
  const { checkpoint, receipt: folder, ...rest } = options;
  if (checkpoint !== undefined) requireDistinct(checkpoint, path);
  const inside = [path, checkpoint].find(
    (file) => folder && file && resolve(file).startsWith(resolve(folder) + sep),
  );
  if (inside) throw unusable(inside, "it cannot be inside the receipt's folder.");
  const [journal, log] = [
    checkpoint === undefined ? undefined : new Journal(checkpoint),
    rest.log ?? warnOnConsole,
  ];
  const receipt = folder === undefined ? undefined : await NewReceipt.begin(folder);
  let output: Output | undefined;
  try {
    const saving = journal && { checkpoint: journal, key: rest.key ?? homeKey(source.env) };
    const batches = startWalk(source, { ...rest, ...saving }, receipt);
    output = await (journal?.open(path, log) ?? Output.open(path, { bytes: 0, crc32: 0 }, log));
    const report = await drain(batches, output.write.bind(output));
    await output.finish(report.complete);
    await receipt?.finish();
    return report;
  } catch (error) {
    throw error instanceof Error && "syscall" in error ? unusable(path, error) : error;
  } finally {
    await Promise.all([journal?.close(), output?.file.close(), receipt?.discard()]);
  }
}

async function drain(
  batches: ReturnType<typeof startWalk>,
  write: (lines: string) => Promise<void>,
): Promise<Report> {
  let step = await batches.next();
  while (!step.done) {
    try {
      await write(step.value);
    } catch (error) {
      // Lets the run wind up, which may close a session with the provider.
      await batches.next(false);
      throw error;
    }
    step = await batches.next(true);
  }
  return step.value;
}
