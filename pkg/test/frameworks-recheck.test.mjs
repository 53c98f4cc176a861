// Each real framework, with a call that is checked again while it runs.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { tool as langchainTool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { McpServer as McpServerV1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { inputRequired, McpServer } from "@modelcontextprotocol/server";
import { run } from "@openai/agents";
import * as ai from "ai";
import { MockLanguageModelV4 } from "ai/test";
import * as aiV6 from "ai-v6";
import { MockLanguageModelV3 } from "ai-v6/test";
import { createAgent } from "langchain";
import { guardTools } from "regrant/ai";
import { guardTools as guardLangChain } from "regrant/langchain";
import { guardTool } from "regrant/mcp";
import { guardedTool } from "regrant/openai-agents";
import { z } from "zod";
import * as aiDriver from "./drivers/ai-sdk.mjs";
import * as graphDriver from "./drivers/graph.mjs";
import { CONFIRM, INFO, modernClient } from "./drivers/mcp.mjs";
import * as agentsDriver from "./drivers/openai-agents.mjs";
import { localGate } from "./support/local.mjs";
import { deferred, RECHECK, STOPPED, severalIntervals, until } from "./support/waiting.mjs";

const schema = z.object({ amount: z.number() });
const CALLS = [{ tool: "pay", callId: "call_1", input: { amount: 1 } }];
const REQUEST = { name: "pay", arguments: { amount: 1 } };
const textResult = (text) => ({ content: [{ type: "text", text }] });

// Each of these has a model or a client call a tool that does `work(signal)`, and gives what it was told.
const inAiSdk = (sdk, MockModel, generate, executing) => async (work, options, abortSignal) => {
  const tools = guardTools({ pay: sdk.tool({ inputSchema: schema, execute: executing(work) }) }, options);
  const model = aiDriver.scriptedModel(MockModel, CALLS);
  const settings = { model, tools, prompt: "Go.", stopWhen: sdk.stepCountIs(2), abortSignal };
  await (await sdk[generate](settings)).content;
  return aiDriver.toldTo(model)[0].value;
};
const plainly =
  (work) =>
  (_, { abortSignal }) =>
    work(abortSignal);
const withPreviews = (work) =>
  async function* (_, { abortSignal }) {
    yield "working";
    yield await work(abortSignal);
  };
const asIterable = (work) => (input, context) => ({
  [Symbol.asyncIterator]: () => withPreviews(work)(input, context),
});

const inLangChain = (executing) => async (work, options, signal) => {
  const tools = guardLangChain(
    [langchainTool(executing(work), { name: "pay", description: "Pays", schema })],
    options,
  );
  const agent = createAgent({
    model: graphDriver.scriptedModel(CALLS),
    tools,
    checkpointer: new MemorySaver(),
  });
  const { messages } = await agent.invoke({ messages: "Go." }, { ...graphDriver.THREAD, signal });
  return messages.at(-2).content;
};

async function inOpenAiAgents(work, options, signal) {
  const execute = (_input, _context, details) => {
    assert.equal(details.toolCall.callId, "call_1");
    return work(details.signal);
  };
  const pay = guardedTool({ name: "pay", description: "Pays", parameters: schema, execute }, options);
  const agent = agentsDriver.scriptedAgent([pay], CALLS);
  await run(agent, "Go.", { signal });
  return agentsDriver.toldTo(agent)[0];
}

const inMcp = (Server, ClientClass, signalOf) => async (work, options, signal) => {
  const [server, client] = [new Server(INFO), new ClientClass(INFO)];
  const handler = async (_, context) => textResult(await work(signalOf(context)));
  server.registerTool("pay", { inputSchema: schema }, guardTool("pay", handler, options));
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  const settings = ClientClass === ClientV1 ? [undefined, { signal }] : [{ signal }];
  return (await client.callTool(REQUEST, ...settings).finally(() => client.close())).content[0].text;
};

