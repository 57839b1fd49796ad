// Packs the command for this platform. Usage: node pack-command.mjs COMMAND FOLDER

import { execSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";

const [command, destination] = process.argv.slice(2);
const { platform, arch } = process;
const root = resolve(import.meta.dirname, "../..");
const { version, license } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const manifest = {
  name: `lastpage-${platform}-${arch}`,
  version,
  description: "The lastpage command for one platform. The package lastpage runs it.",
  license,
  os: [platform],
  cpu: [arch],
};
const folder = mkdtempSync(join(tmpdir(), "lastpage-command-"));
try {
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  for (const file of [command, join(root, "LICENSE-APACHE"), join(root, "LICENSE-MIT")])
    copyFileSync(file, join(folder, basename(file)));
  // On Windows npm is a batch file, which only a shell runs. A variable spares the path from quoting.
  const env = { ...process.env, npm_config_pack_destination: resolve(destination) };
  execSync("npm pack --loglevel=error", { cwd: folder, env, stdio: "inherit" });
} finally {
  rmSync(folder, { recursive: true });
}
