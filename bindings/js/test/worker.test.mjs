import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { groups, ids, inParts, KEY, range, tickets } from "./support/api.mjs";
import { follow } from "./support/chain.mjs";
import { EXAMPLES, folder, requireTool, startServer } from "./support/system.mjs";

/** As Wrangler does it: one script, with each .wasm file as a module beside it. */
async function bundle(home, script) {
  const modules = new Set();
  const wasm = (build) =>
    build.onResolve({ filter: /\.wasm$/ }, ({ path, resolveDir }) => {
      copyFileSync(join(resolveDir, path), join(home, basename(path)));
      modules.add(basename(path));
      return { path, external: true };
    });
  await requireTool("esbuild").build({
    stdin: { contents: script, resolveDir: EXAMPLES },
    outfile: join(home, "worker.js"),
    bundle: true,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
    plugins: [{ name: "wasm", setup: wasm }],
  });
  return [...modules];
}

async function startWorker(t, env, script = 'export { default } from "./worker/worker.mjs"') {
  const home = folder(t);
  const modules = (await bundle(home, script)).map((name) => `(name = "${name}", wasm = embed "${name}")`);
  const bindings = Object.entries(env).map(([name, text]) => `(name = "${name}", text = "${text}")`);
  const [, date] = /compatibility_date = "(.*)"/.exec(
    readFileSync(join(EXAMPLES, "worker/wrangler.toml"), "utf8"),
  );
  const config = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "main", worker = (
          modules = [(name = "worker.js", esModule = embed "worker.js"), ${modules}],
          bindings = [${bindings}],
          compatibilityDate = "${date}")),
        (name = "internet", network = (allow = ["local"]))],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`;
  writeFileSync(join(home, "config.capnp"), config);
  const args = ["serve", join(home, "config.capnp"), "--control-fd=1"];
  const origin = await startServer(t, requireTool("workerd").default, args, /"port":(\d+)\D/);
  return async (path, body, token = env.ACCESS_TOKEN) => {
    const init = {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers: { Authorization: `Bearer ${token}` },
    };
    return (await fetch(origin + path, init)).json();
  };
}

test("the Worker example serves both tools in workerd", async (t) => {
  const api = await tickets(t, { count: 250 });
  const env = {
    TICKETS_URL: api.keys.url,
    TICKETS_TOKEN: "upstream-token",
    ACCESS_TOKEN: "access",
    LASTPAGE_KEY: KEY,
  };
  const workers = [await startWorker(t, env), await startWorker(t, env)];
  const [send] = workers;

  assert.equal((await send("/tools", undefined, "guess")).error.code, "unauthorized");
  assert.deepEqual(
    (await send("/tools")).map(({ name }) => name),
    ["tickets", "tickets_scan"],
  );
  assert.equal((await send("/tools/tickets", { arguments: 1 })).error.code, "bad_options");

  // Two processes take turns, so only the cursor can carry the chain.
  let calls = 0;
  const call = (args) =>
    workers[calls++ % 2]("/tools/tickets", { arguments: args, caller: "ann", turn: "one" });
  const { shown, coverage } = await follow(call, { limit: 60 });
  assert.deepEqual([shown, coverage.complete], [range(1, 250), true]);
  assert.equal(api.requests[0].headers.authorization, "Bearer upstream-token");

  const scan = await send("/tools/tickets_scan", { arguments: { status: "closed" } });
  assert.deepEqual([scan.matches, ids(scan.items)], [50, [5, 10, 15]]);
});

test("a Worker fetches parts at once", async (t) => {
  const api = await groups(t, 3);
  const script = `import { collect, Source } from "lastpage";
    export default { fetch: async (request) => Response.json(await collect(new Source(await request.json())).all()) };`;
  const { records, report } = await (await startWorker(t, {}, script))("/", inParts(api, 6, 3));
  assert.deepEqual([records.length, report.complete, api.most], [6, true, 3]);
});