const FRAMEWORKS = {
  "AI SDK": inAiSdk(ai, MockLanguageModelV4, "generateText", plainly),
  "AI SDK, previews": inAiSdk(ai, MockLanguageModelV4, "streamText", withPreviews),
  "AI SDK, an iterable": inAiSdk(ai, MockLanguageModelV4, "generateText", asIterable),
  "AI SDK 6": inAiSdk(aiV6, MockLanguageModelV3, "generateText", plainly),
  LangChain: inLangChain(
    (work) =>
      (_, { signal }) =>
        work(signal),
  ),
  "LangChain, a generator": inLangChain(
    (work) =>
      async function* (_, { signal }) {
        yield "working";
        return await work(signal);
      },
  ),
  "OpenAI Agents": inOpenAiAgents,
  "MCP SDK 2": inMcp(McpServer, Client, ({ mcpReq }) => mcpReq.signal),
  "MCP SDK 1": inMcp(McpServerV1, ClientV1, ({ signal }) => signal),
};

for (const [name, converse] of Object.entries(FRAMEWORKS)) {
  describe(name, () => {
    /** A call that has passed two rechecks on its grant's only use, and that ignores its signal. */
    async function begun() {
      const local = await localGate({ uses: 1 });
      const [work, own] = [deferred(), new AbortController()];
      let signal;
      const wait = (given) => {
        signal = given;
        return work.promise;
      };
      const told = converse(wait, { ...local.standing, recheck: RECHECK }, own.signal).catch(String);
      await until(() => signal && local.records.length >= 3);
      return { ...local, work, own, signal, told };
    }

    test("a call that still holds gives its result", async () => {
      const { work, told } = await begun();
      work.resolve("paid");
      assert.equal(await told, "paid");
    });

    test("a demotion aborts the tool's signal, and the model is told at once", async () => {
      const { user, work, signal, told } = await begun();
      user.role = "viewer";
      await until(() => signal.aborted);
      assert.match(await told, STOPPED);
      work.reject(new Error("too late"));
    });

    test("the framework's own signal reaches the tool, and ends the rechecks", async () => {
      const { own, signal, told, records } = await begun();
      own.abort();
      await until(() => signal.aborted);
      await told;
      const count = records.length;
      await severalIntervals();
      assert.ok(records.length <= count + 1);
    });
  });
}

test("MCP: a round that pauses waits for its recheck, and the next continues that record", async (t) => {
  const { gate, standing, reasons } = await localGate({ uses: 1 });
  const [held, requests] = [deferred(), []];
  async function check(request) {
    if (requests.push(request) === 2) await held.promise;
    return gate.check(request);
  }
  async function handler(_, { mcpReq }) {
    if (mcpReq.inputResponses) return textResult("paid");
    await until(() => requests.length === 2);
    severalIntervals().then(held.resolve);
    return inputRequired({ inputRequests: { CONFIRM } });
  }
  const pay = guardTool("pay", handler, { ...standing, gate: { ...gate, check }, recheck: RECHECK });
  const client = await modernClient((server) => server.registerTool("pay", { inputSchema: schema }, pay));
  t.after(() => client.close());
  client.setRequestHandler("elicitation/create", async () => {
    await severalIntervals();
    return { action: "accept", content: {} };
  });
  assert.equal((await client.callTool(REQUEST)).content[0].text, "paid");
  assert.deepEqual(reasons(), Array(3).fill("source_unchanged"));
});

test("MCP: an approved call that is stopped says so, and does not ask again by itself", async (t) => {
  const { approval, approveAll, user, gate, reasons } = await localGate();
  async function handler(_, { mcpReq }) {
    await until(() => reasons().length >= 2);
    user.team = "new";
    await until(() => mcpReq.signal.aborted);
    return textResult("paid");
  }
  const pay = guardTool("pay", handler, { ...approval, recheck: RECHECK });
  const client = await modernClient((server) => server.registerTool("pay", { inputSchema: schema }, pay));
  t.after(() => client.close());
  await client.callTool(REQUEST, { allowInputRequired: true });
  await approveAll();
  const result = await client.callTool(REQUEST, { allowInputRequired: true });
  assert.match(result.content[0].text, STOPPED);
  assert.deepEqual([result.isError, result._meta["regrant/refusal"].stopped], [true, true]);
  assert.deepEqual((await gate.list({ state: "pending" })).grants, []);
});
