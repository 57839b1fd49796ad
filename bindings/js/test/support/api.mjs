// Scripted APIs on loopback.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const KEY = "a-test-key-of-more-than-32-characters";

export const range = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => from + at);
export const ids = (records) => records.map(({ id }) => id);
export const quiet = { log() {} };

/** `handler` gives a body to send as JSON, or answers by itself and gives nothing. */
export async function serve(t, handler, server = createServer()) {
  const requests = [];
  server.on("request", async (request, response) => {
    const { method, url, headers } = request;
    const seen = {
      method,
      url,
      headers,
      query: new URL(url, "http://x").searchParams,
      body: await text(request),
    };
    requests.push(seen);
    const body = await handler(seen, response);
    if (body !== undefined) response.end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, requests };
}

export const PAGING = {
  cursor: { style: "cursor", next: "next", param: "cursor", size_param: "limit" },
  keyset: { style: "keyset", next: "id", param: "cursor", size_param: "limit" },
  offset: { style: "offset", param: "offset", size_param: "limit" },
  page: { style: "page", param: "page", size_param: "limit" },
};

/** Tickets in every paging style. A test may change `records`, or answer first in `intercept`. */
export async function tickets(t, { count = 25, size = 10, style = "cursor" } = {}) {
  const records = range(1, count).map((id) => ({ id, status: id % 5 ? "open" : "closed" }));
  const api = { records, intercept: () => false };
  const server = await serve(t, (request, response) => {
    if (api.intercept(request, response)) return;
    const { query } = request;
    const limit = Number(query.get("limit") ?? size);
    const start = query.has("page") ? (query.get("page") - 1) * limit : Number(query.get("offset"));
    const rest = api.records
      .filter(
        ({ id, status }) => id > Number(query.get("cursor")) && status === (query.get("status") ?? status),
      )
      .slice(start);
    const data = rest.slice(0, limit);
    return style === "cursor"
      ? { data, next: rest.length > limit ? String(data.at(-1).id) : null }
      : { data };
  });
  const keys = {
    name: "tickets",
    url: `${server.origin}/tickets`,
    records: "data",
    params: { status: { enum: ["open", "closed"] } },
    retry: { times: 1, wait: "1ms" },
    paging: { ...PAGING[style], size },
  };
  return Object.assign(api, server, { keys });
}

/** The keys of a source with one page. */
export function onePage({ origin }, more) {
  return {
    name: "items",
    url: `${origin}/items`,
    records: "$",
    retry: { times: 0 },
    paging: { style: "none" },
    ...more,
  };
}

/** The keys of a source with one page in each part. */
export function inParts(api, count, concurrency) {
  const url = `${api.origin}/items?part=\${value}`;
  return onePage(api, { url, partitions: { values: range(1, count) }, concurrency });
}

/** Serves `inParts`. It holds each reply back until `size` requests are open, and counts the `most` that were. */
export async function groups(t, size, statusOf = () => 200) {
  const [api, open] = [{ most: 0 }, []];
  const server = await serve(t, async (request, response) => {
    await new Promise((release) => {
      api.most = Math.max(api.most, open.push(release));
      // A turn later, so that one request too many would be counted.
      if (open.length === size) setImmediate(() => open.splice(0).forEach((each) => each()));
    });
    response.statusCode = statusOf(request);
    response.setHeader("Access-Control-Allow-Origin", "*");
    return [{ id: Number(request.query.get("part")) }];
  });
  return Object.assign(api, server);
}
