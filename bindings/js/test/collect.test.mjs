import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as nextTimer } from "node:timers/promises";
import { checkAnswer, collect, LastpageError, Source } from "lastpage";
import { ids, KEY, onePage, quiet, range, serve, tickets } from "./support/api.mjs";

test("a walk gives its records once, then its report", async (t) => {
  const walk = collect(new Source((await tickets(t)).keys));
  assert.throws(() => walk.report, { code: "unfinished" });
  const seen = [];
  for await (const { id } of walk) seen.push(id);
  assert.deepEqual(seen, range(1, 25));
  assert.equal(walk.report.complete, true);
  await assert.rejects(walk.all(), { code: "walk_taken" });
});

test("an incomplete walk is a result, which the wording check reads", async (t) => {
  const source = new Source((await tickets(t)).keys);
  const { records, report } = await collect(source, { arguments: { status: "open" }, maxPages: 1 }).all();
  assert.deepEqual([records.length, report.reason, report.scope.filter.status], [10, "page_limit", "open"]);
  const check = checkAnswer(report, "There are no urgent tickets.");
  assert.deepEqual([check.supported, check.claims[0].kind], [false, "none"]);
  assert.equal(checkAnswer(report, check.suggestion).supported, true);
});

test("an incomplete walk warns only if its report goes unread", async (t) => {
  const source = new Source((await tickets(t)).keys);
  for (const reads of [true, false]) {
    const warnings = [];
    const walk = collect(source, {
      maxPages: 1,
      log: (entry) => entry.level === "warn" && warnings.push(entry),
    });
    for await (const record of walk) assert.ok(record);
    if (reads) assert.equal(walk.report.complete, false);
    await nextTimer(1);
    assert.equal(warnings.length, reads ? 0 : 1);
  }
});

test("errors carry the component's code", async (t) => {
  const { keys } = await tickets(t);
  assert.throws(() => new Source("url = 1"), LastpageError);
  assert.throws(() => new Source({ ...keys, recrods: "data" }), { code: "bad_source", message: /records/ });
  assert.throws(() => collect(new Source(keys), { maxPage: 1 }), { code: "bad_options" });
  assert.throws(() => collect(new Source(keys), { arguments: { status: "lost" } }), {
    code: "bad_arguments",
  });
  assert.throws(() => checkAnswer({}, "None."), { code: "bad_report" });
});

test("no digit is lost", async (t) => {
  const record =
    '{"id":9007199254740993,"price":1.10,"small":9007199254740991,"note":"\\" 12345678901234567890"}';
  const source = new Source(onePage(await serve(t, (_, response) => void response.end(`[${record}]`))));
  for await (const line of collect(source).lines()) assert.equal(line, record);
  assert.deepEqual((await collect(source).all()).records, [
    { id: "9007199254740993", price: 1.1, small: 9007199254740991, note: '" 12345678901234567890' },
  ]);
});

test("leaving the loop cancels the walk", async (t) => {
  const api = await tickets(t);
  const walk = collect(new Source(api.keys), quiet);
  for await (const { id } of walk) if (id === 12) break;
  assert.deepEqual(
    [walk.report.reason, walk.report.counts.distinct, api.requests.length],
    ["cancelled", 10, 2],
  );
});

const STALLS = {
  "a request": () => {},
  "a body": (response) => response.write("{"),
  "a wait": (response) => response.writeHead(429, { "Retry-After": "600" }).end(),
};
for (const [name, stall] of Object.entries(STALLS)) {
  test(`a signal ends ${name}, and keeps the records`, async (t) => {
    const api = await tickets(t);
    const controller = new AbortController();
    api.intercept = ({ query }, response) => {
      if (!query.has("cursor")) return false;
      stall(response);
      return setTimeout(() => controller.abort(), 100);
    };
    const { records, report } = await collect(new Source(api.keys), {
      signal: controller.signal,
      ...quiet,
    }).all();
    assert.deepEqual([records.length, report.reason], [10, "cancelled"]);
  });
}

test("a signal that has already aborted fetches nothing", async (t) => {
  const api = await tickets(t);
  const { report } = await collect(new Source(api.keys), { signal: AbortSignal.abort() }).all();
  assert.deepEqual([report.reason, api.requests.length], ["cancelled", 0]);
});

test("a checkpoint repeats the page on which its consumer threw", async (t) => {
  const source = new Source((await tickets(t)).keys);
  const options = { checkpoint: new Map(), key: KEY, ...quiet };
  await assert.rejects(async () => {
    for await (const { id } of collect(source, options)) if (id === 20) throw new Error("the disk is full");
  }, /disk/);
  await assert.rejects(collect(source, { ...options, key: `${KEY}!` }).all(), { code: "bad_checkpoint" });
  const { records, report } = await collect(source, options).all();
  assert.deepEqual([ids(records), report.complete, report.counts.distinct], [range(11, 25), true, 25]);
});

test("the rollout switches are read for each run, the source's own first", async (t) => {
  const env = { LASTPAGE_ROLLOUT: "off" };
  const source = new Source((await tickets(t)).keys, { env });
  assert.throws(() => collect(source), { code: "rollout_off" });
  env.LASTPAGE_ROLLOUT_TICKETS = "shadow";
  assert.equal((await collect(source).all()).report.authoritative, false);
});

const FUNCTION_KEYS = {
  name: "files",
  records: "Items",
  body: { Bucket: "logs" },
  params: { Prefix: {} },
  retry: { wait: "1ms" },
  paging: { style: "cursor", next: "Next", param: "Token" },
};

test("a function fetches pages, and is retried by the status that it throws", async () => {
  const inputs = [];
  const source = Source.fromFunction(FUNCTION_KEYS, (input, { caller }) => {
    if (inputs.push({ ...input, caller }) === 2) throw Object.assign(new Error("busy"), { status: 503 });
    return input.Token ? { Items: [{ id: 2n ** 63n }] } : { Items: [{ id: 1 }], Next: "t" };
  });
  const { records, report } = await collect(source, {
    arguments: { Prefix: "a/" },
    caller: "ann",
    ...quiet,
  }).all();
  assert.deepEqual([ids(records), report.complete], [[1, "9223372036854775808"], true]);
  assert.deepEqual(inputs[2], { Bucket: "logs", Prefix: "a/", Token: "t", caller: "ann" });
});

test("a function that throws, hangs or gives no page leaves the walk incomplete", async () => {
  for (const [fetchPage, reason] of [
    [() => Promise.reject(new TypeError("a bug")), "request_failed"],
    [() => new Promise(() => {}), "request_failed"],
    [() => undefined, "bad_response"],
  ]) {
    const source = Source.fromFunction(
      { ...FUNCTION_KEYS, timeout: "200ms", retry: { times: 0 } },
      fetchPage,
    );
    assert.equal((await collect(source, quiet).all()).report.reason, reason);
  }
});

test("the component's memory is bounded", async (t) => {
  t.after(() => delete process.env.LASTPAGE_MAX_MEMORY);
  const source = Source.fromFunction(FUNCTION_KEYS, () => ({ Items: Array(200_000).fill(1), Next: null }));
  const walkWithin = async (mebibytes) => {
    process.env.LASTPAGE_MAX_MEMORY = mebibytes;
    return collect(source, quiet).all();
  };
  await assert.rejects(walkWithin("16"), { code: "internal", message: /LASTPAGE_MAX_MEMORY/ });
  await assert.rejects(walkWithin("16 MiB"), { code: "bad_options", message: /whole number/ });
  assert.equal((await walkWithin("256")).records.length, 200_000);
});
