// Runs a token command, and sees that it does not outlive its time or this process.

import { spawn, type ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync } from "node:fs";
import { LastpageError } from "../error.js";
import type { CommandOrder } from "../http/needs.js";

/** A shell that ends the command once its own input closes, which it does however this process ends. */
const WATCHDOG = 'read -r _; kill -s KILL -- "$0"';
const MOST_OUTPUT = 1 << 20;
const PROCESS = randomUUID();

/** What a command prints may depend on these, so the gate shares its token only where they are alike. */
export function describeProcess(): object {
  return {
    process: PROCESS,
    surroundings: JSON.stringify([process.cwd(), Object.entries(process.env).sort()]),
  };
}

export function runCommand(
  { words: [program = "", ...args], timeout_ms }: CommandOrder,
  ended: AbortSignal,
): Promise<string> {
  const isPosix = process.platform !== "win32";
  // In a group of its own it can be ended with all that it starts, but cannot prompt.
  const detached = isPosix && !hasTerminal();
  const child = spawn(program, args, { detached, stdio: ["ignore", "pipe", "inherit"] });
  const watchdog = isPosix && child.pid ? watch(detached ? -child.pid : child.pid) : undefined;
  return new Promise((resolve, reject) => {
    let printed = "";
    child.stdout
      .setEncoding("utf8")
      .on("data", (text: string) => (printed = (printed + text).slice(0, MOST_OUTPUT)));
    const giveUp = () => {
      settle();
      child.removeAllListeners("close").stdout.destroy();
      watchdog?.stdin?.end();
      child.kill("SIGKILL");
      reject(new LastpageError("timeout", "took too long"));
    };
    const timer = setTimeout(giveUp, ended.aborted ? 0 : timeout_ms);
    const settle = () => {
      clearTimeout(timer);
      ended.removeEventListener("abort", giveUp);
    };
    ended.addEventListener("abort", giveUp);
    child.on("error", (error) => reject(new LastpageError("command", `did not start: ${error.message}`)));
    child.on("close", (code, signal) => {
      settle();
      // A command that has ended may leave an agent running on purpose.
      watchdog?.kill("SIGKILL");
      if (code === 0) resolve(printed);
      else reject(new LastpageError("command", `failed (${code ?? signal})`));
    });
  });
}

function watch(target: number): ChildProcess {
  const shell = spawn("/bin/sh", ["-c", WATCHDOG, String(target)], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // With no shell, the time limit still ends the command itself.
  shell.stdin.on("error", () => {});
  return shell.on("error", () => {});
}

function hasTerminal(): boolean {
  try {
    closeSync(openSync("/dev/tty", "r"));
    return true;
  } catch {
    return false;
  }
}
