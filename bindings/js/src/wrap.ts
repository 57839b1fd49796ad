// Gives verdicts to a tool that somebody has already written.

import type { Host } from "./driver.js";
import { toOptions, withEngine, type Event } from "./engine.js";
import { LastpageError } from "./error.js";
import { parse, stringify } from "./json.js";
import { retryAfterOf, statusOf } from "./page-function.js";
import { Source, type CallState } from "./source.js";
import { within } from "./time.js";
import { readSchema, type InputSchema } from "./tool-schema.js";
import { Tools, type ToolsOptions } from "./tools.js";

/** A tool that gives one page of a list. One made by the AI SDK's `tool()` fits. */
export interface Tool {
  name?: string;
  description?: string;
  /** JSON Schema, Zod 4, or the AI SDK's `jsonSchema()` or `zodSchema()`. */
  inputSchema: object;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- the schema and the framework decide these
  execute?: (input: any, options: any) => unknown;
}

export interface WrapOptions extends Omit<ToolsOptions, "sealedCursors"> {
  /** For a tool that has no `name`. */
  name?: string;
  /** What you know of its results, in the keys that a profile has for one tool. */
  profile?: Record<string, unknown>;
}

/** Makes a paging tool and a scan tool of `tool`. It is called many times, so it must only read. */
export function wrap(tool: Tool, options: WrapOptions = {}): Tools {
  const { name = tool.name, profile = {}, ...rest } = options;
  const refuse = (why: string) => new LastpageError("bad_source", `The tool cannot be wrapped: ${why}.`);
  if (typeof tool.execute !== "function") throw refuse("it has no `execute` function");
  if (!name) throw refuse("it has no name. Pass `name`");
  // Our calls would go round these.
  const guard = ["needsApproval", "toModelOutput"].find((key) => Reflect.get(tool, key));
  if (guard) throw refuse(`it has \`${guard}\``);
  const schema = readSchema(tool.inputSchema);
  const tools = stringify([{ name, description: tool.description ?? "", inputSchema: schema.json }]);
  const choosing = toOptions({ walk: [name], profile: stringify({ all: profile }) });
  const { choices } = JSON.parse(withEngine((engine) => engine.wrapTools(tools, choosing))) as {
    choices: [{ why: string; source?: string }];
  };
  const [{ why, source }] = choices;
  if (source === undefined) throw refuse(why);
  return new Tools(new WrappedTool(source, tool, schema), rest);
}

class WrappedTool extends Source {
  #tool: Tool;
  #schema: InputSchema;

  constructor(source: string, tool: Tool, schema: InputSchema) {
    super(source);
    this.#tool = tool;
    this.#schema = schema;
  }

  override get mayOverlap(): boolean {
    return false;
  }

  override fetcher(call: CallState): Host["fetch"] {
    return async (request, controller): Promise<Event> => {
      const called = this.#call(parse(request.body!), call, controller.signal);
      const reply = await within(Number(request.timeoutMs), controller, called);
      if (reply === "cancel") return { tag: "cancel" };
      if (reply !== "timeout") return { tag: "response", val: { headers: [], ...reply } };
      return { tag: "failed", val: { code: "timeout", message: "the tool timed out" } };
    };
  }

  async #call(input: unknown, call: CallState, abortSignal: AbortSignal) {
    try {
      const checked = await this.#schema.check(input);
      // Bad arguments are the model's mistake, so it gets to read of them.
      if ("message" in checked) return { status: 200, body: stringify({ isError: true, ...checked }) };
      const result = await this.#tool.execute!(checked.value, { ...call.context, abortSignal });
      return { status: 200, body: stringify((await finalValue(result)) ?? null) };
    } catch (error) {
      call.thrown.push(error);
      // Its message may hold a credential that we do not know, and so could not redact.
      const name = error instanceof Error ? error.name : typeof error;
      return { status: statusOf(error) ?? 500, headers: retryAfterOf(error), body: stringify({ name }) };
    }
  }
}

/** A tool of the AI SDK may yield its progress, and then its result. */
async function finalValue(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  for await (const value of result as AsyncIterable<unknown>) last = value;
  return last;
}
