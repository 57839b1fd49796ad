// Lets a run read and write the files of a folder, by the keys that the WIT gives under `replay`.

import { createHash } from "node:crypto";
import { createReadStream, existsSync, lstatSync, readdirSync, statSync } from "node:fs";
import { appendFile, mkdir, mkdtemp, open, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { createGunzip, gzipSync } from "node:zlib";
import { LastpageError } from "../error.js";
import type { Store } from "../store.js";
import { unusable } from "./files.js";

const LONGEST_LINE = 130 << 20;
const LINE_FEED = 10;

interface Reader {
  stream: Readable;
  chunks: AsyncIterator<Buffer, undefined>;
  /** What has been read and not yet given, and its offset. */
  rest: Buffer;
  offset: number;
}

export class Folder implements Store {
  #readers = new Map<string, Reader>();

  constructor(protected readonly path: string) {
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
      throw new LastpageError("bad_receipt", `${path}: it is not a folder.`);
  }

  async get(key: string): Promise<string> {
    const [name = "", offset, length] = key.split("/");
    const path = join(this.path, name);
    const found = lstatSync(path, { throwIfNoEntry: false });
    // A link could lead out of the folder, and a pipe might never end.
    if (!found?.isFile()) throw new Error(found ? "it is not a regular file" : "it is missing");
    if (offset !== "sha256") return this.#read(this.#reader(path, Number(offset)), Number(length));
    const hash = createHash("sha256");
    for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) hash.update(chunk);
    return hash.digest("hex");
  }

  /** Gzip streams that follow one another are read as one. */
  async set(name: string, text: string): Promise<void> {
    const content = name.endsWith(".gz") ? gzipSync(text, { level: 2 }) : text;
    await appendFile(join(this.path, name), content, { mode: 0o600 });
  }

  close(): void {
    for (const { stream } of this.#readers.values()) stream.destroy();
  }

  /** A run reads a gzipped file only from its start to its end. */
  #reader(path: string, offset: number): Reader {
    let reader = this.#readers.get(path);
    if (reader?.offset !== offset) {
      reader?.stream.destroy();
      const file = createReadStream(path, { start: offset });
      const stream = path.endsWith(".gz")
        ? pipeline(file, createGunzip({ chunkSize: 1 << 16 }), () => {})
        : file;
      const chunks = stream[Symbol.asyncIterator]() as Reader["chunks"];
      this.#readers.set(path, (reader = { stream, chunks, rest: Buffer.alloc(0), offset }));
    }
    return reader;
  }

  async #read(reader: Reader, length: number): Promise<string> {
    const parts: Buffer[] = [];
    for (
      let taken = 0, chunk: Buffer | undefined = reader.rest;
      chunk;
      chunk = (await reader.chunks.next()).value
    ) {
      const end = chunk.indexOf(LINE_FEED, Math.max(length - taken - 1, 0)) + 1;
      parts.push(chunk.subarray(0, end || undefined));
      reader.rest = chunk.subarray(end || chunk.length);
      if (end) break;
      if ((taken += chunk.length) > length + LONGEST_LINE)
        throw new Error("a line is over the limit of 130 MiB");
    }
    const bytes = Buffer.concat(parts);
    reader.offset += bytes.length;
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  }
}

/** A receipt that is being written. It has another name until it is whole. */
export class NewReceipt extends Folder {
  #isWhole = false;

  private constructor(
    partial: string,
    private readonly finalPath: string,
  ) {
    super(partial);
  }

  static async begin(path: string): Promise<NewReceipt> {
    try {
      if (existsSync(path) && (!lstatSync(path).isDirectory() || readdirSync(path).length > 0))
        throw unusable(path, "it exists, and a receipt is never overwritten. Name a new folder.");
      const parent = dirname(resolve(path));
      await mkdir(parent, { recursive: true });
      return new NewReceipt(await mkdtemp(join(parent, ".partial-receipt-")), resolve(path));
    } catch (error) {
      throw unusable(path, error);
    }
  }

  async finish(): Promise<void> {
    this.close();
    for (const name of readdirSync(this.path)) {
      const file = await open(join(this.path, name), "a");
      await file.sync().finally(() => file.close());
    }
    this.#isWhole = true;
    await rename(this.path, this.finalPath).catch((error: unknown) =>
      Promise.reject(unusable(this.finalPath, error)),
    );
  }

  /** Does nothing to a receipt that is whole. */
  async discard(): Promise<void> {
    this.close();
    if (!this.#isWhole) await rm(this.path, { recursive: true, force: true });
  }
}
