// A standing grant under the framework's own approval: replaying that approval never runs a tool twice.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { AIMessage } from "@langchain/core/messages";
import { tool as langchainTool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { tool as agentsTool, RunState, run } from "@openai/agents";
import * as ai7 from "ai";
import { MockLanguageModelV4 } from "ai/test";
import * as ai6 from "ai-v6";
import { MockLanguageModelV3 } from "ai-v6/test";
import { createAgent, humanInTheLoopMiddleware } from "langchain";
import { guardTools } from "regrant/ai";
import { guardTools as guardLangChain } from "regrant/langchain";
import { guardedTool } from "regrant/openai-agents";
import { z } from "zod";
import { scriptedModel } from "./drivers/ai-sdk.mjs";
import { scriptedModel as graphModel, THREAD } from "./drivers/graph.mjs";
import { scriptedAgent, toldTo } from "./drivers/openai-agents.mjs";
import { localGate } from "./support/local.mjs";

const CALL = { tool: "refund", callId: "call_1", input: {} };
const SAFE_WAY = { code: "invalid", field: "refund", message: /approval: \{ source \} in place of token/ };
const schema = z.object({});
const DEFINITION = { name: "refund", description: "Refunds", parameters: schema };

/** Options for a standing grant, a tool's body, and an assertion that it never ran and that onError was told why. */
async function standingRefund() {
  const [execute, onError] = [mock.fn(() => "refunded"), mock.fn()];
  const assertRefused = () => {
    assert.equal(execute.mock.callCount(), 0);
    assert.match(onError.mock.calls[0].arguments[0].message, SAFE_WAY.message);
  };
  return { execute, assertRefused, options: { ...(await localGate()).standing, onError } };
}

test("token with a tool's own needsApproval fails at start-up, and names the safe way", async () => {
  const { standing, approval } = await localGate();
  const execute = () => "refunded";
  const builders = [
    ...[ai6.tool, ai7.tool, ai7.dynamicTool].map(
      (define) => (needsApproval, options) =>
        guardTools({ refund: define({ inputSchema: schema, execute, needsApproval }) }, options),
    ),
    (needsApproval, options) => guardedTool({ ...DEFINITION, execute, needsApproval }, options),
  ];
  for (const build of builders) {
    for (const needsApproval of [true, async () => false]) {
      assert.throws(() => build(needsApproval, standing), SAFE_WAY);
      assert.ok(build(needsApproval, approval));
    }
    assert.ok(build(false, standing));
  }
});

const addedLater = (tools) => ({ tools: { refund: { ...tools.refund, needsApproval: true } } });
const AI_FORMS = {
  "toolApproval by name": [ai7.generateText, () => ({ toolApproval: { refund: "user-approval" } })],
  "toolApproval as a function, streamed": [ai7.streamText, () => ({ toolApproval: () => "user-approval" })],
  "toolApproval of a ToolLoopAgent": [
    ({ messages, ...settings }) => new ai7.ToolLoopAgent(settings).generate({ messages }),
    () => ({ toolApproval: { refund: () => "user-approval" } }),
  ],
  "needsApproval added after the guard": [ai7.generateText, addedLater],
  "needsApproval added after the guard, in version 6": [ai6.generateText, addedLater, MockLanguageModelV3],
};

for (const [name, [generate, settings, Model = MockLanguageModelV4]] of Object.entries(AI_FORMS)) {
  test(`AI SDK: token with ${name} is refused when the call is resumed`, async () => {
    const { execute, options, assertRefused } = await standingRefund();
    const tools = guardTools({ refund: { inputSchema: schema, execute } }, options);
    const converse = async (messages) => {
      const result = await generate({
        model: scriptedModel(Model, [CALL]),
        tools,
        messages,
        ...settings(tools),
      });
      return [...messages, ...(await (result.responseMessages ?? result.response.messages))];
    };
    const paused = await converse([{ role: "user", content: "Go." }]);
    const { approvalId } = paused[1].content.find((part) => part.type === "tool-approval-request");
    const answer = {
      role: "tool",
      content: [{ type: "tool-approval-response", approvalId, approved: true }],
    };
    assert.match(JSON.stringify(await converse([...paused, answer])), /with approval, not token/);
    await converse([...paused, answer]);
    assertRefused();
  });
}

test("AI SDK: automatic approvals, with a call id that repeats, are no replay", async () => {
  const { execute, options } = await standingRefund();
  const turn = await scriptedModel(MockLanguageModelV4, [CALL]).doGenerate({ prompt: [{ role: "user" }] });
  await ai7.generateText({
    model: new MockLanguageModelV4({ doGenerate: turn }),
    tools: guardTools({ refund: { inputSchema: schema, execute } }, options),
    ...{ prompt: "Go.", toolApproval: () => "approved", stopWhen: ai7.stepCountIs(2) },
  });
  assert.equal(execute.mock.callCount(), 2);
});

test("OpenAI Agents: token with an approval that start-up could not see is refused", async () => {
  for (const alwaysApprove of [false, true]) {
    const { execute, options, assertRefused } = await standingRefund();
    const asking = agentsTool({ ...DEFINITION, execute, needsApproval: true });
    const saved = (await run(scriptedAgent([asking], [CALL]), "Go.")).state.toString();
    const guarded = guardedTool({ ...DEFINITION, execute }, options);
    for (const tool of [guarded, { ...guarded, needsApproval: async () => true }]) {
      const agent = scriptedAgent([tool]);
      const state = await RunState.fromString(agent, saved);
      state.approve(state.getInterruptions()[0], { alwaysApprove });
      await run(agent, state);
      assert.match(toldTo(agent)[0], /with approval, not token/);
    }
    assertRefused();
  }
});

const graphTool = (body, name = "refund") => langchainTool(body, { name, description: name, schema });
const reviewing = (interruptMode) => (parts) =>
  createAgent({
    ...parts,
    middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true }, interruptMode })],
  });
