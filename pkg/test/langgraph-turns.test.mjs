// However LangGraph runs the calls of a model turn, one that removes a role stops the next.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { guardTools } from "regrant/langchain";
import { z } from "zod";
import { scriptedModel, THREAD } from "./drivers/graph.mjs";
import { localGate } from "./support/local.mjs";

const NAMES = ["demote", "refund"];
const GO = { messages: [{ role: "user", content: "Go." }] };
const toolCalls = () => NAMES.map((name) => ({ type: "tool_call", name, id: `call_${name}`, args: {} }));
const turn = () => new AIMessage({ content: "", tool_calls: toolCalls() });
const define = (name, body, schema = z.object({})) => tool(body, { name, description: name, schema });

async function assertRefundRefused(play, refundSchema) {
  const { standing, user, reasons } = await localGate();
  const demote = define("demote", async () => {
    await setTimeout(50);
    user.role = "viewer";
  });
  await play(guardTools([demote, define("refund", () => "refunded", refundSchema)], standing));
  assert.deepEqual(reasons(), ["source_unchanged", "source_changed"]);
}

for (const name of ["langgraph-v1.0", "@langchain/langgraph"]) {
  const { MemorySaver, MessagesAnnotation, Send, START, StateGraph } = await import(name);
  const { createReactAgent, ToolNode } = await import(`${name}/prebuilt`);

  const graphOf = (node) => new StateGraph(MessagesAnnotation).addNode("tools", node);
  const oneNode = (node) => graphOf(node).addEdge(START, "tools").compile();
  const agentOf = (tools, more) =>
    createReactAgent({
      llm: scriptedModel(NAMES.map((tool) => ({ tool, callId: `call_${tool}`, input: {} }))),
      tools,
      ...more,
    });

  const FORMS = {
    "a ToolNode": (tools) => oneNode(new ToolNode(tools)).invoke({ messages: [turn()] }),
    "a ToolNode outside a graph": (tools) => new ToolNode(tools).invoke([turn()]),
    createReactAgent: (tools) => agentOf(tools).invoke(GO),
    "a task for each call": (tools) => agentOf(tools, { version: "v2" }).invoke(GO),
    async "tasks that are restored from a checkpoint"(tools) {
      const agent = agentOf(tools, {
        version: "v2",
        interruptBefore: ["tools"],
        checkpointer: new MemorySaver(),
      });
      await agent.invoke(GO, THREAD);
      await agent.invoke(null, THREAD);
    },
    "tasks that are sent no messages": (tools) =>
      graphOf(new ToolNode(tools))
        .addConditionalEdges(START, () =>
          toolCalls().map((call) => new Send("tools", { lg_tool_call: call })),
        )
        .compile()
        .invoke(GO),
    "a node that invokes the tools itself": (tools) =>
      oneNode(async () => ({
        messages: await Promise.all(toolCalls().map((call, index) => tools[index].invoke(call))),
      })).invoke(GO),
  };

  for (const [form, play] of Object.entries(FORMS)) {
    test(`${name}, ${form}: the refund after a demotion is refused`, async () => {
      await assertRefundRefused(play);
    });
  }

  test(`${name}: a refund whose schema holds it back until the demotion has begun is refused`, async () => {
    await assertRefundRefused(
      FORMS["a ToolNode"],
      z.object({}).refine(() => setTimeout(20, true)),
    );
  });

  test(`${name}: separate runs do not wait for each other`, async () => {
    const waiting = [];
    const meet = () =>
      new Promise((resolve) => {
        if (waiting.push(resolve) === 2) for (const release of waiting) release("met");
      });
    const tools = guardTools(
      [define("demote", meet), define("refund", () => "")],
      (await localGate()).standing,
    );
    const graph = oneNode(new ToolNode(tools));
    const results = await Promise.all([0, 1].map(() => graph.invoke({ messages: [turn()] })));
    assert.deepEqual(
      results.map(({ messages }) => messages[1].content),
      ["met", "met"],
    );
  });
}
