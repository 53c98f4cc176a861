// With token and approval: each framework's own ways in which a call's coverage can change before it runs.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { mock, test } from "node:test";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { RunContext, RunState, run } from "@openai/agents";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { approveCall, rejectCall } from "regrant";
import { guardTools } from "regrant/ai";
import { guardTools as guardLangChain } from "regrant/langchain";
import { guardTool } from "regrant/mcp";
import { guardedTool } from "regrant/openai-agents";
import { z } from "zod";
import { scriptedModel, toldTo as toldToModel } from "./drivers/ai-sdk.mjs";
import { THREAD } from "./drivers/graph.mjs";
import { CONFIRM, modernClient } from "./drivers/mcp.mjs";
import { scriptedAgent, toldTo } from "./drivers/openai-agents.mjs";
import { localGate } from "./support/local.mjs";

const schema = z.object({ amount: z.number() });
const DEFINITION = { name: "pay", description: "Pays", parameters: schema };
const callOf = (amount, callId = `call_${amount}`) => ({ tool: "pay", callId, input: { amount } });
const refOf = (amount) => ({ recipient: "ada", ...callOf(amount), arguments: { amount } });
const upTo = (max) => ({ limits: [{ at: "/amount", max }] });

/** Options whose standing grant covers up to 10 until `regrant` replaces it, and a tool's body. */
async function limited(fields) {
  const local = await localGate({ ...upTo(10), ...fields });
  let { token } = local.both;
  const execute = mock.fn(() => "paid");
  return {
    ...{ ...local, execute, options: { ...local.both, token: () => token } },
    paid: () => execute.mock.calls.map((call) => call.arguments[0].amount),
    async regrant(fields) {
      token = await local.tokenFor(fields);
    },
  };
}

test("a tool's own needsApproval, or a gate that cannot say what is covered, fails at start-up", async () => {
  const { options, execute, gate } = await limited();
  const own = { field: "pay", message: /would run without its needsApproval/ };
  assert.throws(
    () => guardTools({ pay: { inputSchema: schema, execute, needsApproval: true } }, options),
    own,
  );
  assert.throws(() => guardedTool({ ...DEFINITION, execute, needsApproval: true }, options), own);
  const { covers: _, ...without } = gate;
  assert.throws(() => guardTool("pay", execute, { ...options, gate: without }), { field: "gate" });
});

const TURNS = {
  async "AI SDK"({ options, execute }, calls) {
    const model = scriptedModel(MockLanguageModelV4, calls);
    const tools = guardTools({ pay: { inputSchema: schema, execute } }, options);
    await generateText({ model, tools, prompt: "Go.", stopWhen: stepCountIs(2) });
    return toldToModel(model).map(({ value }) => value);
  },
  async "OpenAI Agents"({ options, execute }, calls) {
    const agent = scriptedAgent([guardedTool({ ...DEFINITION, execute }, options)], calls);
    await run(agent, "Go.");
    return toldTo(agent);
  },
};

for (const [name, turn] of Object.entries(TURNS)) {
  test(`${name}: a call whose last use goes to the one before it is told that it will ask next time`, async () => {
    const local = await limited({ uses: 1 });
    const pending = async () => (await local.gate.list({ state: "pending" })).grants.length;
    const told = await turn(local, [callOf(1), callOf(2)]);
    assert.match(told[1], /BLOCK used_up.*made again, it will ask for approval/);
    assert.equal(await pending(), 0);
    await turn(local, [callOf(2, "call_again")]);
    assert.deepEqual([await pending(), local.paid()], [1, [1]]);
  });

  test(`${name}: arguments is what the standing grant sees, and an approval binds the input`, async () => {
    const local = await limited();
    local.options.arguments = ({ input }) => ({ amount: input.amount / 100 });
    await turn(local, [callOf(1000), callOf(1001)]);
    assert.deepEqual(local.paid(), [1000]);
    assert.equal((await approveCall(local.gate, refOf(1001))).status, "active");
  });
}

test("AI SDK: toolApproval neither waves an uncovered call through, nor resumes one on the standing grant", async () => {
  const { options, execute, reasons, paid } = await limited();
  const tools = guardTools({ pay: { inputSchema: schema, execute } }, options);
  const converse = (amount, answer, messages) =>
    generateText({
      model: scriptedModel(MockLanguageModelV4, [callOf(amount)]),
      tools,
      messages,
      toolApproval: () => answer,
    });
  const messages = [{ role: "user", content: "Go." }];
  await converse(50, "approved", messages);
  const paused = await converse(5, "user-approval", messages);
  const { approvalId } = paused.content.find((part) => part.type === "tool-approval-request");
  const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
  await converse(5, "user-approval", [...messages, ...paused.responseMessages, answer]);
  assert.deepEqual([reasons(), paid()], [["pending", "pending"], []]);
});

test("OpenAI Agents: a call that is resumed with no answer goes on waiting, though it is now covered", async () => {
  const { options, execute, gate, regrant, paid, reasons } = await limited();
  const agentOf = (...turns) => scriptedAgent([guardedTool({ ...DEFINITION, execute }, options)], ...turns);
  const saved = (await run(agentOf([callOf(50)]), "Go.")).state.toString();
  await rejectCall(gate, refOf(50));
  await regrant(upTo(100));
  for (const load of [
    (agent) => RunState.fromString(agent, saved),
    (agent) => RunState.fromStringWithContext(agent, saved, new RunContext({})),
  ]) {
    const agent = agentOf([callOf(60)]);
    const { state, interruptions } = await run(agent, await load(agent));
    assert.equal(interruptions.length, 1);
    state.approve(interruptions[0]);
    await run(agent, state);
  }
  assert.deepEqual([paid(), reasons().filter((reason) => reason === "revoked").length], [[60, 60], 2]);
});

