// Builds the package: transpiles the component into generated/, then compiles src/ into lib/.

import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { transpileBytes } from "@bytecodealliance/jco-transpile";

const here = import.meta.dirname;
const root = resolve(here, "../..");

function fail(message) {
  console.error(`lastpage: ${message}`);
  process.exit(1);
}

function buildComponent() {
  // Always named, or cargo's configuration could put the output where we do not look.
  const target = resolve(root, process.env.CARGO_TARGET_DIR || "target");
  const command =
    "rustc --package lastpage-guest --crate-type cdylib --profile component --target wasm32-wasip2";
  const env = { ...process.env, CARGO_TARGET_DIR: target };
  // npm reads stdout when it packs.
  const cargo = spawnSync("cargo", command.split(" "), { cwd: root, env, stdio: ["ignore", 2, 2] });
  if (cargo.status !== 0) {
    fail(
      `cargo ${cargo.error ? "did not start" : "could not build the component"}. ` +
        "An install from git needs Rust and `rustup target add wasm32-wasip2`, " +
        "or LASTPAGE_COMPONENT set to the absolute path of a built lastpage.wasm.",
    );
  }
  return join(target, "wasm32-wasip2/component/lastpage_guest.wasm");
}

async function transpile(path) {
  const options = {
    name: "lastpage",
    instantiation: "sync",
    wasiShim: false,
    nodejsCompat: false,
    perfSyncFastPath: true,
  };
  try {
    return (await transpileBytes(readFileSync(path), options)).files;
  } catch (error) {
    fail(`${path} is not a usable component: ${error.message}`);
  }
}

/** Every page crosses the boundary twice as text, and jco has no option for how that is converted. */
function withOurText(bindings) {
  const replacements = [
    ["let len = $cm$utf8Size(s);", "let len = utf8Length(s);"],
    ['new TextDecoder("utf-8", {\n\tfatal: !0,\n\tignoreBOM: !0\n})', "({ decode: decodeUtf8 })"],
  ];
  let text = Buffer.from(bindings).toString();
  for (const [theirs, ours] of replacements) {
    if (!text.includes(theirs)) fail(`this release of jco does not write \`${theirs}\`.`);
    text = text.replace(theirs, () => ours);
  }
  return `import { decodeUtf8, utf8Length } from "#text";\n${text}`;
}

/** Two ways to the core modules: workerd compiles only what is imported, and elsewhere inlining suits every bundler. */
function loaders(files) {
  const names = Object.keys(files).filter((name) => name.endsWith(".wasm"));
  const table = (value) =>
    `export default {\n${names.map((name, at) => `  "${name}": ${value(name, at)},\n`).join("")}};\n`;
  const imports = names.map((name, at) => `import core${at} from "./${name}";\n`).join("");
  return {
    "modules-static.js": imports + table((_, at) => `core${at}`),
    "modules-inline.js": table((name) => `"${Buffer.from(files[name]).toString("base64")}"`),
  };
}

const files = await transpile(process.env.LASTPAGE_COMPONENT || buildComponent());
files["lastpage.js"] = withOurText(files["lastpage.js"]);
for (const folder of ["generated", "lib"]) rmSync(join(here, folder), { recursive: true, force: true });
for (const [name, content] of Object.entries({ ...files, ...loaders(files) })) {
  const path = join(here, "generated", name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
// Checking types is for `make lint`, and would only slow an install.
const compiled = spawnSync(process.execPath, [tsc, "--project", here, "--noCheck"], {
  stdio: ["ignore", 2, 2],
});
process.exit(compiled.status ?? 1);
