#!/usr/bin/env node
// Runs the `lastpage` command, which comes in a package of its own for each platform.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";

const name = `lastpage-${process.platform}-${process.arch}`;
let command;
try {
  command = createRequire(import.meta.url).resolve(
    `${name}/lastpage${process.platform === "win32" ? ".exe" : ""}`,
  );
} catch {
  console.error(`lastpage: the command is in the package ${name}, which is not installed.`);
  process.exit(1);
}

const child = spawn(command, process.argv.slice(2), { stdio: "inherit" });
// A terminal sends Ctrl-C to the command too, and a second one would end it without its report.
process.on("SIGINT", () => process.stdin.isTTY || process.stderr.isTTY || child.kill("SIGINT"));
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("exit", (code) => process.exit(code ?? 1));
