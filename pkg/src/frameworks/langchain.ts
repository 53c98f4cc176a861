// The adapter for LangChain and LangGraph.
import { ToolMessage } from "@langchain/core/messages";
import type { StructuredToolInterface, ToolRunnableConfig } from "@langchain/core/tools";
import { invalid } from "../error.js";
import { legible } from "../guard/approval.js";
import { type Attempt, Guard } from "../guard/guard.js";
import type { GuardOptions } from "../guard/options.js";
import { RefusalError } from "../guard/refusal.js";

/** The value of the interrupt that asks for approval, in the form of LangChain's own per-call approvals. */
export interface ApprovalInterrupt {
  type: "tool_approval";
  tool_call_id: string;
  name: string;
  /** What will execute. A checkpoint cannot hold a BigInt, so here one is a string. */
  args: unknown;
  description: string;
  grant_id: string;
}

interface Config extends ToolRunnableConfig {
  interrupt?(value: ApprovalInterrupt): unknown;
  state?: { messages?: object[] } | object[];
}

interface CallableTool {
  name: string;
  responseFormat?: string;
  _call(input: unknown, runManager: unknown, config?: Config): unknown;
}

/**
 * Guards tools for `createAgent`, a `ToolNode` or direct calls. The check sits inside the tool, after its schema
 * and below all middleware, so each retry is checked. A refusal is a `ToolMessage` with status `error`.
 */
export function guardTools<const Tools extends readonly StructuredToolInterface[]>(
  tools: Tools,
  options: GuardOptions<ToolRunnableConfig>,
): [...Tools] {
  const guard = new Guard(options);
  return tools.map((tool) => guardTool(tool as unknown as CallableTool, guard)) as unknown as [...Tools];
}

function guardTool(tool: CallableTool, guard: Guard<ToolRunnableConfig, unknown>): CallableTool {
  if (typeof tool._call !== "function") {
    const name = tool.name ?? (tool as { type?: string }).type;
    throw invalid(name, "cannot be guarded: it is not a tool that runs here, as one from tool() does");
  }
  // A copy, so that the original stays as it is and the copy keeps its class.
  const guarded: CallableTool = Object.create(
    Object.getPrototypeOf(tool),
    Object.getOwnPropertyDescriptors(tool),
  );
  guarded._call = async (input, runManager, config = {}) => {
    const callId = config.toolCall?.id;
    const messages = Array.isArray(config.state) ? config.state : config.state?.messages;
    const attempt = {
      tool: tool.name,
      input,
      context: config,
      callId,
      batch: messages?.at(-1),
      signal: config.signal,
    };
    const before = guard.needsApproval ? () => pause(guard, attempt, config) : undefined;
    let ran = false;
    try {
      return await guard.run({ ...attempt, before }, () => {
        ran = true;
        return tool._call(input, runManager, config);
      });
    } catch (error) {
      if (ran || callId === undefined || !(error instanceof RefusalError)) throw error;
      const fields = {
        status: "error",
        content: error.message,
        name: tool.name,
        tool_call_id: callId,
      } as const;
      const message = new ToolMessage({ ...fields, artifact: { regrant: error.summary } });
      return tool.responseFormat === "content_and_artifact" ? [message, undefined] : message;
    }
  };
  return guarded;
}

/** The last pause in each run of a graph node. */
const pauses = new WeakMap<object, Promise<unknown>>();

/**
 * Asks for approval and interrupts the graph. LangGraph matches answers to the interrupts of a node by their
 * order, and reruns the whole node for each. So the calls in one node interrupt in a fixed order, and none
 * goes on until all are answered.
 */
async function pause(
  guard: Guard<ToolRunnableConfig, unknown>,
  attempt: Attempt<Config, unknown>,
  config: Config,
): Promise<void> {
  const { interrupt } = config;
  if (!interrupt)
    throw invalid(attempt.tool, "needs approval, so it must run in a graph with a checkpointer");
  const node = Object(config.configurable?.__pregel_scratchpad);

  const own = Promise.all([guard.ask(attempt), pauses.get(node)]).then(([asked]) => {
    if (!asked.request) return asked.refusal;
    const { tool: name, callId, grant_id, arguments: input } = asked.request;
    const answer = interrupt({
      ...{ type: "tool_approval", tool_call_id: callId, name, grant_id },
      args: JSON.parse(
        JSON.stringify(input, (_, value) => (typeof value === "bigint" ? String(value) : value)),
      ),
      description: `Run ${name} with ${legible(input)}?`,
    });
    return answer === true || Object(answer).type === "approve" ? undefined : RefusalError.declined();
  });
  pauses.set(node, own);
  const refusal = await own;
  await pauses.get(node);
  if (refusal) throw refusal;
}
