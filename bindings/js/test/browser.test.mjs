import assert from "node:assert/strict";
import { test } from "node:test";
import { groups, inParts, range, tickets } from "./support/api.mjs";
import { newPage } from "./support/browser.mjs";
import { requireTool, ROOT } from "./support/system.mjs";

/** Runs in the page. */
async function use({ keys, elsewhere, parts }) {
  const { checkAnswer, collect, Source, Tools } = await import("/lastpage.js");
  const source = new Source(keys, { credential: "browser-token" });
  const { records, report } = await collect(source).all();
  const page = await new Tools(source).call("tickets");
  const moved = await collect(new Source({ ...keys, url: new URL("/moved", keys.url).href })).all();
  const hidden = await collect(new Source({ url: elsewhere, paging: { style: "link" } })).all();
  return {
    ids: records.map(({ id }) => id),
    reasons: [report.reason, page.coverage.reason, moved.report.reason, hidden.report.reason],
    parts: (await collect(new Source(parts)).all()).records.length,
    supported: checkAnswer(page, "There are none.").supported,
  };
}

test("the package runs in Chromium", async (t) => {
  const { outputFiles } = await requireTool("esbuild").build({
    stdin: { contents: 'export * from "lastpage"', resolveDir: ROOT },
    bundle: true,
    format: "esm",
    write: false,
  });
  const api = await tickets(t);
  api.intercept = ({ url }, response) => {
    // Every page may be cached, and none must be.
    response.setHeader("Cache-Control", "max-age=600");
    if (url === "/lastpage.js")
      return response.setHeader("Content-Type", "text/javascript").end(outputFiles[0].text);
    if (url.startsWith("/moved")) return response.writeHead(302, { Location: "/tickets" }).end();
    return (
      !url.startsWith("/tickets") &&
      response.setHeader("Content-Type", "text/html").end("<title>Test</title>")
    );
  };
  const other = await tickets(t);
  other.intercept = (_, response) =>
    response.writeHead(200, { "Access-Control-Allow-Origin": "*", Link: "<?c=2>; rel=next" }).end("[1]");
  const parts = inParts(await groups(t, 3), 6, 3);
  const page = await newPage(t);
  await page.goto(api.origin);

  assert.deepEqual(await page.evaluate(use, { keys: api.keys, elsewhere: other.origin, parts }), {
    ids: range(1, 25),
    reasons: ["end_reached", "more_pages", "request_failed", "unverified"],
    parts: 6,
    supported: false,
  });
  const fetched = api.requests.filter(({ url }) => url.startsWith("/tickets"));
  assert.deepEqual(
    fetched.map(({ headers }) => headers.authorization),
    Array(5).fill("Bearer browser-token"),
  );
});
