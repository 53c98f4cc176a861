// An orchestrator hands part of its grant to each of two sub-agents. Demoting or revoking it stops both.
import { Agent, run, setTracingDisabled } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { createGate } from "regrant";
import { guardedTool } from "regrant/openai-agents";
import { z } from "zod";

setTracingDisabled(true);

const orchestrator = { role: "lead" };
const gate = createGate({ sources: { directory: { agentWritable: false, read: () => orchestrator } } });

const root = await gate.issue({
  recipient: "orchestrator",
  scope: "tool:*",
  source: "directory",
  ttl: "1h",
  delegable: true,
});

/** A model that calls each of these tools, and then stops. */
function modelThatCalls(names, input) {
  return new ScriptedModel([
    names.map((name) => functionCall(name, input, { callId: `call_${name}` })),
    [assistantMessage("Done.")],
  ]);
}

/** Delegates one tool to a sub-agent. Gives a function that makes that agent, as a tool for the orchestrator. */
async function hire(recipient, name) {
  const { token } = await gate.delegate(root.token, { recipient, scope: `tool:${name}`, ttl: "10m" });
  const definition = { name, description: name, parameters: z.object({}), execute: () => `${name} done` };
  const tools = [guardedTool(definition, { gate, recipient, token, recheck: "30s" })];
  return () =>
    new Agent({ name: recipient, model: modelThatCalls([name], {}), tools }).asTool({
      toolName: recipient,
      toolDescription: `Can ${name}`,
      customOutputExtractor: ({ newItems }) => outputsIn(newItems).join(),
    });
}

function outputsIn(items) {
  return items.filter(({ type }) => type === "tool_call_output_item").map(({ output }) => output);
}

const team = [await hire("researcher", "search"), await hire("writer", "draft")];

async function work(label) {
  const model = modelThatCalls(["researcher", "writer"], { input: "Do your part." });
  const agent = new Agent({ name: "orchestrator", model, tools: team.map((make) => make()) });
  const { newItems } = await run(agent, "Write a report.");
  for (const output of outputsIn(newItems)) console.log(label, output);
}

await work("delegated:");

orchestrator.role = "viewer";
await work("demoted:  ");

await gate.revoke(root.grant.grant_id);
await work("revoked:  ");
