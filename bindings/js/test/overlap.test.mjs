import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { collect, Source, Tools } from "lastpage";
import { groups, ids, inParts, quiet, range, serve } from "./support/api.mjs";

const patient = { timeout: 60_000 };

test("as many requests are open as the source allows", patient, async (t) => {
  const api = await groups(t, 3);
  const source = new Source(inParts(api, 6, 3));
  const { records, report } = await collect(source).all();
  assert.deepEqual([ids(records).sort(), report.complete, api.most], [range(1, 6), true, 3]);
  const scan = await new Tools(source).call("items_scan");
  assert.deepEqual([scan.coverage.complete, api.most, api.requests.length], [true, 3, 12]);
});

test("requests that are refused together renew the credential once", patient, async (t) => {
  const api = await groups(t, 6, ({ headers }) => (headers.authorization.endsWith("-2") ? 200 : 401));
  let asked = 0;
  const credential = async () => {
    const number = ++asked;
    // The other refusals come in while this renewal is under way.
    for (let turn = 0; turn < 20; turn++) await setImmediate();
    return `secret-number-${number}`;
  };
  const { report } = await collect(new Source(inParts(api, 6, 6), { credential })).all();
  assert.deepEqual([report.complete, asked, api.requests.length], [true, 2, 12]);
});

test("a page function is never run twice at once", async () => {
  let [open, most] = [0, 0];
  const keys = { name: "items", records: "$", paging: { style: "none" }, body: { part: "${value}" } };
  const source = Source.fromFunction({ ...keys, partitions: { values: range(1, 6) } }, async ({ part }) => {
    most = Math.max(most, ++open);
    await setImmediate();
    open--;
    return [{ id: part }];
  });
  const { records, report } = await collect(source).all();
  assert.deepEqual([records.length, report.complete, most], [6, true, 1]);
});

for (const ending of ["leaving the loop", "a signal"]) {
  test(`${ending} hangs up on the requests that are open`, patient, async (t) => {
    const hangUps = [];
    const api = await serve(t, (_, response) => {
      if (hangUps.length === 2) return [{ id: 1 }];
      hangUps.push(once(response, "close"));
    });
    const controller = new AbortController();
    const walk = collect(new Source(inParts(api, 3, 3)), { ...quiet, signal: controller.signal });
    for await (const record of walk) {
      assert.equal(record.id, 1);
      if (ending === "leaving the loop") break;
      controller.abort();
    }
    assert.equal(walk.report.reason, "cancelled");
    await Promise.all(hangUps);
    assert.equal(api.requests.length, 3);
  });
}
