// What ../text.ts does, with the functions of Node.js, which are several times as quick.

import { Buffer, isAscii, isUtf8 } from "node:buffer";
import { decodeUtf8 as decodePlainly } from "../text.js";

// Beyond ASCII, a stream's decoder takes a third of the time. Valid text leaves nothing waiting in it.
const stream = new TextDecoder("utf-8", { ignoreBOM: true });

/** Throws a `TypeError` if it is not UTF-8. */
export function decodeUtf8(bytes: Uint8Array): string {
  return isAscii(bytes) || !isUtf8(bytes) ? decodePlainly(bytes) : stream.decode(bytes, { stream: true });
}

export function utf8Length(text: string): number {
  return Buffer.byteLength(text);
}

export function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  return Buffer.from(text, "base64");
}
