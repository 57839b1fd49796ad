#!/usr/bin/env node
// Runs the `lastpage` command, which comes in a package of its own for each platform.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";

const isWindows = process.platform === "win32";
const name = `lastpage-${process.platform}-${process.arch}`;
let command;
try {
  command = createRequire(import.meta.url).resolve(`${name}/lastpage${isWindows ? ".exe" : ""}`);
} catch {
  console.error(`lastpage: the command is in the package ${name}, which is not installed.`);
  process.exit(1);
}

const child = spawn(command, process.argv.slice(2), { stdio: "inherit" });
// A terminal sends Ctrl-C to the command too, and a second one would end it without its report.
// On Windows every signal comes from the console, and passing one on would kill the command outright.
const hasConsole = () => isWindows || process.stdin.isTTY || process.stderr.isTTY;
process.on("SIGINT", () => hasConsole() || child.kill("SIGINT"));
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => isWindows || child.kill(signal));
child.on("exit", (code) => process.exit(code ?? 1));