const reactAgent =
  (more) =>
  ({ model, ...parts }) =>
    createReactAgent({ llm: model, ...parts, ...more });

/** Runs an agent until it pauses. Returns a function that resumes that checkpoint, and gives what the model is told. */
async function pausedGraph(build, tools, answer, calls = [CALL]) {
  const model = graphModel(calls).respond(new AIMessage("Done.")).respond(new AIMessage("Done."));
  const agent = build({ model, tools, checkpointer: new MemorySaver() });
  await agent.invoke({ messages: [{ role: "user", content: "Go." }] }, THREAD);
  const { config } = await (agent.graph ?? agent).getState(THREAD);
  return async () => {
    const { messages } = await agent.invoke(answer ? new Command({ resume: answer }) : null, config);
    return messages.find((message) => message.type === "tool").content;
  };
}

test("LangChain: token with a per-call review is refused when the call is resumed", async () => {
  const { execute, options, assertRefused } = await standingRefund();
  const resume = await pausedGraph(reviewing("per_call"), guardLangChain([graphTool(execute)], options), {
    type: "approve",
  });
  assert.match(await resume(), /with approval, not token/);
  await resume();
  assertRefused();
});

const GRAPH_FORMS = {
  humanInTheLoopMiddleware: { build: reviewing("batched"), answer: { decisions: [{ type: "approve" }] } },
  interruptBefore: { build: reactAgent({ interruptBefore: ["tools"] }) },
  "the tool's own interrupt": {
    build: createAgent,
    answer: true,
    body: (execute) => () => interrupt("Sure?") && execute(),
  },
  "a streaming tool's own interrupt": {
    ...{ build: createAgent, answer: true },
    body: (execute) =>
      async function* () {
        yield interrupt("Sure?");
        return execute();
      },
  },
};

for (const [name, { build, answer, body = (execute) => execute }] of Object.entries(GRAPH_FORMS)) {
  test(`LangChain: token with ${name} runs once, however often it is resumed`, async () => {
    const { execute, options } = await standingRefund();
    const resume = await pausedGraph(build, guardLangChain([graphTool(body(execute))], options), answer);
    assert.equal(await resume(), "refunded");
    await resume();
    assert.equal(execute.mock.callCount(), 1);
  });
}

test("LangChain: a replay spends no use, and one that races with concurrent does not run", async () => {
  const { standing, reasons } = await localGate();
  const execute = mock.fn(() => "refunded");
  const tools = guardLangChain([graphTool(execute)], { ...standing, concurrent: true });
  const resume = await pausedGraph(GRAPH_FORMS.interruptBefore.build, tools);
  await Promise.all([resume(), resume()]);
  assert.match(await resume(), /already run once/);
  assert.deepEqual([execute.mock.callCount(), reasons().length], [1, 1]);
});

test("LangChain: a call does not run again because another in its ToolNode asks for approval", async () => {
  const { execute, options } = await standingRefund();
  const tools = [
    ...guardLangChain([graphTool(execute)], options),
    graphTool(() => interrupt("Sure?"), "ask"),
  ];
  const resume = await pausedGraph(reactAgent(), tools, "yes", [
    CALL,
    { ...CALL, tool: "ask", callId: "call_2" },
  ]);
  await resume();
  assert.equal(execute.mock.callCount(), 1);
});

test("LangChain: a later turn whose provider repeats the call id is no replay", async () => {
  const { execute, options } = await standingRefund();
  const agent = createAgent({
    model: graphModel([CALL])
      .respondWithTools([{ name: "refund", id: CALL.callId, args: {} }])
      .respond(new AIMessage("Done.")),
    tools: guardLangChain([graphTool(execute)], options),
    checkpointer: new MemorySaver(),
  });
  for (const content of ["Go.", "Again."])
    await agent.invoke({ messages: [{ role: "user", content }] }, THREAD);
  assert.equal(execute.mock.callCount(), 2);
});

test("LangChain: a node that interrupts about something else may then make a call, once", async () => {
  const { execute, options } = await standingRefund();
  const [refund] = guardLangChain([graphTool(execute)], options);
  const node = async () => {
    interrupt("Which account?");
    return { messages: [await refund.invoke({ type: "tool_call", name: "refund", id: "call_1", args: {} })] };
  };
  const build = ({ checkpointer }) =>
    new StateGraph(MessagesAnnotation).addNode("node", node).addEdge(START, "node").compile({ checkpointer });
  const resume = await pausedGraph(build, [], "savings");
  assert.equal(await resume(), "refunded");
  await resume();
  assert.equal(execute.mock.callCount(), 1);
});
