import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, simulateReadableStream, stepCountIs, streamText } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Source, Tools, wrap } from "lastpage";
import { withLastpage } from "lastpage/ai-sdk";
import { quiet, tickets } from "./support/api.mjs";

const NONE = "There are none.";
const LIST = { tool: "tickets" };
const SCAN = { tool: "tickets_scan", input: { where: [{ field: "status", op: "eq", value: "spam" }] } };
const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** `script` takes the tool results so far, and gives a text or a tool call. */
function scripted(script) {
  function step({ prompt }) {
    const results = prompt.filter(({ role }) => role === "tool").flatMap(({ content }) => content);
    const next = script(results.map(({ output }) => output.value));
    if (typeof next === "string") return [{ type: "text", text: next }, { unified: "stop" }];
    const call = {
      toolCallId: `call-${results.length}`,
      toolName: next.tool,
      input: JSON.stringify(next.input ?? {}),
    };
    return [{ type: "tool-call", ...call }, { unified: "tool-calls" }];
  }
  return new MockLanguageModelV3({
    async doGenerate(call) {
      const [part, finishReason] = step(call);
      return { content: [part], finishReason, usage, warnings: [] };
    },
    async doStream(call) {
      const [part, finishReason] = step(call);
      const words = part.text?.split(/(?= )/).map((delta) => ({ type: "text-delta", id: "t", delta }));
      const parts = words
        ? [{ type: "text-start", id: "t" }, ...words, { type: "text-end", id: "t" }]
        : [part];
      return {
        stream: simulateReadableStream({ chunks: [...parts, { type: "finish", finishReason, usage }] }),
      };
    },
  });
}

const inOrder = (...steps) => scripted((results) => steps[results.length]);

async function stream(settings) {
  let [text, failure] = [""];
  const result = streamText({ ...settings, onError: ({ error }) => (failure = error) });
  for await (const delta of result.textStream) text += delta;
  if (!failure) return { text, steps: await result.steps };
  assert.equal(text, "");
  throw failure;
}

for (const [mode, generate] of Object.entries({ generateText, streamText: stream })) {
  const messages = [{ role: "user", content: "Is there any spam?" }];
  const ask = (model, tools, { onUnsupported, ...more } = {}) =>
    generate({
      ...withLastpage(model, tools, { onUnsupported }),
      messages,
      stopWhen: stepCountIs(20),
      ...more,
    });
  const toolsOf = (api, options) => new Tools(new Source(api.keys, options), quiet);

  test(`${mode}: an answer is checked against a wrapped tool`, async () => {
    const rows = Array.from({ length: 60 }, (_, id) => ({ id, status: "open" }));
    const inputSchema = { type: "object", properties: { offset: { type: "integer" } } };
    const execute = ({ offset = 0 }, { toolCallId }) =>
      toolCallId && { rows: rows.slice(offset, offset + 25), total: 60 };
    const tools = wrap({ name: "tickets", inputSchema, execute });
    await assert.rejects(ask(inOrder(LIST, NONE), tools), { code: "unsupported_claim" });
    assert.equal((await ask(inOrder(SCAN, NONE), tools)).text, NONE);
  });

  test(`${mode}: a count from the compact tools is checked`, async (t) => {
    const tools = new Tools(new Source((await tickets(t)).keys), { compact: true });
    const scan = { tool: "scan", input: { source: "tickets", arguments: { status: "closed" } } };
    const answering = (text) => ask(inOrder({ tool: "sources" }, scan, text), tools);
    assert.equal(
      (await answering("8 tickets are closed.").catch((error) => error)).code,
      "unsupported_claim",
    );
    assert.equal((await answering("5 tickets are closed.")).text, "5 tickets are closed.");
  });

  for (const options of [{}, { sealedCursors: true, key: "k".repeat(32) }]) {
    test(`${mode}: the turn limit stops a runaway loop, in each run${options.key ? ", sealed" : ""}`, async (t) => {
      const api = await tickets(t, { count: 1000, size: 15 });
      const tools = new Tools(new Source(api.keys), options);
      const runaway = scripted(
        (results) =>
          results.at(-1)?.error?.code ?? { ...LIST, input: { cursor: results.at(-1)?.next_cursor } },
      );
      for (const runs of [1, 2]) {
        const { text, steps } = await ask(runaway, tools);
        assert.deepEqual([text, steps.length, api.requests.length], ["turn_limit", 7, 5 * runs]);
      }
    });
  }

  test(`${mode}: the guardrail stops "there are none" after a partial walk`, async (t) => {
    const tools = toolsOf(await tickets(t));
    await assert.rejects(ask(inOrder(LIST, NONE), tools), { code: "unsupported_claim" });
    const { text } = await ask(inOrder(LIST, NONE), tools, { onUnsupported: ({ suggestion }) => suggestion });
    assert.match(text, /^This covers only the 15 records/);
  });

  test(`${mode}: the guardrail stops it after a failed call`, async (t) => {
    const api = await tickets(t);
    api.intercept = (_, response) => response.writeHead(403).end();
    await assert.rejects(ask(inOrder(LIST, NONE), toolsOf(api)), { code: "unsupported_claim" });
  });

  test(`${mode}: a complete query settles a broader one, but not a different one`, async (t) => {
    const tools = toolsOf(await tickets(t));
    const [open, closed] = ["open", "closed"].map((status) => ({ ...LIST, input: { status } }));
    assert.equal((await ask(inOrder(LIST, closed, NONE), tools)).text, NONE);
    await assert.rejects(ask(inOrder(open, closed, NONE), tools), { code: "unsupported_claim" });
  });

  test(`${mode}: the guardrail passes what is supported`, async (t) => {
    const tools = toolsOf(await tickets(t));
    for (const steps of [
      [NONE],
      [LIST, SCAN, NONE],
      [SCAN, LIST, NONE],
      [LIST, "There are none among the first 15."],
    ]) {
      assert.equal((await ask(inOrder(...steps), tools)).text, steps.at(-1));
    }
  });

  test(`${mode}: the run's context names the caller`, async (t) => {
    const api = await tickets(t);
    const tools = toolsOf(api, { credential: ({ caller }) => `token-of-${caller}` });
    await ask(inOrder(LIST, "Here are some."), tools, { experimental_context: { caller: "ann" } });
    assert.equal(api.requests[0].headers.authorization, "Bearer token-of-ann");
  });
}
