#!/usr/bin/env node
// `lastpage collect`, written with the package. Records go to stdout; the verdict goes to stderr and the exit code.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { collect, LastpageError } from "lastpage";
import { collectToFile, readSource } from "lastpage/node";

const USAGE = `usage: collect.mjs collect SOURCE [--report FILE] [--out FILE [--checkpoint FILE [--same-account]]]
       [--arg NAME=VALUE]... [--max-pages N] [--max-records N] [--max-time 30s]`;

const misuse = (message) => new LastpageError("usage", message);

function readCommand() {
  const names = ["report", "out", "checkpoint", "arg", "max-pages", "max-records", "max-time"];
  const options = Object.fromEntries(
    names.map((name) => [name, { type: "string", multiple: name === "arg" }]),
  );
  options["same-account"] = { type: "boolean" };
  const { values: flags, positionals } = parseArgs({ options, allowPositionals: true });
  const [verb, path, ...extra] = positionals;
  if (verb !== "collect" || !path || extra.length > 0 || (flags.checkpoint && !flags.out))
    throw misuse(USAGE);
  const files = [path, flags.report, flags.out, flags.checkpoint]
    .filter(Boolean)
    .map((file) => resolve(file));
  if (new Set(files).size < files.length) throw misuse("One file is named for two purposes.");
  return { path, flags };
}

function walkOptions(flags) {
  const count = (name) => {
    if (flags[name] !== undefined && !/^[1-9]\d*$/.test(flags[name]))
      throw misuse(`--${name} takes a number from 1 up.`);
    return flags[name] && Number(flags[name]);
  };
  const pairs = (flags.arg ?? []).map((pair) => /^([^=]+)=(.*)$/s.exec(pair)?.slice(1));
  if (pairs.includes(undefined) || new Map(pairs).size < pairs.length)
    throw misuse("--arg takes NAME=VALUE, once for each name.");
  return {
    arguments: Object.fromEntries(pairs),
    maxPages: count("max-pages"),
    maxRecords: count("max-records"),
    maxTime: flags["max-time"],
    sameAccount: flags["same-account"],
  };
}

async function print(walk) {
  let failure;
  process.stdout.on("error", (error) => (failure = error));
  for await (const line of walk.lines()) {
    if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain").catch(() => {});
    if (failure) break;
  }
  if (failure && failure.code !== "EPIPE") throw failure;
  return walk.report;
}

async function main() {
  const { path, flags } = readCommand();
  const source = readSource(path);
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interrupt.abort());
  const options = { ...walkOptions(flags), signal: interrupt.signal };
  // A run that dies must leave no earlier verdict behind.
  if (flags.report) writeFileSync(flags.report, "");
  const report = flags.out
    ? await collectToFile(source, flags.out, { ...options, checkpoint: flags.checkpoint })
    : await print(collect(source, options));
  if (flags.report) writeFileSync(flags.report, `${JSON.stringify(report, null, 2)}\n`);
  console.error(report.statement);
  return report.complete ? 0 : 3;
}

process.exitCode = await main().catch((error) => {
  console.error(`error: ${error.message}`);
  const isMisuse = error instanceof LastpageError || error.code?.startsWith("ERR_PARSE_ARGS");
  return isMisuse && !["internal", "store_failed"].includes(error.code) ? 2 : 1;
});
