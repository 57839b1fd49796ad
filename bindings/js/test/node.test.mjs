import assert from "node:assert/strict";
import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { crc32, gzipSync } from "node:zlib";
import { collect, Source } from "lastpage";
import { collectToFile, readSource } from "lastpage/node";
import { ids, onePage, quiet, range, serve, tickets } from "./support/api.mjs";
import { folder, run } from "./support/system.mjs";

const jsonLines = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** A walk that has stopped after 13 of its 25 records. */
async function interrupted(t) {
  const [api, home] = [await tickets(t), folder(t)];
  const [out, checkpoint] = [join(home, "out"), join(home, "checkpoint")];
  const source = new Source(api.keys, { env: { LASTPAGE_HOME: home } });
  const resume = (options) => collectToFile(source, out, { checkpoint, ...options });
  assert.equal((await resume({ maxRecords: 13 })).reason, "record_limit");
  return { api, home, out, checkpoint, resume };
}

test("a checkpoint has the command's format, and is for its owner alone", async (t) => {
  const { home, out, checkpoint } = await interrupted(t);
  const [header, ...lines] = jsonLines(checkpoint);
  assert.deepEqual(header, { lastpage_checkpoint: 1 });
  assert.deepEqual(Object.keys(lines[0]), ["key", "value", "out_bytes", "out_crc32"]);
  assert.equal(lines.at(-1).out_crc32, crc32(readFileSync(out)));
  for (const path of [checkpoint, join(home, "key")]) assert.equal(statSync(path).mode & 0o777, 0o600);
});

test("resuming drops what a crash left half written", async (t) => {
  const { out, checkpoint, resume } = await interrupted(t);
  appendFileSync(out, '{"id":14}\n{"id');
  appendFileSync(checkpoint, '{"key":"checkpoint/');
  for (let runs = 0; runs < 2; runs++) {
    assert.equal((await resume()).complete, true);
    assert.deepEqual(ids(jsonLines(out)), range(1, 25));
  }
});

test("an old checkpoint of an empty list sets a newer file aside", async (t) => {
  const home = folder(t);
  const [out, checkpoint] = [join(home, "out"), join(home, "checkpoint")];
  const keys = { name: "none", records: "data", paging: { style: "none" } };
  const source = Source.fromFunction(keys, () => ({ data: [] }), { env: { LASTPAGE_HOME: home } });
  await collectToFile(source, out, { checkpoint });
  writeFileSync(out, "newer\n");
  assert.equal((await collectToFile(source, out, { checkpoint, ...quiet })).complete, true);
  assert.deepEqual([readFileSync(out, "utf8"), readFileSync(`${out}.cut`, "utf8")], ["", "newer\n"]);
});

test("a checkpoint that does not fit is refused, and no file changes", async (t) => {
  const { out, checkpoint, resume } = await interrupted(t);
  const read = () => [out, checkpoint].map((path) => readFileSync(path, "utf8"));
  const [records, journal] = read();
  for (const [contents, options, message] of [
    [[records.replace("open", "shut"), journal], {}, /not the output/],
    [[records, "notes\n"], {}, /not a checkpoint/],
    [[records, '{"lastpage_checkpoint":2}\n'], {}, /newer/],
    [[records, `${journal}{}\n`], {}, /damaged/],
    [[`${records}more`, journal], { arguments: { status: "open" } }, /other arguments/],
  ]) {
    writeFileSync(out, contents[0]);
    writeFileSync(checkpoint, contents[1]);
    await assert.rejects(resume(options), { code: "bad_checkpoint", message });
    assert.deepEqual(read(), contents);
  }
  await assert.rejects(resume({ checkpoint: out }), { code: "bad_file" });
});

test("a second writer is noticed", async (t) => {
  const { api, out, resume } = await interrupted(t);
  api.intercept = () => appendFileSync(out, "{}\n");
  await assert.rejects(resume(), /another run/);
});

test("a file is replaced, unless the walk is refused", async (t) => {
  const [{ keys }, out] = [await tickets(t, { count: 0 }), join(folder(t), "out")];
  writeFileSync(out, "old");
  await assert.rejects(collectToFile(new Source(keys, { credential: "" }), out), { code: "credential" });
  assert.equal(readFileSync(out, "utf8"), "old");
  await collectToFile(new Source(keys), out);
  assert.equal(readFileSync(out, "utf8"), "");
});

test("a source file is named by its stem, and can have a token command and its own CA", async (t) => {
  const home = folder(t);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem";
  await run("openssl", `${request} -subj /CN=test -addext subjectAltName=IP:127.0.0.1`.split(" "), {
    cwd: home,
  });
  const [key, cert] = ["key.pem", "ca.pem"].map((name) => readFileSync(join(home, name)));
  const answer = (_, response) =>
    void response.writeHead(200, { "Content-Encoding": "gzip" }).end(gzipSync('[{"id":1}]'));
  const api = await serve(t, answer, createServer({ key, cert }));
  const keys = onePage({ origin: api.origin.replace("http", "https") });
  assert.equal((await collect(new Source(keys), quiet).all()).report.reason, "request_failed");
  assert.throws(() => new Source({ ...keys, ca_file: "ca.pem" }), { code: "bad_options" });

  const path = join(home, "pods.json");
  const auth = { type: "bearer", command: ["echo", "from-a-command"] };
  writeFileSync(path, JSON.stringify({ ...keys, name: undefined, ca_file: "ca.pem", auth }));
  const { records, report } = await collect(readSource(path)).all();
  assert.deepEqual([records, report.scope.source], [[{ id: 1 }], "pods"]);
  assert.equal(api.requests[0].headers.authorization, "Bearer from-a-command");

  writeFileSync(path, JSON.stringify({ ...keys, ca_file: "ca.pem" }));
  const shared = { origin: keys.url, auth: { type: "bearer", env: "SHARED" } };
  writeFileSync(join(home, "shared.auth"), JSON.stringify(shared));
  await collect(readSource(path, { env: { SHARED: "from-the-folder" } })).all();
  assert.equal(api.requests.at(-1).headers.authorization, "Bearer from-the-folder");
  assert.throws(() => readSource(join(home, "missing.toml")), { code: "bad_file" });
});
