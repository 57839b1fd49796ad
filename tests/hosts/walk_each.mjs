// Answers each line `[SOURCE, VARIABLES]` with a line `[RECORDS, REASON, LOG]`.
import { createInterface } from "node:readline";
import { collect } from "../../bindings/js/lib/index.js";
import { readSource } from "../../bindings/js/lib/node/index.js";

for await (const asked of createInterface(process.stdin)) {
  const [path, variables] = JSON.parse(asked);
  Object.assign(process.env, variables);
  let log = "";
  const walk = collect(readSource(path), {
    log: (entry) => (log += `${entry.message} ${JSON.stringify(entry.fields)}\n`),
  });
  const { records, report } = await walk.all();
  console.log(JSON.stringify([records, report.reason, log]));
}
