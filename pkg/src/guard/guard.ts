import { invalid, RegrantError } from "../error.js";
import type { CheckRecord, CheckRequest, Grant } from "../gate/types.js";
import { MAX_REFERENCE } from "../generated.js";
import { parseOutput } from "../json/parse.js";
import { stringifyInput } from "../json/stringify.js";
import { isText } from "../options.js";
import { type ApprovalRequest, keyOf, toRequest } from "./approval.js";
import {
  type ApprovalOptions,
  checkOptions,
  type GuardOptions,
  type PerCall,
  scopeSegment,
  type ToolCall,
} from "./options.js";
import { RefusalError } from "./refusal.js";
import { type TurnKey, takeTurn } from "./turns.js";

export interface Attempt<Context, Input> extends ToolCall<Context, Input> {
  /** The framework's id for the call, which stays the same when it is resumed. */
  callId?: string;
  /** What names the call in the evidence, if that is not `callId`. */
  reference?: string;
  /** Shared by the calls of one model turn. */
  batch?: TurnKey;
  /** The call's id, if the model's message is known to list it. */
  listedId?: string;
  /** The framework paused this call for an approval of its own, and now resumes it. */
  approvedInFramework?: boolean;
  signal?: AbortSignal;
  /** Runs before the check, and may throw to stop the call or to pause it. */
  before?(): Promise<void>;
  /** Runs once the calls ahead have ended, just before the check, and may throw to stop the call. */
  onTurn?(): Promise<void>;
  /** The permit of an earlier round of the same call. */
  continues?: Permit;
}

/** Proof of an ALLOW. */
export interface Permit {
  token: CheckRequest["token"];
  record: CheckRecord;
}

/** The outcome of asking for approval: a request for a person to see, or the reason not to trouble one. */
export type Asked = { request: ApprovalRequest } | { request?: undefined; refusal?: RefusalError };

/** What every adapter shares: asking for approval, and checking a call just before it runs. */
export class Guard<Context, Input> {
  constructor(private readonly options: GuardOptions<Context, Input>) {
    checkOptions(options);
  }

  get needsApproval(): boolean {
    return this.options.approval !== undefined;
  }

  /** Throws if a tool under a standing grant asks for the framework's approval. */
  rejectOwnApproval(tool: string, needsApproval: unknown): void {
    if (needsApproval && !this.needsApproval) throw replayableApproval(tool, "needsApproval");
  }

  /** Has the gate take the snapshot for a call. Asking again finds the same grant, and reads nothing. */
  async ask(attempt: Attempt<Context, Input>): Promise<Asked> {
    try {
      const { request, grant } = await this.obtain(attempt);
      if (grant.status === "pending") await this.options.approval?.onRequest?.(request, toCall(attempt));
      return grant.used > 0 ? {} : { request };
    } catch (error) {
      if (error instanceof RefusalError) return { refusal: error };
      throw error;
    }
  }

  /** Runs `body` on an ALLOW, and otherwise throws a `RefusalError`. */
  async run<T>(attempt: Attempt<Context, Input>, body: (permit: Permit) => T): Promise<Awaited<T>> {
    const turn = takeTurn(this.options.concurrent ? undefined : attempt.batch, attempt.listedId);
    let handedOn = false;
    try {
      await attempt.before?.();
      await turn.ready;
      await attempt.onTurn?.();
      attempt.signal?.throwIfAborted();
      const permit = await this.permit(attempt);
      attempt.signal?.throwIfAborted();
      turn.start();
      const result = await body(permit);
      if (!attempt.batch || !isAsyncGenerator(result)) return result;
      handedOn = true;
      return endingWith(result, turn.end) as Awaited<T>;
    } finally {
      if (!handedOn) turn.end();
    }
  }

  /** Who acts in this call. */
  recipient(attempt: Attempt<Context, Input>): Promise<string> {
    return resolve(this.options.recipient, attempt);
  }

  private async permit(attempt: Attempt<Context, Input>): Promise<Permit> {
    const { options } = this;
    const { continues } = attempt;
    if (attempt.approvedInFramework && !options.approval) {
      const error = replayableApproval(attempt.tool, "the framework's own approval");
      await options.onError?.(error, toCall(attempt));
      throw RefusalError.replayable(error);
    }
    let token = continues?.token;
    token ??= options.approval ? (await this.obtain(attempt)).token : await resolve(options.token, attempt);
    const record = await this.check(attempt, token, continues?.record.record_id);
    if (record.decision !== "ALLOW") throw RefusalError.refused(record);
    return { token, record };
  }

