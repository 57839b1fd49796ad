// Standard fetch cannot be given a certificate authority, so a source with `ca_file` goes through node:https.

import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { pipeline, Readable } from "node:stream";
import { createSecureContext, rootCertificates } from "node:tls";
import { createGunzip } from "node:zlib";
import type { Fetch } from "../http/exchange.js";

const BODILESS = [204, 205, 304];

export function trustingFetch(pem: string): Fetch {
  const agent = new Agent({
    secureContext: createSecureContext({ ca: [...rootCertificates, pem] }),
    keepAlive: true,
  });
  return async (url, asked) => {
    // An authorization server on loopback needs no TLS.
    if (url.startsWith("http:")) return fetch(url, asked);
    const { method, headers, body, signal } = asked;
    const sent = { "accept-encoding": "gzip", ...Object.fromEntries(new Headers(headers)) };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { agent, method, headers: sent, signal: signal ?? undefined }, resolve)
        .on("error", reject)
        .end(body ?? undefined);
    });
    const lines = Object.entries(reply.headersDistinct).map(([name, values = []]): [string, string] => [
      name,
      values.join(", "),
    ]);
    const init = { status: reply.statusCode, headers: lines };
    if (BODILESS.includes(reply.statusCode ?? 0)) {
      reply.resume();
      return new Response(null, init);
    }
    const plain =
      reply.headers["content-encoding"] === "gzip" ? pipeline(reply, createGunzip(), () => {}) : reply;
    return new Response(Readable.toWeb(plain) as ReadableStream, init);
  };
}
