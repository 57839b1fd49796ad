// The command's checkpoint file, kept in step with the output file.
//
// It is JSON Lines: a header, then one line for each item that the component stored, with the
// length and checksum that the output had then. Output past the last whole line is set aside on
// resuming, and fetched again.

import { createReadStream } from "node:fs";
import { open, type FileHandle } from "node:fs/promises";
import { LastpageError } from "../error.js";
import type { Log } from "../log.js";
import type { Store } from "../store.js";
import { unusable } from "./files.js";
import { isLockedByAnother } from "./lock.js";
import { beginsWith, Output } from "./output.js";

const HEADER = '{"lastpage_checkpoint":1}\n';
const LINE_FEED = 10;

interface Line {
  key: string;
  value: string;
  out_bytes: number;
  out_crc32: number;
}

export class Journal implements Store {
  #path: string;
  #items = new Map<string, string>();
  /** Of its whole lines. */
  #bytes = 0;
  #isTrimmed = false;
  #file: FileHandle | undefined;
  #output: Output | undefined;

  constructor(path: string) {
    this.#path = path;
  }

  /** Changes neither file, and gives the output as far as the checkpoint counts it. */
  async open(outPath: string, log: Log): Promise<Output> {
    const refuse = (why: string) => new LastpageError("bad_checkpoint", `${this.#path}: ${why}`);
    this.#file = await open(this.#path, "a", 0o600).catch((error: unknown) => {
      throw unusable(this.#path, error);
    });
    if (isLockedByAnother(this.#file.fd)) throw refuse("another run is using this checkpoint.");
    let extent = { bytes: 0, crc32: 0 };
    for await (const bytes of lines(this.#path)) {
      const text = bytes.toString();
      if (this.#bytes === 0 && !HEADER.startsWith(text)) {
        const isNewer = text.startsWith('{"lastpage_checkpoint"');
        throw refuse(isNewer ? "it is from a newer release. Upgrade lastpage." : "it is not a checkpoint.");
      }
      if (!text.endsWith("\n")) break;
      if (this.#bytes > 0) {
        const line = parseLine(text);
        if (!line) throw refuse("the checkpoint is damaged. Remove it to start again.");
        this.#items.set(line.key, line.value);
        extent = { bytes: line.out_bytes, crc32: line.out_crc32 };
      }
      this.#bytes += bytes.length;
    }
    if (!(await beginsWith(outPath, extent))) {
      throw refuse(
        `${outPath} is not the output that it wrote. Name that file, or remove the checkpoint to start again.`,
      );
    }
    this.#output = await Output.open(outPath, extent, log);
    this.#output.isResumed = this.#items.size > 0;
    return this.#output;
  }

  get(key: string): string | undefined {
    const value = this.#items.get(key);
    this.#items.delete(key);
    return value;
  }

  async set(key: string, value: string): Promise<void> {
    const [file, { extent, file: out }] = [this.#file!, this.#output!];
    // This waits for the first write, by which time the component has accepted the checkpoint.
    if (!this.#isTrimmed) await file.truncate(this.#bytes);
    this.#isTrimmed = true;
    // Where there is no lock, a second writer can still be noticed.
    if ((await file.stat()).size !== this.#bytes)
      throw unusable(this.#path, "another run is using this checkpoint.");
    // The records must be on disk before a line that counts them can be.
    await out.datasync();
    const line: Line = { key, value, out_bytes: extent.bytes, out_crc32: extent.crc32 };
    const bytes = Buffer.from(`${this.#bytes === 0 ? HEADER : ""}${JSON.stringify(line)}\n`);
    await file.appendFile(bytes);
    this.#bytes += bytes.length;
  }

  async close(): Promise<void> {
    await this.#file?.close();
  }
}

function parseLine(text: string): Line | undefined {
  try {
    const line = JSON.parse(text) as Line;
    const hasItem = typeof line.key === "string" && typeof line.value === "string";
    return hasItem && [line.out_bytes, line.out_crc32].every((n) => Number.isInteger(n) && n >= 0)
      ? line
      : undefined;
  } catch {
    return undefined;
  }
}

/** Each with its line feed, which the last may lack. */
async function* lines(path: string): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  for await (let chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    for (let end; (end = chunk.indexOf(LINE_FEED) + 1) > 0; chunk = chunk.subarray(end)) {
      yield Buffer.concat([...parts, chunk.subarray(0, end)]);
      parts = [];
    }
    parts.push(chunk);
  }
  yield Buffer.concat(parts);
}
