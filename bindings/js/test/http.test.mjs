// What the WIT asks of a host's HTTP.

import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { collect, Source } from "lastpage";
import { onePage, quiet, serve, tickets } from "./support/api.mjs";

const walk = (keys, options) => collect(new Source(keys, options), quiet).all();

test("a link goes out as it came, and gzip and a byte order mark are undone", async (t) => {
  const link = "/items?c=a%2fb+c%2B%3d&x[]=|";
  const api = await serve(t, ({ url }, response) => {
    response.writeHead(200, {
      "Content-Encoding": "gzip",
      ...(url !== link && { Link: `<${link}>; rel="next"` }),
    });
    response.end(gzipSync(`\uFEFF[{"id":"${url}"}]`));
  });
  const { report } = await walk(onePage(api, { paging: { style: "link" } }));
  assert.deepEqual([report.complete, api.requests[1].url], [true, link]);
  assert.match(api.requests[0].headers["accept-encoding"], /gzip/);
});

test("a redirect to another origin is not followed", async (t) => {
  const other = await serve(t, () => []);
  const api = await serve(t, (_, response) => void response.writeHead(302, { Location: other.origin }).end());
  const { report } = await walk(onePage(api), { credential: "a-secret-token" });
  assert.deepEqual([report.reason, other.requests.length], ["unsafe_link", 0]);
  const following = await walk(onePage(api), { fetch: (url) => fetch(url) });
  assert.equal(following.report.reason, "request_failed");
});

test("the timeout covers a body that trickles", async (t) => {
  const api = await serve(t, (_, response) => {
    const drip = setInterval(() => response.write(" "), 10);
    response.on("close", () => clearInterval(drip));
  });
  assert.equal((await walk(onePage(api, { timeout: "200ms" }))).report.reason, "request_failed");
});

test("the size limit is on the decompressed body", async (t) => {
  const body = gzipSync(`[${" ".repeat(65 << 20)}]`, { level: 1 });
  const api = await serve(
    t,
    (_, response) => void response.writeHead(200, { "Content-Encoding": "gzip" }).end(body),
  );
  assert.equal((await walk(onePage(api))).report.reason, "bad_response");
});

test("a body that is not UTF-8 is refused, not repaired", async (t) => {
  const api = await serve(t, (_, response) => void response.end(Buffer.from('[{"id":"é"}]', "latin1")));
  const { records, report } = await walk(onePage(api));
  assert.deepEqual([records, report.reason], [[], "bad_response"]);
});

test("a dropped connection is retried, through the user's fetch", async (t) => {
  const api = await tickets(t);
  api.intercept = (_, response) => api.requests.length === 2 && response.destroy();
  let calls = 0;
  const { report } = await walk(api.keys, { fetch: (url, init) => (calls++, fetch(url, init)) });
  assert.deepEqual([report.complete, calls], [true, 4]);
});

test("a declared charset is read", async (t) => {
  const api = await serve(t, (_, response) => {
    response.writeHead(200, { "Content-Type": "application/json; charset=ISO-8859-1" });
    response.end(Buffer.from('[{"id":"é"}]', "latin1"));
  });
  assert.deepEqual((await walk(onePage(api))).records, [{ id: "é" }]);
});

test("a Retry-After holds for every walk with that credential", async (t) => {
  const api = await serve(t, (_, response) => void response.writeHead(429, { "Retry-After": "7200" }).end());
  for (const credential of ["her-secret", "her-secret", "his-secret"]) {
    const { report } = await walk(onePage(api, { auth: { type: "bearer", env: "UNSET" } }), { credential });
    assert.equal(report.cause, "rate_limited");
  }
  assert.equal(api.requests.length, 2);
});

test("an SDK's Retry-After holds for that function and caller", async () => {
  const callers = [];
  const source = Source.fromFunction({ records: "$", paging: { style: "none" } }, (_, { caller }) => {
    callers.push(caller);
    throw Object.assign(new Error("busy"), { status: 429, headers: new Headers({ "Retry-After": "7200" }) });
  });
  for (const caller of ["ann", "ann", "bob"])
    assert.equal((await collect(source, { caller, ...quiet }).all()).report.reason, "time_limit");
  assert.deepEqual(callers, ["ann", "bob"]);
});

test("a long page keeps every character, and one that is not UTF-8 is refused", async (t) => {
  const records = [{ id: 1, note: "\ufeffé€😀 ".repeat(500) }];
  const body = Buffer.from(JSON.stringify(records));
  const bodies = [body, Buffer.concat([body.subarray(0, -6), body.subarray(-4)])];
  const source = new Source(onePage(await serve(t, (_, response) => void response.end(bodies.shift()))));
  assert.deepEqual((await collect(source).all()).records, records);
  assert.equal((await collect(source, quiet).all()).report.reason, "bad_response");
});
