// A file of records, which has one writer and is checked before a verdict is given of it.

import { createReadStream, createWriteStream, statSync } from "node:fs";
import { open, type FileHandle } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { crc32 } from "node:zlib";
import type { Log } from "../log.js";
import { unusable } from "./files.js";
import { isLockedByAnother } from "./lock.js";

/** The length and CRC-32 of what a file should hold. */
export interface Extent {
  bytes: number;
  crc32: number;
}

export async function beginsWith(path: string, extent: Extent): Promise<boolean> {
  let [length, sum] = [0, 0];
  if (extent.bytes > 0 && statSync(path, { throwIfNoEntry: false })?.isFile()) {
    for await (const chunk of createReadStream(path, { end: extent.bytes - 1 }) as AsyncIterable<Buffer>) {
      [length, sum] = [length + chunk.length, crc32(chunk, sum)];
    }
  }
  return length === extent.bytes && sum === extent.crc32;
}

/** Leaves the file as it is until there is something to write. */
export class Output {
  #isAsFound = true;
  /** It goes on from a checkpoint. */
  isResumed = false;

  private constructor(
    readonly file: FileHandle,
    private readonly path: string,
    /** A device or a pipe has nothing to lock, cut or check. */
    private readonly isRegular: boolean,
    public extent: Extent,
    private readonly log: Log,
  ) {}

  static async open(path: string, extent: Extent, log: Log): Promise<Output> {
    const file = await open(path, "a");
    const isRegular = (await file.stat()).isFile();
    if (isRegular && isLockedByAnother(file.fd)) {
      await file.close();
      throw unusable(path, "another run is writing this file.");
    }
    return new Output(file, path, isRegular, extent, log);
  }

  async write(records: string): Promise<void> {
    await this.#cut(this.extent.bytes > 0);
    const bytes = Buffer.from(records);
    await this.file.appendFile(bytes);
    this.extent = { bytes: this.extent.bytes + bytes.length, crc32: crc32(bytes, this.extent.crc32) };
  }

  /** Fails unless the file holds exactly our records. With none, only a complete walk replaces it. */
  async finish(isComplete: boolean): Promise<void> {
    if (!this.isRegular || !(isComplete || this.extent.bytes > 0)) return;
    // The file may be newer than the checkpoint, even if that counts no record.
    await this.#cut(this.isResumed);
    const size = statSync(this.path, { throwIfNoEntry: false })?.size;
    if (size !== this.extent.bytes || !(await beginsWith(this.path, this.extent))) throw this.#meddled();
  }

  /** Makes the file end where our records do. */
  async #cut(keepsTheRest: boolean): Promise<void> {
    const [{ size }, ours, wasAsFound] = [await this.file.stat(), this.extent.bytes, this.#isAsFound];
    this.#isAsFound = false;
    if (size === ours || !this.isRegular) return;
    if (!wasAsFound || size < ours) throw this.#meddled();
    if (keepsTheRest) {
      // This is a page that a crash left unaccounted for, or else somebody's own lines.
      const kept = `${this.path}.cut`;
      await pipeline(createReadStream(this.path, { start: ours }), createWriteStream(kept, { flags: "a" }));
      const message = `${this.path} has lines that the checkpoint does not count. They are moved to ${kept}.`;
      this.log({ level: "warn", message, fields: {} });
    }
    await this.file.truncate(ours);
  }

  #meddled(): Error {
    return unusable(
      this.path,
      "another run or program changed or removed it, so it does not hold the records.",
    );
  }
}
