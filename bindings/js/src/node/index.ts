export { collectToFile, type CollectToFileOptions } from "./collect.js";
export { diff, replay, type Diff, type Difference } from "./receipts.js";
export { readSource } from "./source.js";
