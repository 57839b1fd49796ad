// Prints the result of one call of the tool `things`, on jco's `wasi:http`. Usage: PLUGIN ARGUMENTS
import { readFileSync } from "node:fs";
import { transpileBytes } from "@bytecodealliance/jco-transpile";
import { WASIShim } from "@bytecodealliance/preview2-shim/instantiation";

const [path, parameters] = process.argv.slice(2);
const options = { name: "plugin", instantiation: "sync", nodejsCompat: false };
const { files } = await transpileBytes(readFileSync(path), options);
const { instantiate } = await import(
  `data:text/javascript;base64,${Buffer.from(files["plugin.js"]).toString("base64")}`
);
const core = (name) => new WebAssembly.Module(files[name]);
const { tools } = instantiate(core, new WASIShim().getImportObject());
console.log(tools.callTool("things", parameters));
