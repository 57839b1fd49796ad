import { existsSync } from "node:fs";
import { parse, resolve } from "node:path";
import type { Environment } from "../credential.js";
import { LastpageError } from "../error.js";
import { describe, Source, type SourceOptions } from "../source.js";
import { readText, unusable } from "./files.js";
import { describeProcess, runCommand } from "./token-command.js";
import { tokenFiles } from "./token-files.js";
import { trustingFetch } from "./trusting-fetch.js";

/** Reads a source file as the command does: named after its stem, with its token cache, `auth.command` and `ca_file`. */
export function readSource(path: string, options: SourceOptions = {}): Source {
  const text = readText(path);
  const { dir, name: stem } = parse(path);
  const name = options.name ?? stem;
  try {
    const shared = resolve(dir, "shared.auth");
    const sharedAuth = existsSync(shared) ? readText(shared) : undefined;
    const { ca_file } = describe(text, { name, shared_auth: sharedAuth });
    const cache = tokenFiles((options.env ?? process.env) as Environment);
    return new Source(text, {
      ...options,
      name,
      sharedAuth,
      system: { cache, run: runCommand, describe: describeProcess },
      fetch: options.fetch ?? (ca_file ? trustingFetch(certificates(resolve(dir, ca_file))) : undefined),
    });
  } catch (error) {
    throw error instanceof LastpageError ? new LastpageError(error.code, `${path}: ${error.message}`) : error;
  }
}

function certificates(path: string): string {
  const pem = readText(path);
  if (!pem.includes("-----BEGIN CERTIFICATE-----")) throw unusable(path, "it holds no PEM certificate.");
  return pem;
}
