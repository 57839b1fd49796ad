// The adapter for the Vercel AI SDK.

import { jsonSchema, tool, wrapLanguageModel, type ToolSet } from "ai";
import type { AnswerCheck } from "../answer.js";
import type { Tools } from "../tools.js";
import { guardrail } from "./guardrail.js";
import { Turns } from "./turns.js";

type Model = Parameters<typeof wrapLanguageModel>[0]["model"];

export interface AdapterOptions {
  /** Gives the text to answer with instead. Default: a `LastpageError` with the code `unsupported_claim`. */
  onUnsupported?: (check: AnswerCheck, text: string) => string | Promise<string>;
}

const turns = new Turns();

/**
 * The tools, and the model behind the wording check: `generateText({ ...withLastpage(model, tools), prompt })`.
 * The run's `experimental_context` may name the `caller` and the `turn`.
 */
export function withLastpage(
  model: Model,
  tools: Tools,
  options: AdapterOptions = {},
): { model: Model; tools: ToolSet } {
  const entries = tools.definitions.map(({ name, description, inputSchema }) => [
    name,
    tool({
      description,
      inputSchema: jsonSchema<Record<string, unknown>>(inputSchema),
      execute(input, run) {
        // Version 7 of the SDK renames it.
        const context = run.experimental_context ?? (run as { context?: unknown }).context;
        const { caller, turn = turns.of(run.messages) } = (context ?? {}) as {
          caller?: string;
          turn?: string;
        };
        return tools.call(name, input, { caller, turn, signal: run.abortSignal, context: run });
      },
    }),
  ]);
  return {
    model: wrapLanguageModel({ model, middleware: guardrail(tools, options.onUnsupported) }),
    tools: Object.fromEntries(entries) as ToolSet,
  };
}
