// With SCREENSHOTS set to a folder, each receipt's page is saved there as it looks.

import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Source } from "lastpage";
import { collectToFile, diff, replay } from "lastpage/node";
import { quiet, tickets } from "./support/api.mjs";
import { newPage } from "./support/browser.mjs";
import { folder, ROOT, run } from "./support/system.mjs";

const command = (...args) => run(join(ROOT, "target/release/lastpage"), args).catch((failed) => failed);

async function receiptOf(t, keys, options) {
  const [home, source] = [folder(t), new Source(keys)];
  const receipt = join(home, "receipt");
  const report = await collectToFile(source, join(home, "out"), { receipt, ...quiet, ...options });
  assert.deepEqual(await replay(receipt), report);
  assert.deepEqual(readdirSync(home), ["out", "receipt"]);
  return receipt;
}

test("receipts replay and compare, also in the command", async (t) => {
  const api = await tickets(t, { count: 9000, size: 3000 });
  const old = await receiptOf(t, api.keys);
  api.records[8000].status = "spam";
  api.records.shift();
  const later = await receiptOf(t, api.keys);
  assert.match((await command("replay", later)).stderr, /follow from the recorded replies. Checked 8,999/);
  const { differences, complete } = await diff(old, later);
  assert.deepEqual(
    differences.map(({ status, id }) => `${status} ${id}`),
    ["changed 8001", "removed 1"],
  );
  assert.deepEqual([differences[0].fields, complete], [{ status: { old: "open", new: "spam" } }, true]);
  assert.equal((await diff(old, await receiptOf(t, api.keys, { maxPages: 1 }))).counts.not_seen, 6000);
  assert.equal((await replay(join(ROOT, "tests/formats/receipt-v1"))).complete, true);

  const again = collectToFile(new Source(api.keys), join(folder(t), "out"), { receipt: old });
  await assert.rejects(again, /never overwritten/);
  appendFileSync(join(old, "records.csv"), "9001,open\r\n");
  await assert.rejects(replay(old), { code: "receipt_mismatch", message: /records.csv/ });
  rmSync(join(later, "report.json"));
  symlinkSync(join(old, "report.json"), join(later, "report.json"));
  await assert.rejects(replay(later), { code: "bad_receipt", message: /report.json: it is not a regular/ });
});

test("an output file has one writer, and outlives a walk that fetched nothing", async (t) => {
  const [api, home] = [await tickets(t), folder(t)];
  const [out, path, source] = [join(home, "out"), join(home, "source.json"), new Source(api.keys)];
  writeFileSync(path, JSON.stringify(api.keys));
  writeFileSync(out, "old\n");
  let refusals;
  api.intercept = (_, response) => {
    const second = collectToFile(source, out).catch((error) => ({ stderr: error.message }));
    refusals = Promise.all([second, command("collect", path, "--out", out)]);
    return refusals.then(() => response.writeHead(401).end());
  };
  assert.equal((await collectToFile(source, out, quiet)).complete, false);
  for (const { stderr } of await refusals) assert.match(stderr, /another run is writing this file/);
  assert.equal(readFileSync(out, "utf8"), "old\n");
  api.intercept = ({ query }) => query.has("cursor") && rmSync(out, { force: true });
  await assert.rejects(collectToFile(source, out), /does not hold the records/);
});

const MARKUP = "<img src=x onerror=alert(1)></table>";
const WALKS = {
  complete: { style: "cursor", verdict: "Complete", kinds: ["new"] },
  repaired: {
    style: "offset",
    intercept: (api) => api.requests.length === 7 && !api.records.splice(0, 45),
    verdict: "Complete",
    kinds: ["again", "new", "repair"],
  },
  partial: {
    style: "cursor",
    intercept: (api, response) => api.requests.length > 7 && response.writeHead(503).end(),
    verdict: "Not complete",
    kinds: ["new", "failed"],
  },
};

test("the page shows each kind of walk, keeps markup as text, and fits a phone", async (t) => {
  const [page, requests] = [await newPage(t), []];
  page.on("request", (request) => requests.push(request.url()));
  for (const [name, { style, intercept, verdict, kinds }] of Object.entries(WALKS)) {
    const api = await tickets(t, { count: 240, size: 20, style });
    for (const record of api.records) record.subject = record.id === 2 ? MARKUP : `Ticket ${record.id}`;
    api.intercept = (_, response) => intercept?.(api, response);
    const url = pathToFileURL(join(await receiptOf(t, { ...api.keys, account: "acme" }), "index.html")).href;
    await page.setViewportSize({ width: 820, height: 700 });
    await page.goto(url);
    assert.equal(await page.textContent("h1"), verdict);
    assert.equal((await page.locator(".proof .yes").count()) === 6, verdict === "Complete");
    const drawn = await page.locator("rect").evaluateAll((bars) => bars.map((bar) => bar.classList[0]));
    assert.deepEqual([...new Set(drawn)], kinds, name);
    assert.equal(await page.locator("td", { hasText: MARKUP }).count(), 1);
    assert.deepEqual(requests.splice(0), [url]);
    for (const width of [820, 360]) {
      await page.setViewportSize({ width, height: 700 });
      assert.equal(await page.locator("html").evaluate((root) => root.scrollWidth), width);
      const { SCREENSHOTS } = process.env;
      if (SCREENSHOTS)
        await page.screenshot({ path: join(SCREENSHOTS, `${name}-${width}.png`), fullPage: true });
    }
  }
});
