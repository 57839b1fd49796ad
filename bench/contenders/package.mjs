// The JavaScript package, yielding parsed records.

import { collect } from "lastpage";
import { readSource } from "lastpage/node";

const walk = collect(await readSource(process.argv[3]));
let [count, total] = [0, 0];
for await (const record of walk) {
  count += 1;
  total += record.id;
}
if (!walk.report.complete) throw new Error(walk.report.statement);
console.log(count, total);
