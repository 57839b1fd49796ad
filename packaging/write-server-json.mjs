// Writes the MCP registry's entry for the bundles in a folder, as files of this version's GitHub release.
// Usage: node write-server-json.mjs OWNER/REPOSITORY FOLDER

import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [repository, folder] = process.argv.slice(2);
const { name, version, description } = JSON.parse(readFileSync(join(import.meta.dirname, "../package.json")));
const url = `https://github.com/${repository}`;
const bundles = readdirSync(folder).filter((file) => file.endsWith(`-${version}.mcpb`));
if (bundles.length === 0) {
  console.error(`lastpage: ${folder} has no bundle of version ${version}.`);
  process.exit(1);
}
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const entry = {
  $schema: "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
  // The registry gives this namespace to whoever signs in as the repository's owner.
  name: `io.github.${repository.split("/")[0]}/${name}`,
  description,
  version,
  repository: { url, source: "github" },
  packages: bundles.sort().map((file) => ({
    registryType: "mcpb",
    identifier: `${url}/releases/download/v${version}/${file}`,
    fileSha256: sha256(readFileSync(join(folder, file))),
    transport: { type: "stdio" },
  })),
};
writeFileSync(join(folder, "server.json"), JSON.stringify(entry, null, 2) + "\n");
