// Kim, a manager, may approve refunds up to 500. What Kim approves holds only while Kim is a manager.
import { AIMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import { Command, MemorySaver } from "@langchain/langgraph";
import { createAgent, tool } from "langchain";
import { approveCall, createGate } from "regrant";
import { guardTools } from "regrant/langchain";
import { z } from "zod";

const staff = { ada: { active: true, role: "support" }, kim: { active: true, role: "manager" } };
const gate = createGate({
  sources: { directory: { agentWritable: false, read: (name) => staff[name], require: { "/active": true } } },
});

const { token } = await gate.issue({
  recipient: "kim",
  scope: "tool:refund",
  source: "directory",
  ttl: "30d",
  may_approve: true,
  limits: [{ at: "/amount", max: 500 }],
});

const schema = z.object({ amount: z.number() });
const refund = tool(({ amount }) => `refunded ${amount}`, { name: "refund", description: "Refunds", schema });

/** Runs someone's agent until it asks for a refund, and has Kim approve. Gives a function that resumes it. */
async function askKim(recipient, amount) {
  const model = fakeModel()
    .respondWithTools([{ name: "refund", id: `call_${amount}`, args: { amount } }])
    .respond(new AIMessage("Done."));
  const tools = guardTools([refund], { gate, recipient, approval: { source: "directory" } });
  const agent = createAgent({ model, tools, checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: "1" } };
  const paused = await agent.invoke({ messages: `Refund ${amount}.` }, thread);

  const { name, tool_call_id, args } = paused.__interrupt__[0].value;
  await approveCall(gate, { recipient, tool: name, callId: tool_call_id, arguments: args, token });

  return async () => {
    const { messages } = await agent.invoke(new Command({ resume: { type: "approve" } }), thread);
    return messages.at(-2).content;
  };
}

const first = await askKim("ada", 200);
console.log("approved: ", await first());

console.log("too large:", await askKim("ada", 900).catch((error) => error.code));
console.log("Kim's own:", await askKim("kim", 100).catch((error) => error.code));

const second = await askKim("ada", 300);
staff.kim.role = "intern";
console.log("demoted:  ", await second());
