// LangChain's own traps. The cases that all frameworks share are in frameworks.test.mjs.
import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { AIMessage } from "@langchain/core/messages";
import { StructuredTool, tool } from "@langchain/core/tools";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createAgent, isToolApprovalInterrupt, toolRetryMiddleware } from "langchain";
import { RefusalError } from "regrant";
import { guardTools } from "regrant/langchain";
import { z } from "zod";
import { scriptedModel, THREAD } from "./drivers/graph.mjs";
import { localGate } from "./support/local.mjs";

const GO = { messages: [{ role: "user", content: "Go." }] };
const CALL = { type: "tool_call", id: "call_1", name: "pay", args: { amount: 5 } };

const payTool = (run, fields) =>
  tool(run, { name: "pay", description: "Pays", schema: z.object({ amount: z.number() }), ...fields });
const toolMessage = ({ messages }) => messages.find((message) => message.type === "tool");

function agentOf(pay, options, more) {
  const model = scriptedModel([{ tool: "pay", callId: CALL.id, input: CALL.args }]);
  return createAgent({ model, tools: guardTools([pay], options), checkpointer: new MemorySaver(), ...more });
}

const retries = () => ({
  middleware: [toolRetryMiddleware({ maxRetries: 2, initialDelayMs: 0, jitter: false })],
});

test("each attempt of the retry middleware is checked", async () => {
  const { standing, user, reasons } = await localGate();
  const pay = payTool(() => {
    user.role = "viewer";
    throw new Error("timed out");
  });
  const message = toolMessage(await agentOf(pay, standing, retries()).invoke(GO, THREAD));
  assert.deepEqual(reasons(), ["source_unchanged", "source_changed"]);
  assert.deepEqual([message.status, message.artifact.regrant.advice], ["error", "ask_again"]);
});

test("a retry does not run an approved call twice", async () => {
  const { approval, approveAll, reasons } = await localGate();
  const agent = agentOf(
    payTool(() => Promise.reject(new Error("timed out"))),
    approval,
    retries(),
  );
  await agent.invoke(GO, THREAD);
  await approveAll();
  await agent.invoke(new Command({ resume: true }), THREAD);
  assert.deepEqual(reasons(), ["source_unchanged", "used_up"]);
});

test("after an outage, the approval is resumed again from its checkpoint", async () => {
  const { approval, approveAll, user, reasons } = await localGate();
  const model = scriptedModel([{ tool: "pay", callId: CALL.id, input: CALL.args }]).respond(
    new AIMessage("Done."),
  );
  const agent = agentOf(
    payTool(() => "paid"),
    approval,
    { model },
  );
  await agent.invoke(GO, THREAD);
  const { config } = await agent.graph.getState(THREAD);
  await approveAll();
  for (user.role of [undefined, "admin"]) await agent.invoke(new Command({ resume: true }), config);
  assert.deepEqual(reasons(), ["malformed", "source_unchanged"]);
});

test("an ordinary tool error still reaches the model", async () => {
  const pay = payTool(() => Promise.reject(new Error("card declined")));
  const result = await agentOf(pay, (await localGate()).standing).invoke(GO, THREAD);
  assert.match(toolMessage(result).content, /card declined/);
});

test("the interrupt is LangChain's own form, with what will execute, and a reject wins", async () => {
  const { approval, approveAll, gate } = await localGate();
  const run = mock.fn();
  const schema = z.object({ amount: z.number().transform((amount) => BigInt(amount) << 60n) });
  const agent = agentOf(payTool(run, { schema }), approval);
  const [interrupt] = (await agent.invoke(GO, THREAD)).__interrupt__;
  assert.ok(isToolApprovalInterrupt(interrupt));
  assert.deepEqual(interrupt.value.args, { amount: String(5n << 60n) });
  assert.deepEqual((await gate.get(interrupt.value.grant_id)).bind, { "": { amount: 5n << 60n } });
  await approveAll();
  const result = await agent.invoke(new Command({ resume: { type: "reject" } }), THREAD);
  assert.match(toolMessage(result).content, /declined/);
  assert.equal(run.mock.callCount(), 0);
});

test("streams, artifacts and subclasses are kept, and the original stays unguarded", async () => {
  const { standing, user } = await localGate();
  class Pay extends StructuredTool {
    name = "pay";
    schema = z.object({});
    responseFormat = "content_and_artifact";
    #receipt = { id: 7 };
    async *_call() {
      yield "begun";
      return ["paid", this.#receipt];
    }
  }
  const original = new Pay();
  const [pay] = guardTools([original], standing);
  const handleToolEvent = mock.fn();
  const { content, artifact } = await pay.invoke(CALL, {
    callbacks: [{ handleToolEvent, awaitHandlers: true }],
  });
  assert.deepEqual([pay instanceof Pay, content, artifact], [true, "paid", { id: 7 }]);
  assert.equal(handleToolEvent.mock.calls[0].arguments[0], "begun");
  user.role = "viewer";
  assert.equal((await pay.invoke(CALL)).status, "error");
  await assert.rejects(pay.invoke({}), RefusalError);
  assert.equal((await original.invoke(CALL)).content, "paid");
});

test("a guarded tool may call another with its own config", async () => {
  const { standing } = await localGate();
  const [inner] = guardTools([payTool(() => "inner")], standing);
  const outer = payTool((input, config) => inner.invoke(input, config));
  assert.equal(toolMessage(await agentOf(outer, standing).invoke(GO, THREAD)).content, "inner");
});

test("a provider's tool fails at start-up, and an approval outside a graph says so", async () => {
  const { standing, approval } = await localGate();
  assert.throws(() => guardTools([{ type: "web_search" }], standing), /web_search: cannot be guarded/);
  await assert.rejects(
    guardTools([payTool(assert.fail)], approval)[0].invoke(CALL),
    /graph with a checkpointer/,
  );
});

test("an interrupt's description spells out characters that would reorder the input", async () => {
  const { approval } = await localGate();
  const schema = z.object({ amount: z.number(), to: z.string().default("\u202eada") });
  const { __interrupt__ } = await agentOf(payTool(mock.fn(), { schema }), approval).invoke(GO, THREAD);
  assert.equal(__interrupt__[0].value.description, 'Run pay with {"amount":5,"to":"\\u202eada"}?');
});

test("an interrupt's description spells out whatever is not drawn, in the input and in the name", async () => {
  const { approval } = await localGate();
  const [name, hidden] = ["pay\u3164", "\u00ad\u3164\ufe0f\u{e0100}\u{e0041}\u115f\u034f\u180b\u00a0"];
  const pay = payTool(mock.fn(), { name, schema: z.looseObject({}) });
  const model = scriptedModel([{ tool: name, callId: CALL.id, input: { "to\u00ad": `é 日${hidden}` } }]);
  const { __interrupt__ } = await agentOf(pay, approval, { model }).invoke(GO, THREAD);
  assert.equal(
    __interrupt__[0].value.description,
    String.raw`Run pay\u3164 with {"to\u00ad":"é 日\u00ad\u3164\ufe0f\udb40\udd00\udb40\udc41\u115f\u034f\u180b\u00a0"}?`,
  );
});
