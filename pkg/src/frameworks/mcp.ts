// The adapter for servers on the MCP SDK, versions 1 and 2. It imports neither.
import { digest, random } from "../crypto.js";
import type { ApprovalRequest } from "../guard/approval.js";
import type { Attempt, Basis } from "../guard/attempt.js";
import { describeCall } from "../guard/describe.js";
import { Guard } from "../guard/guard.js";
import type { GuardOptions } from "../guard/options.js";
import { RefusalError } from "../guard/refusal.js";
import { stringifyInput } from "../json/stringify.js";
import { expect, isOptional, isText } from "../options.js";
import { Recent } from "../recent.js";
import {
  approvalAnswer,
  contextWith,
  elicit,
  type McpContext,
  resumeRound,
  suspendRound,
} from "./mcp-rounds.js";

type Last<Args extends unknown[]> = Args extends [...unknown[], infer Context] ? Context : unknown;
type First<Args extends unknown[]> = Args extends [infer Input, unknown] ? Input : unknown;

export type McpGuardOptions<Context = unknown, Input = unknown> = GuardOptions<Context, Input> & {
  /** Your page on which a person approves the request. The client is asked to open it. */
  approvalUrl?(request: ApprovalRequest): string;
};

/** The open request of each call, so that a plain retry finds its approval. MCP has no id that lasts. */
const open = new Recent<string>();

/**
 * Guards the handler of a tool. A refusal is a result with `isError`, a text for the model, and
 * `_meta["regrant/refusal"]` for programs.
 */
export function guardTool<Args extends unknown[], Result>(
  name: string,
  handler: (...args: Args) => Result | Promise<Result>,
  options: McpGuardOptions<Last<NoInfer<Args>>, First<NoInfer<Args>>>,
): (...args: Args) => Promise<Result> {
  expect(isText(name), "name", "the tool's name");
  expect(typeof handler === "function", "handler", "a function");
  const { approvalUrl, ...rest } = options;
  expect(isOptional(approvalUrl, "function"), "approvalUrl", "a function");
  const guard = new Guard(rest as GuardOptions<McpContext>);
  // Not the guard itself: a stateless server builds its tools again for each request.
  const owner = JSON.stringify([name, guard.hasApproval, guard.hasBoth]);

  return async (...args) => {
    // The SDK passes no input to a tool without a schema.
    const [input, outer] = (args.length > 1 ? args : [{}, args[0]]) as [unknown, McpContext];
    const { context, continues } = resumeRound(outer, owner);
    const attempt = {
      tool: name,
      input,
      context,
      continues,
      reference: String(context.mcpReq?.id ?? context.requestId ?? ""),
      signal: context.mcpReq?.signal ?? context.signal,
    };
    const run = (basis?: Basis, callId?: string) =>
      guard.run({ ...attempt, basis, callId }, async (running) => {
        const given = [...args.slice(0, -1), contextWith(context, running.signal)] as Args;
        return suspendRound(await handler(...given), owner, running);
      });
    try {
      const approved = guard.hasApproval && !continues;
      return (await (approved ? withApproval(guard, attempt, run, approvalUrl) : run())) as Result;
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      // No structuredContent: version 1 clients would hold it to the tool's output schema, and throw.
      const content = [{ type: "text", text: error.message }];
      return { isError: true, content, _meta: { "regrant/refusal": error.summary } } as Result;
    }
  };
}

async function withApproval(
  guard: Guard<McpContext, unknown>,
  attempt: Attempt<McpContext, unknown>,
  run: (basis: Basis, callId?: string) => Promise<unknown>,
  approvalUrl: McpGuardOptions["approvalUrl"],
): Promise<unknown> {
  const { tool, input, context } = attempt;
  const key = await digest(await guard.recipient(attempt), tool, stringifyInput(input));
  let answer = approvalAnswer(context);
  const remembered = answer ? undefined : open.get(key);
  if (!answer && !remembered && (await guard.basisOf(attempt)) === "standing") return run("standing");
  const callId = answer?.callId ?? remembered ?? random(16);
  const forget = () => open.get(key) === callId && open.delete(key);
  try {
    if (!answer) {
      const asked = await guard.ask({ ...attempt, basis: "approval", callId });
      if (asked.refusal) throw asked.refusal;
      if (asked.request?.status === "pending") {
        open.set(key, callId);
        const outcome = await elicit(context, callId, question(asked.request), approvalUrl?.(asked.request));
        if ("result" in outcome) return outcome.result;
        answer = outcome;
      }
    }
    if (answer?.accepted === false) throw RefusalError.declined();
    const result = await run("approval", callId);
    forget();
    return result;
  } catch (error) {
    if (!(error instanceof RefusalError)) throw error;
    if (error.stopped) {
      forget();
      throw error;
    }
    if (error.advice === "retry" || error.record?.reason === "pending") {
      open.set(key, callId);
      throw error;
    }
    forget();
    // The remembered request was spent, perhaps in another process, or has lapsed. So this call is a new one.
    if (remembered && !answer && error.advice === "ask_again")
      return withApproval(guard, attempt, run, approvalUrl);
    throw error;
  }
}

function question({ tool, arguments: input, grant_id }: ApprovalRequest): string {
  return `Running ${describeCall(tool, input)} needs approval (grant ${grant_id}). Continue once it is approved.`;
}
