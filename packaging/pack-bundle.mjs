// Packs the command for this platform as an MCP bundle. Usage: node pack-bundle.mjs COMMAND FOLDER

import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { packExtension } from "@anthropic-ai/mcpb";

const [command, destination] = process.argv.slice(2);
const { platform, arch } = process;
const root = resolve(import.meta.dirname, "..");
const read = (file) => JSON.parse(readFileSync(join(root, file), "utf8"));
const { version, license, keywords } = read("package.json");
const manifest = { ...read("packaging/manifest.json"), version, license, keywords };
// A manifest cannot name a processor, so only the file's name has that.
manifest.compatibility = { platforms: [platform] };
manifest.server.entry_point = basename(command);
manifest.server.mcp_config.command = "${__dirname}/" + basename(command);

const folder = mkdtempSync(join(tmpdir(), "lastpage-bundle-"));
try {
  writeFileSync(join(folder, "manifest.json"), JSON.stringify(manifest, null, 2));
  for (const file of [command, join(root, "LICENSE-APACHE"), join(root, "LICENSE-MIT")])
    copyFileSync(file, join(folder, basename(file)));
  const outputPath = resolve(destination, `lastpage-${platform}-${arch}-${version}.mcpb`);
  if (!(await packExtension({ extensionPath: folder, outputPath, silent: true }))) {
    console.error(`lastpage: mcpb could not pack ${outputPath}.`);
    process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true });
}
