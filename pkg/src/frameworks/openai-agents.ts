// The adapter for the OpenAI Agents SDK.
import {
  type RunContext,
  type ToolExecuteArgument,
  type ToolInputParameters,
  type ToolOptions,
  type ToolOutputSchema,
  tool,
  type UnknownContext,
} from "@openai/agents";
import { invalid } from "../error.js";
import { Guard } from "../guard/guard.js";
import type { GuardOptions } from "../guard/options.js";
import { RefusalError } from "../guard/refusal.js";

interface Definition {
  type?: string;
  name?: string;
  outputSchema?: unknown;
  errorFunction?: unknown;
  needsApproval?: unknown;
  execute(
    input: unknown,
    context: RunContext,
    details?: { toolCall?: { callId: string }; signal?: AbortSignal },
  ): unknown;
}

/**
 * The SDK's `tool()`, guarded. It takes the definition, because only `execute` sees the input as the schema
 * leaves it; guardrails see the model's text, and can run twice. A refusal is the tool's output, or with an
 * `outputSchema` a `RefusalError` for `errorFunction`.
 */
export function guardedTool<
  Parameters extends ToolInputParameters = undefined,
  Context = UnknownContext,
  Output extends ToolOutputSchema | undefined = undefined,
>(
  definition: ToolOptions<Parameters, Context, Output>,
  options: GuardOptions<RunContext<NoInfer<Context>>, ToolExecuteArgument<NoInfer<Parameters>>>,
): ReturnType<typeof tool<Parameters, Context, string, Output>> {
  const guard = new Guard(options as GuardOptions<RunContext>);
  return tool(guardDefinition(definition as Definition, guard) as typeof definition);
}

function guardDefinition(definition: Definition, guard: Guard<RunContext, unknown>): Definition {
  const { type, execute, outputSchema } = definition;
  const given = definition.name || execute?.name;
  if (type === "hosted_tool") throw invalid(given, "cannot be guarded: the provider runs it");
  if (typeof execute !== "function") {
    throw invalid(given, "cannot be guarded: pass what you would pass to tool(), with its execute");
  }
  if (outputSchema && typeof definition.errorFunction !== "function") {
    throw invalid(given, "has an outputSchema, so it needs an errorFunction that fits a refusal to it");
  }
  // The SDK rewrites some characters, and approvals carry the name as it is then.
  const { name } = tool({ name: given, description: "", parameters: EMPTY, execute: () => "" });
  guard.rejectOwnApproval(name, definition.needsApproval);
  const isApproved = (context: RunContext | undefined, callId = "") =>
    context?.isToolApproved({ toolName: name, callId }) === true;

  const guarded: Definition = {
    ...definition,
    name,
    async execute(input, context, details) {
      const callId = details?.toolCall?.callId;
      const approvedInFramework = isApproved(context, callId);
      const attempt = { tool: name, input, context, callId, batch: context, approvedInFramework };
      try {
        // Boxed, because the SDK does not read a stream, and the next call must not wait for that.
        const body = async () => [await definition.execute(input, context, details)];
        return (await guard.run({ ...attempt, signal: details?.signal }, body))[0];
      } catch (error) {
        if (error instanceof RefusalError && !outputSchema) return error.message;
        throw error;
      }
    },
  };
  if (guard.needsApproval) {
    // With no request to approve, the call goes on to execute, which refuses it.
    guarded.needsApproval = async (context: RunContext, input: unknown, callId?: string) =>
      // The SDK asks again on resume. Answering at once keeps the calls of a turn together.
      isApproved(context, callId) ||
      (await guard.ask({ tool: name, input, context, callId })).request !== undefined;
  }
  return guarded;
}

const EMPTY = { type: "object" as const, properties: {}, required: [], additionalProperties: false as const };
