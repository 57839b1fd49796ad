// The command's key, so that either can open what the other sealed.

import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { Environment } from "../credential.js";
import { readText, unusable } from "./files.js";

export function homeFolder(env: Environment): string {
  return env.LASTPAGE_HOME || join(dataFolder(env), "lastpage");
}

export function homeKey(env: Environment): string {
  if (env.LASTPAGE_KEY) return env.LASTPAGE_KEY;
  const folder = homeFolder(env);
  const path = join(folder, "key");
  if (!existsSync(path)) {
    const draft = join(folder, `.${randomUUID()}`);
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      writeFileSync(draft, randomBytes(32).toString("base64url"), { mode: 0o600, flush: true });
      linkSync(draft, path);
    } catch (error) {
      // Of two processes that start together, one wins, and both read its key.
      if (!existsSync(path)) throw unusable(path, error);
    } finally {
      if (existsSync(draft)) rmSync(draft);
    }
  }
  return readText(path).trim();
}

function dataFolder({ APPDATA, XDG_DATA_HOME }: Environment): string {
  if (process.platform === "win32") return APPDATA || join(homedir(), "AppData", "Roaming");
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return XDG_DATA_HOME && isAbsolute(XDG_DATA_HOME) ? XDG_DATA_HOME : join(homedir(), ".local", "share");
}
