// What ../text.ts does, with the functions of Node.js, which are several times as quick.

import { Buffer, isAscii, isUtf8, transcode } from "node:buffer";
import { decodeUtf8 as decodeSlowly } from "../text.js";

/** Below this, the calls cost more than they save. */
const SHORT_BYTES = 512;

/** Throws a `TypeError` if it is not UTF-8. */
export function decodeUtf8(bytes: Uint8Array): string {
  // A build without ICU has no `transcode`.
  if (bytes.length < SHORT_BYTES || !transcode || isAscii(bytes) || !isUtf8(bytes))
    return decodeSlowly(bytes);
  return transcode(bytes, "utf8", "utf16le").toString("utf16le");
}

export function utf8Length(text: string): number {
  return Buffer.byteLength(text);
}

export function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  return Buffer.from(text, "base64");
}
