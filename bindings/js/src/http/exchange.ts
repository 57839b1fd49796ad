// One HTTP exchange over standard fetch.

import { decodeUtf8 } from "#text";
import type { Reply, Request } from "../engine.js";
import { explain, LastpageError } from "../error.js";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** It fails only with a `LastpageError`, which has the code that the component is to get. */
export function exchange(fetch: Fetch, request: Request, signal: AbortSignal): Promise<Reply> {
  return send(fetch, request, signal).catch((error: unknown) => {
    throw new LastpageError(classify(error), explain(error));
  });
}

/** fetch tells failures apart only in words, so all but a refused certificate count as worth a retry. */
function classify(error: unknown): string {
  if (error instanceof LastpageError) return error.code;
  return /certificate/i.test(explain(error)) ? "tls" : "network";
}

async function send(fetch: Fetch, request: Request, signal: AbortSignal): Promise<Reply> {
  signal.throwIfAborted();
  const { url, method, body } = request;
  // A cached page would make a second reading agree with the first, whatever had changed.
  const response = await fetch(url, {
    method,
    headers: headersOf(request),
    body,
    signal,
    redirect: "manual",
    cache: "no-store",
  });
  if (response.type === "opaqueredirect" || response.redirected) {
    response.body?.cancel().catch(() => {});
    throw new LastpageError(
      "redirect",
      "the API redirected, and this fetch hides where to. Give the source its final URL",
    );
  }
  const headers = Array.from(response.headers, ([name, value]): [string, string] => [
    name,
    fromHeaderBytes(value),
  ]);
  if (response.type === "cors") headers.push(["lastpage-headers-hidden", "true"]);
  return {
    status: response.status,
    headers,
    body: await readText(response, Number(request.maxBodyBytes)),
  };
}

function headersOf(request: Request): Headers {
  try {
    const headers = new Headers(request.headers);
    if (!headers.has("accept")) headers.set("accept", "application/json, */*;q=0.8");
    // Some APIs refuse a request with no agent. A browser has its own, and another would need a preflight.
    if (!headers.has("user-agent") && !("location" in globalThis)) headers.set("user-agent", "lastpage");
    return headers;
  } catch (cause) {
    throw new LastpageError("request", "a header cannot be sent", { cause });
  }
}

/** Most runtimes give a header's bytes as Latin-1. */
function fromHeaderBytes(value: string): string {
  if (!/[\x80-\xff]/.test(value) || /[\u0100-\uffff]/.test(value)) return value;
  return decode(Uint8Array.from(value, (character) => character.charCodeAt(0))) ?? value;
}

async function readText(response: Response, mostBytes: number): Promise<string | undefined> {
  if (!response.body) return "";
  const reader = response.body.getReader();
  const chunks: Uint8Array[] = [];
  let length = 0;
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    length += read.value.length;
    if (length > mostBytes) {
      reader.cancel().catch(() => {});
      throw new LastpageError("too_large", "the body is too large");
    }
    chunks.push(read.value);
  }
  const bytes = chunks.length === 1 ? chunks[0]! : joined(chunks, length);
  // What is valid UTF-8 is read as that, since many servers declare a default that they do not use.
  return decode(bytes) ?? decode(bytes, declaredCharset(response, bytes));
}

function joined(chunks: Uint8Array[], length: number): Uint8Array {
  const bytes = new Uint8Array(length);
  chunks.reduce((at, chunk) => (bytes.set(chunk, at), at + chunk.length), 0);
  return bytes;
}

function declaredCharset(response: Response, bytes: Uint8Array): string | undefined {
  const opening = String.fromCharCode(...bytes.subarray(0, 200));
  const inHeader = /charset="?([\w-]+)/i.exec(response.headers.get("content-type") ?? "");
  return (inHeader ?? /^<\?xml[^>]*encoding=["']([\w-]+)/.exec(opening))?.[1];
}

function decode(bytes: Uint8Array, charset?: string): string | undefined {
  try {
    if (charset === undefined) return decodeUtf8(bytes);
    return new TextDecoder(charset, { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
