// Loads the component and turns its failures into exceptions.

import { instantiate, type ImportObject, type Root } from "#component";
import modules from "#modules";
import { decodeBase64 } from "#text";
import { LastpageError } from "./error.js";
import { stringify } from "./json.js";

type Engine = Root["engine"];
export type Gate = ReturnType<Root["gate"]["open"]>;
export type Run = ReturnType<Engine["collect"]>;
export type Event = Parameters<Run["advance"]>[0];
export type Step = ReturnType<Run["advance"]>;
export type Request = Extract<Step, { tag: "fetch" }>["val"];
export type Reply = Extract<Event, { tag: "response" }>["val"];

// jco's types put a version in these keys, but its code does not.
const imports = {
  "wasi:clocks/monotonic-clock": { now: () => BigInt(Math.floor(performance.now() * 1e6)) },
  "wasi:clocks/wall-clock": {
    now(ms = Date.now()) {
      return { seconds: BigInt(Math.floor(ms / 1000)), nanoseconds: (ms % 1000) * 1e6 };
    },
  },
  "wasi:random/random": {
    getRandomBytes: (length: bigint) => crypto.getRandomValues(new Uint8Array(Number(length))),
  },
} as unknown as ImportObject;

const compiled = new Map<string, WebAssembly.Module>();

function coreModule(name: string): WebAssembly.Module {
  const core = compiled.get(name) ?? modules[name]!;
  if (typeof core !== "string") return core;
  const module = new WebAssembly.Module(decodeBase64(core));
  compiled.set(name, module);
  return module;
}

// jco tries `promising` on each export, and drops the result. Where the runtime lacks it, V8 parses all of
// the bindings again to word each error, which costs ten times what the rest of an instance does.
const withPromising = Object.create(WebAssembly, {
  promising: { value: (call: unknown) => call },
}) as typeof WebAssembly;
const settings = "promising" in WebAssembly ? {} : { shim: { globals: { WebAssembly: withPromising } } };

/** Empty where there is no `process`, as in a browser. */
export function processEnvironment(): Record<string, string | undefined> {
  return (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env ?? {};
}

/** The command has the same default, and reads the same variable. */
function mostMebibytes(): number {
  const given = processEnvironment().LASTPAGE_MAX_MEMORY || "3072";
  if (/^\d{1,9}$/.test(given)) return Number(given);
  throw new LastpageError("bad_options", "LASTPAGE_MAX_MEMORY must be a whole number of MiB.");
}

function newInstance(): Root {
  const instance = instantiate(coreModule, imports, undefined, settings);
  instance.engine.limitMemory(mostMebibytes());
  return instance;
}

/** Uses a new instance, because a trap ends one. */
export function withEngine<T>(operation: (engine: Engine) => T): T {
  const { engine } = newInstance();
  return translated(() => operation(engine));
}

/** In an instance of its own, so that the engine's memory never holds a secret. */
export function openGate(settings: object): Gate {
  const { gate } = newInstance();
  return translated(() => gate.open(stringify(settings)));
}

export function translated<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    if (error instanceof WebAssembly.RuntimeError) {
      const message = "The component failed, perhaps for more memory than LASTPAGE_MAX_MEMORY allows.";
      throw new LastpageError("internal", message, { cause: error });
    }
    if (error instanceof Error) throw error;
    // jco throws the WIT's `error` record as it is.
    const { code, message } = error as { code: string; message: string };
    throw new LastpageError(code, message);
  }
}

/** Passes every option on, so that the component refuses a misspelt one. */
export function toOptions(options: object): string {
  const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return stringify(
    Object.fromEntries(Object.entries(options).map(([name, value]) => [snakeCase(name), value])),
  );
}