  private async check(
    attempt: Attempt<Context, Input>,
    token: Permit["token"],
    continues?: string,
  ): Promise<CheckRecord> {
    const { options } = this;
    const [recipient, scope] = [await this.recipient(attempt), await this.scope(attempt)];
    const input =
      !options.approval && options.arguments ? await options.arguments(toCall(attempt)) : attempt.input;
    const reference = referenceOf(attempt);
    const record = await this.atGate(attempt, () =>
      options.gate.check({ token, recipient, scope, arguments: asJson(input), continues, reference }),
    );
    await options.onDecision?.({ ...record }, toCall(attempt));
    return record;
  }

  /** The call's own grant, made pending if there is none yet, and a token for it. */
  private async obtain(
    attempt: Attempt<Context, Input>,
  ): Promise<{ token: string; grant: Grant; request: ApprovalRequest }> {
    const { gate, approval } = this.options as ApprovalOptions<Context, Input>;
    const { source, ttl = "15m" } = approval;
    const [recipient, scope] = [await this.recipient(attempt), await this.scope(attempt)];
    const [subject, thread] = [
      await resolve(approval.subject, attempt),
      await resolve(approval.thread, attempt),
    ];
    const ref = { recipient, tool: attempt.tool, callId: attempt.callId ?? "", thread };
    try {
      const { token, grant } = await this.atGate(attempt, async () => {
        const once = { bind: { "": asJson(attempt.input) }, uses: 1, idempotency_key: await keyOf(ref) };
        return gate.issue({
          recipient,
          scope,
          source,
          subject,
          ttl,
          pending: true,
          from_agent: true,
          reference: referenceOf(attempt),
          ...once,
        });
      });
      return { token, grant, request: toRequest(ref, grant) };
    } catch (error) {
      const cause = error instanceof RefusalError ? (error.cause as RegrantError) : undefined;
      if (cause?.code !== "unjustified" && cause?.code !== "conflict") throw error;
      // There is no grant for this call. Checking it without one puts the attempt in the evidence.
      throw RefusalError.refused(await this.check(attempt, null), cause);
    }
  }

  private scope(attempt: Attempt<Context, Input>): Promise<string> {
    return resolve(this.options.scope ?? `tool:${scopeSegment(attempt.tool)}`, attempt);
  }

  /** A gate's error may quote a source, so the application gets it and the model only its code. */
  private async atGate<T>(attempt: Attempt<Context, Input>, step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof RegrantError)) throw error;
      await this.options.onError?.(error, toCall(attempt));
      throw RefusalError.failed(error);
    }
  }
}

/** A framework keeps its approval in saved state, and a standing grant allows each replay of that state. */
function replayableApproval(tool: string, setting: string): RegrantError {
  const remedy = "guard it with approval: { source } in place of token, and approve with approveCall";
  return invalid(tool, `with token and ${setting}, a replayed approval runs the tool again; ${remedy}`);
}

/** A provider or a client chooses the id. One that a gate would refuse is left out, and the call goes on. */
function referenceOf({
  callId,
  reference = callId,
}: {
  callId?: string;
  reference?: string;
}): string | undefined {
  const fits =
    isText(reference) &&
    reference.isWellFormed() &&
    new TextEncoder().encode(reference).length <= MAX_REFERENCE;
  return fits ? reference : undefined;
}

function toCall<Context, Input>({
  tool,
  input,
  context,
}: ToolCall<Context, Input>): ToolCall<Context, Input> {
  return { tool, input, context };
}

async function resolve<T, Context, Input>(
  option: PerCall<T, Context, Input>,
  call: ToolCall<Context, Input>,
): Promise<T> {
  return typeof option === "function" ? (option as (given: typeof call) => T)(toCall(call)) : option;
}

/** A copy of the input without its unset members. */
function asJson(input: unknown): unknown {
  return parseOutput<unknown[]>(`[${stringifyInput(input ?? null)}]`)[0];
}

export function isAsyncGenerator(value: unknown): value is AsyncGenerator {
  return (
    typeof (value as AsyncGenerator | undefined)?.[Symbol.asyncIterator] === "function" &&
    "next" in (value as object)
  );
}

/** Whether a function is declared `async function*`. A wrapper has to know before it may call it. */
export function streams(fn: unknown): boolean {
  return Object.prototype.toString.call(fn) === "[object AsyncGeneratorFunction]";
}

async function* endingWith(stream: AsyncGenerator, end: () => void): AsyncGenerator {
  try {
    return yield* stream;
  } finally {
    end();
  }
}
