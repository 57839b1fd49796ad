import assert from "node:assert/strict";
import { test } from "node:test";
import { Source, Tools } from "lastpage";
import { MemoryStore } from "../lib/store.js";
import { ids, KEY, quiet, range, tickets } from "./support/api.mjs";
import { follow } from "./support/chain.mjs";

test("the paging tool reaches the end, fetching each page once", async (t) => {
  const api = await tickets(t);
  const tools = new Tools(new Source(api.keys));
  assert.deepEqual(
    tools.definitions.map(({ name }) => name),
    ["tickets", "tickets_scan"],
  );
  const { shown, coverage } = await follow((args) => tools.call("tickets", args), { limit: 7 });
  assert.deepEqual([shown, coverage.complete, api.requests.length], [range(1, 25), true, 3]);
});

test("the scan tool counts", async (t) => {
  const tools = new Tools([new Source((await tickets(t)).keys)]);
  const result = await tools.call("tickets_scan", {
    where: [{ field: "status", op: "eq", value: "closed" }],
  });
  assert.deepEqual([result.any, result.matches, result.coverage.complete], ["yes", 5, true]);
});

test("a model's mistake is a result, and the programmer's is an error", async (t) => {
  const source = new Source((await tickets(t)).keys, { env: {} });
  assert.equal((await new Tools(source).call("tickets", { colour: "red" })).error.code, "bad_arguments");
  await assert.rejects(new Tools(source).call("orders"), { code: "unknown_tool" });
  assert.throws(() => new Tools([source, source]), { code: "bad_options" });
  for (const options of [
    { sealedCursors: true },
    { store: new Map() },
    { key: "short" },
    { pagePerTurn: 1 },
  ]) {
    assert.throws(() => new Tools(source, options), { code: "bad_options" });
  }
});

test("a cursor in the user's store outlives its process, for its caller alone", async (t) => {
  const source = new Source((await tickets(t)).keys);
  const items = new Map();
  const store = {
    get: async (key) => items.get(key) ?? null,
    set: async (key, value, lifetimeMs) => (assert.ok(lifetimeMs > 0), items.set(key, value)),
  };
  const call = (args, caller) => new Tools(source, { store, key: KEY }).call("tickets", args, { caller });
  const { next_cursor: cursor } = await call({}, "ann");
  assert.equal((await call({ cursor }, "bob")).error.code, "cursor_mismatch");
  assert.deepEqual(ids((await call({ cursor }, "ann")).items), range(16, 25));
  items.clear();
  assert.equal((await call({ cursor }, "ann")).error.code, "cursor_expired");
});

test("in a full memory store, whoever holds the most gives way", () => {
  const store = new MemoryStore();
  const [ann, bob, large] = [store.of("ann"), store.of("bob"), "x".repeat(15 << 20)];
  ann.set("hers", "a cursor", 60_000);
  for (const number of range(1, 9)) bob.set(`his ${number}`, large, 60_000);
  ann.set("her page", large, 60_000);
  const his = range(1, 9).filter((number) => bob.get(`his ${number}`));
  assert.deepEqual([ann.get("hers"), ann.get("her page").length, his], ["a cursor", large.length, [7, 8, 9]]);
});

test("a failing store's words reach the log, not the model", async (t) => {
  const log = [];
  const store = { get: () => Promise.reject(new Error("redis is down")), set() {} };
  const tools = new Tools(new Source((await tickets(t)).keys), {
    store,
    key: KEY,
    log: (entry) => log.push(entry),
  });
  const result = await tools.call("tickets");
  assert.equal(result.error.code, "request_failed");
  assert.doesNotMatch(JSON.stringify(result), /redis/);
  assert.match(JSON.stringify(log), /redis/);
});

test("parallel calls all count towards the turn", async (t) => {
  const tools = new Tools(new Source((await tickets(t)).keys), { pagesPerTurn: 2 });
  const results = await Promise.all(range(1, 5).map(() => tools.call("tickets", {}, { turn: "one" })));
  assert.equal(results.filter(({ error }) => error?.code === "turn_limit").length, 3);
  assert.equal((await tools.call("tickets", {}, { turn: "two" })).error, undefined);
});

test("an aborted call rejects with the signal's reason", async (t) => {
  const api = await tickets(t);
  const controller = new AbortController();
  api.intercept = () => (controller.abort(new Error("stop")), true);
  const tools = new Tools(new Source(api.keys), quiet);
  await assert.rejects(tools.call("tickets", {}, { signal: controller.signal }), /stop/);
});
