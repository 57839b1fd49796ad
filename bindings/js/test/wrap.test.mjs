import assert from "node:assert/strict";
import { test } from "node:test";
import { jsonSchema, tool, zodSchema } from "ai";
import { Tools, wrap } from "lastpage";
import { z } from "zod";

const ROWS = Array.from({ length: 230 }, (_, id) => ({ id, state: id % 5 ? "open" : "shut" }));
const ZOD = z.object({
  state: z.enum(["open", "shut"]).optional(),
  page: z.int().default(1),
  perPage: z.int().max(40).default(10),
});
const JSON_SCHEMA = z.toJSONSchema(ZOD, { io: "input" });

function execute({ state, page = 1, perPage = 10 }) {
  const rows = ROWS.filter((row) => !state || row.state === state);
  return rows.slice((page - 1) * perPage, page * perPage);
}

const things = (more, options) => wrap({ name: "things", inputSchema: ZOD, execute, ...more }, options);
const verdict = ({ matches, coverage }) => [matches, coverage.reason];

const schemas = { ZOD, JSON_SCHEMA, jsonSchema: jsonSchema(JSON_SCHEMA), zodSchema: zodSchema(ZOD) };
for (const [form, inputSchema] of Object.entries(schemas)) {
  test(`a tool with ${form} pages by our cursor, and can be scanned`, async () => {
    const tools = wrap(tool({ inputSchema, execute }), { name: "things", pagesPerTurn: 9 });
    const { properties } = tools.definitions[0].inputSchema;
    assert.deepEqual(Object.keys(properties).sort(), ["cursor", "limit", "state"]);
    const items = [];
    let result;
    do {
      result = await tools.call("things", { cursor: result?.next_cursor, limit: 100 });
      items.push(...result.items);
    } while (result.next_cursor);
    assert.deepEqual([items, result.coverage.complete], [ROWS, true]);
    assert.deepEqual(verdict(await tools.call("things_scan", { state: "shut" })), [46, "end_reached"]);
  });
}

test("a tool may yield its result, and gets the call's context", async () => {
  async function* streaming(input, { user, abortSignal }) {
    yield "working";
    yield user === "ann" && !abortSignal.aborted ? execute(input) : [];
  }
  const scan = await things({ execute: streaming }).call("things_scan", {}, { context: { user: "ann" } });
  assert.deepEqual(verdict(scan), [230, "end_reached"]);
});

test("wrapped tools can be joined", async () => {
  const members = things({
    name: "members",
    execute: (input) => execute(input).filter(({ id }) => id < 228),
  });
  const related = { field: "id", op: "not_in", source: "members", key: "id" };
  const scan = await new Tools([things(), members]).call("things_scan", { related: [related] });
  assert.deepEqual([scan.matches, scan.certainty], [2, "exact"]);
});

test("an error is thrown on the first page, and later ends the walk", async () => {
  const error = Object.assign(new Error("secret"), { status: 403 });
  const failingAt = (id) => (input) => {
    if (execute(input).some((row) => row.id >= id)) throw error;
    return execute(input);
  };
  await assert.rejects(things({ execute: failingAt(0) }).call("things"), (thrown) => thrown === error);
  const scan = await things({ execute: failingAt(100) }).call("things_scan");
  assert.deepEqual([scan.coverage.reason, scan.coverage.cause], ["request_failed", "forbidden"]);
  assert.doesNotMatch(JSON.stringify(scan), /secret/);
});

test("bad arguments, and a result that is no list, are for the model", async () => {
  assert.match((await things().call("things", { state: "odd" })).result.message, /open/);
  const { result, coverage } = await things({ execute: () => "Ann and Bo." }).call("things");
  assert.deepEqual([result, coverage.complete], ["Ann and Bo.", false]);
});

test("a tool that hangs is given up", async () => {
  const tools = things({ execute: () => new Promise(() => {}) }, { callTime: "50ms" });
  assert.match((await tools.call("things")).error.message, /timed out/);
});

test("what cannot be wrapped says why", () => {
  assert.throws(() => things({ inputSchema: z.object({ id: z.string() }) }), /no position/);
  assert.throws(() => things({ inputSchema: {} }), /does not describe an object/);
  assert.throws(() => things({ needsApproval: true }), /needsApproval/);
  assert.throws(() => things({ name: undefined }), /Pass `name`/);
});