/** Checkpointers differ in the order of the writes that they return. */
class NewestFirst extends MemorySaver {
  async getTuple(config) {
    const saved = await super.getTuple(config);
    if (config.configurable.checkpoint_ns?.startsWith("regrant:")) saved?.pendingWrites.reverse();
    return saved;
  }
}

for (const library of ["@langchain/langgraph", "langgraph-v1.0"]) {
  const { Command, MessagesAnnotation, START, StateGraph } = await import(library);
  const { ToolNode } = await import(`${library}/prebuilt`);

  /** A graph that has made `calls` in one turn, and is paused. */
  async function paused({ options, execute }, calls, settings) {
    const tool_calls = calls.map(({ tool, callId, input }) => ({ name: tool, id: callId, args: input }));
    const graph = new StateGraph(MessagesAnnotation)
      .addSequence({
        turn: () => ({ messages: [new AIMessage({ content: "", tool_calls })] }),
        tools: new ToolNode(guardLangChain([tool(execute, { name: "pay", schema })], options)),
      })
      .addEdge(START, "turn")
      .compile({ checkpointer: new MemorySaver(), ...settings });
    await graph.invoke({ messages: [{ role: "user", content: "Go." }] }, THREAD);
    const { config } = await graph.getState(THREAD);
    const told = ({ messages }) =>
      messages.filter(({ type }) => type === "tool").map(({ content }) => content);
    return async (type) => told(await graph.invoke(type ? new Command({ resume: { type } }) : null, config));
  }

  test(`${library}: a call that ran on the last use does not ask for approval when it is replayed`, async () => {
    const local = await limited({ uses: 1 });
    const resume = await paused(local, [callOf(5)], { interruptBefore: ["tools"] });
    assert.deepEqual(await resume(), ["paid"]);
    assert.match((await resume())[0], /already run once/);
    assert.deepEqual((await local.gate.list({ state: "pending" })).grants, []);
  });

  test(`${library}: a call that loses its coverage does not take the answer to another`, async () => {
    const local = await limited();
    const resume = await paused(local, [callOf(5), callOf(50)]);
    await local.regrant(upTo(1));
    await approveCall(local.gate, refOf(50));
    assert.match((await resume("approve"))[0], /wrong_arguments.*will ask for approval/);
    assert.deepEqual(local.paid(), [50]);
  });

  test(`${library}: of two runs that race and find different coverage, the later does not ask`, async () => {
    const local = await limited({ uses: 1 });
    const covers = mock.fn(local.gate.covers);
    // As in two processes, whose calls do not wait for each other.
    Object.assign(local.options, { gate: { ...local.gate, covers }, concurrent: true });
    const resume = await paused(local, [callOf(5)], {
      interruptBefore: ["tools"],
      checkpointer: new NewestFirst(),
    });
    const steps = new EventEmitter();
    covers.mock.mockImplementationOnce(async (request) => {
      steps.emit("asked");
      await once(steps, "overtaken");
      return local.gate.covers(request);
    });
    const [asked, later] = [once(steps, "asked"), resume()];
    await asked;
    assert.deepEqual(await resume(), ["paid"]);
    steps.emit("overtaken");
    assert.match((await later)[0], /already run once/);
  });
}

test("LangChain: outside a graph a covered call runs, and any other says what it needs", async () => {
  const { options, execute } = await limited();
  const [pay] = guardLangChain([tool(execute, { name: "pay", schema })], options);
  assert.equal(await pay.invoke({ amount: 5 }), "paid");
  await assert.rejects(pay.invoke({ amount: 50 }), /graph with a checkpointer/);
});

/** A function that calls a guarded MCP tool, and returns its result or its request for input. */
async function mcpTool(t, handler, options) {
  const client = await modernClient((server) =>
    server.registerTool("pay", { inputSchema: schema }, guardTool("pay", handler, options)),
  );
  t.after(() => client.close());
  return (amount, more) =>
    client.callTool({ name: "pay", arguments: { amount }, ...more }, { allowInputRequired: true });
}

const PAID = { content: [{ type: "text", text: "paid" }] };

test("MCP: a plain retry of a call that asked stays with its approval, though it is now covered", async (t) => {
  const { options, regrant, approveAll, gate } = await limited();
  const pay = await mcpTool(t, () => PAID, options);
  await pay(50);
  await regrant(upTo(100));
  assert.ok((await pay(50)).inputRequests);
  await approveAll();
  assert.deepEqual((await pay(50)).content, PAID.content);
  assert.equal((await gate.list({ state: "used_up" })).grants.length, 1);
});

test("MCP: the further rounds of a covered call stay on the standing grant, across a renewal", async (t) => {
  const { options, user, reasons, regrant } = await limited({ uses: 2, renew_for: "1d" });
  const handler = (_, { mcpReq }) =>
    mcpReq.inputResponses ? PAID : { resultType: "input_required", inputRequests: { CONFIRM } };
  const pay = await mcpTool(t, handler, options);
  const [key] = Object.keys((await pay(5)).inputRequests);
  const answer = { inputResponses: { [key]: { action: "accept", content: {} } } };
  user.team = "new";
  await regrant(upTo(1));
  assert.deepEqual((await pay(5, answer)).content, PAID.content);
  assert.equal((await pay(5, answer))._meta["regrant/refusal"].advice, "ask_again");
  assert.deepEqual(reasons(), ["source_unchanged", "source_changed", "source_unchanged", "used_up"]);
});
