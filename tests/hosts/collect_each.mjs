// Answers each line `[SOURCE, MAX_PAGES, MAX_TIME]` with a line `[RECORDS, REPORT]`.
import { createInterface } from "node:readline";
import { collect } from "../../bindings/js/lib/index.js";
import { readSource } from "../../bindings/js/lib/node/index.js";

for await (const asked of createInterface(process.stdin)) {
  const [path, maxPages, maxTime] = JSON.parse(asked).map((value) => value ?? undefined);
  const walk = collect(readSource(path), { maxPages, maxTime });
  const lines = [];
  for await (const line of walk.lines()) lines.push(line);
  console.log(JSON.stringify([lines, walk.report]));
}
