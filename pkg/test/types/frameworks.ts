import { tool as langchainTool } from "@langchain/core/tools";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { McpServer as McpServerV1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer } from "@modelcontextprotocol/server";
import { Agent, type RunContext } from "@openai/agents";
import { tool } from "ai";
import { createAgent } from "langchain";
import { approveCall, type Gate } from "regrant";
import { guardTools } from "regrant/ai";
import { guardTools as guardLangChain } from "regrant/langchain";
import { guardTool } from "regrant/mcp";
import { guardedTool } from "regrant/openai-agents";
import { z } from "zod";
import { exactly } from "./exactly.js";

declare const gate: Gate;
const options = { gate, recipient: "a", approval: { source: "roles" } };
const schema = z.object({ amount: z.number() });

const tools = { pay: tool({ inputSchema: schema, execute: ({ amount }) => ({ paid: amount }) }) };
exactly<typeof tools>()(guardTools(tools, { ...options, scope: ({ input }) => input.amount.toFixed() }));
guardTools(tools, {
  ...options,
  token: ({ input }) => input.amount.toFixed(),
  arguments: ({ input }) => input.amount,
});
// @ts-expect-error: with both, the gate is asked what the token covers
guardTools(tools, { ...options, token: "t", gate: { issue: gate.issue, check: gate.check } });
// @ts-expect-error: an approval binds the whole input
guardTools(tools, { ...options, arguments: () => ({}) });
// @ts-expect-error: the input is typed
guardTools(tools, { ...options, scope: ({ input }) => input.missing });
guardTools(tools, { ...options, recheck: "30s" });
// @ts-expect-error: it is a duration
guardTools(tools, { ...options, recheck: true });

const call = { recipient: "a", tool: "pay", callId: "1", arguments: {} };
approveCall(gate, { ...call, token: "t" });
// @ts-expect-error: the approver is the token's recipient
approveCall(gate, { ...call, token: "t", approver: "kim" });

const pay = langchainTool(({ amount }) => amount, { name: "pay", description: "", schema });
exactly<typeof pay>()(guardLangChain([pay], options)[0]);
createAgent({ model: "", tools: guardLangChain([pay], options) });
new ToolNode(guardLangChain([pay], options));

const agentsPay = guardedTool(
  {
    description: "",
    parameters: schema,
    execute(input, _context?: RunContext<{ user: string }>) {
      exactly<number>()(input.amount);
    },
  },
  { ...options, recipient: ({ context, input }) => context.context.user + input.amount.toFixed() },
);
new Agent<{ user: string }>({ name: "", tools: [agentsPay] });

new McpServer({ name: "", version: "" }).registerTool(
  "pay",
  { inputSchema: schema },
  guardTool(
    "pay",
    async (input, _context) => {
      exactly<number>()(input.amount);
      return { content: [{ type: "text", text: "paid" }] };
    },
    { ...options, recipient: ({ context }) => context.http?.authInfo?.clientId ?? "" },
  ),
);
new McpServerV1({ name: "", version: "" }).registerTool(
  "pay",
  { inputSchema: { amount: z.number() } },
  guardTool("pay", async ({ amount }) => ({ content: [{ type: "text", text: amount.toFixed() }] }), options),
);
