// The adapter for LangChain and LangGraph.
import { ToolMessage } from "@langchain/core/messages";
import type { StructuredToolInterface, ToolRunnableConfig } from "@langchain/core/tools";
import { invalid } from "../error.js";
import { describeCall } from "../guard/describe.js";
import { type Attempt, Guard, isAsyncGenerator } from "../guard/guard.js";
import type { GuardOptions } from "../guard/options.js";
import { RefusalError } from "../guard/refusal.js";
import { claimCall, type Release, releasingOnThrow } from "./langgraph-replays.js";
import {
  listedCallId,
  scratchpadOf,
  type TaskConfig,
  turnOf,
  wasInterruptedByMiddleware,
} from "./langgraph-task.js";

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

interface Config extends TaskConfig {
  interrupt?(value: ApprovalInterrupt): unknown;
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
    const attempt = {
      tool: tool.name,
      input,
      context: config,
      callId,
      batch: turnOf(config) ?? (callId === undefined ? undefined : thisTick(guard)),
      listedId: listedCallId(config),
      signal: config.signal,
      approvedInFramework: wasInterruptedByMiddleware(config),
    };
    let release: Release | undefined;
    const claim = async () => {
      release = await claimCall(config, tool.name, input);
    };
    // With approval, the gate itself counts the runs.
    const steps = guard.needsApproval ? { before: () => pause(guard, attempt, config) } : { onTurn: claim };
    let ran = false;
    try {
      return await guard.run({ ...attempt, ...steps }, async () => {
        ran = true;
        const result = await tool._call(input, runManager, config);
        return release && isAsyncGenerator(result) ? releasingOnThrow(result, release) : result;
      });
    } catch (error) {
      // After a refusal, a failure or an interrupt, the call may be resumed.
      await release?.();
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

const ticks = new WeakMap<object, object>();

/** Outside a graph nothing names the turn, so calls that arrive in one tick of the event loop count as one. */
function thisTick(guard: object): object {
  const known = ticks.get(guard);
  if (known) return known;
  const tick = {};
  ticks.set(guard, tick);
  setTimeout(() => ticks.delete(guard));
  return tick;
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
  const node = scratchpadOf(config);

  const own = Promise.all([guard.ask(attempt), pauses.get(node)]).then(([asked]) => {
    if (!asked.request) return asked.refusal;
    const { tool: name, callId, grant_id, arguments: input } = asked.request;
    const answer = interrupt({
      ...{ type: "tool_approval", tool_call_id: callId, name, grant_id },
      args: JSON.parse(
        JSON.stringify(input, (_, value) => (typeof value === "bigint" ? String(value) : value)),
      ),
      description: `Run ${describeCall(name, input)}?`,
    });
    return answer === true || Object(answer).type === "approve" ? undefined : RefusalError.declined();
  });
  pauses.set(node, own);
  const refusal = await own;
  await pauses.get(node);
  if (refusal) throw refusal;
}
