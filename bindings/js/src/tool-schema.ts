// Reads the input schema of somebody else's tool, in the forms that JavaScript tools have.

import { explain, LastpageError } from "./error.js";

type Checked = { value: unknown } | { message: string };
type Later<T> = T | PromiseLike<T>;

export interface InputSchema {
  json: object;
  /** Gives the input as the tool expects it, with its defaults, or says what is wrong with it. */
  check(input: unknown): Promise<Checked>;
}

/** https://standardschema.dev, which Zod, ArkType and Valibot follow. */
interface Standard {
  validate(input: unknown): Later<{ value?: unknown; issues?: readonly unknown[] }>;
  jsonSchema?: { input(options: { target: string }): object };
}

interface OfAiSdk {
  jsonSchema: object;
  validate?: (input: unknown) => Later<{ success: boolean; value?: unknown; error?: unknown }>;
}

export function readSchema(schema: object): InputSchema {
  const standard = (schema as { "~standard"?: Standard } | undefined)?.["~standard"];
  if (standard?.jsonSchema) {
    return {
      json: standard.jsonSchema.input({ target: "draft-07" }),
      async check(input) {
        const { value, issues } = await standard.validate(input);
        return issues ? { message: JSON.stringify(issues) } : { value };
      },
    };
  }
  const { jsonSchema: json = schema, validate } = (schema ?? {}) as Partial<OfAiSdk>;
  if ((json as { type?: unknown } | undefined)?.type !== "object") {
    const advice = "Pass JSON Schema, Zod 4, or an older Zod schema through the AI SDK's `zodSchema()`.";
    throw new LastpageError("bad_source", `\`inputSchema\` does not describe an object. ${advice}`);
  }
  return {
    json,
    async check(input) {
      const { success, value, error } = (await validate?.(input)) ?? { success: true, value: input };
      return success ? { value } : { message: explain(error) };
    },
  };
}
