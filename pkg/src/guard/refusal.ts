import type { ErrorCode, RegrantError } from "../error.js";
import type { CheckRecord } from "../gate/types.js";
import { ADVICE, type Advice, type BlockReason } from "../generated.js";

const NEXT_STEPS: Record<Advice, string> = {
  retry: "The same call may be retried later.",
  ask_again: "Retrying will not help: ask the user for a new approval or grant.",
  renew: "Its grant needs renewing; the same call may then be retried.",
  stop: "Do not retry it; tell the user.",
};

const ONCE_APPROVED = "The same call may be retried once it is approved.";

const BLOCKS: Partial<Record<BlockReason, string>> = {
  no_grant: "no grant covers it",
  expired: "its grant has expired",
  not_yet_valid: "its grant is not valid yet",
  pending: "it has not been approved",
  revoked: "it was rejected, or its grant was revoked",
  used_up: "its grant has already been used",
  wrong_arguments: "its grant is for other arguments",
};

const PASSING: ErrorCode[] = ["unreachable", "host_unreachable", "overloaded", "store_unavailable"];

/** A guarded call did not run. The message is for the model, and holds no value from a source. */
export class RefusalError extends Error {
  override readonly name = "RefusalError";
  /** The gate's record. There is none if the gate was not asked, or if it failed, which `cause` tells. */
  declare readonly record?: CheckRecord;

  private constructor(
    why: string,
    readonly advice: Advice,
    record?: CheckRecord,
    cause?: RegrantError,
  ) {
    const next = record?.reason === "pending" ? ONCE_APPROVED : NEXT_STEPS[advice];
    super(`The tool did not run: ${why}. ${next}`, cause && { cause });
    // Not enumerable, so that a framework that serialises the error does not pass source values on.
    Object.defineProperty(this, "record", { value: record });
  }

  /** `cause` is why no grant was issued. */
  static refused(record: CheckRecord, cause?: RegrantError): RefusalError {
    const [why, advice] = explain(record, cause);
    return new RefusalError(`${why} (${record.decision} ${record.reason})`, advice, record, cause);
  }

  static failed(cause: RegrantError): RefusalError {
    const advice = PASSING.includes(cause.code) ? "retry" : "stop";
    return new RefusalError(`its permission could not be checked (${cause.code})`, advice, undefined, cause);
  }

  static declined(): RefusalError {
    return new RefusalError("the user declined it", "stop");
  }

  /** `cause` tells the application what to change. */
  static replayable(cause: RegrantError): RefusalError {
    const why = "its approval could be replayed, so the application must guard it with approval, not token";
    return new RefusalError(why, "stop", undefined, cause);
  }

  static replayed(): RefusalError {
    return new RefusalError("this call has already run once", "stop");
  }

  /** What a client may be told, for programs. */
  get summary(): { advice: Advice } & Partial<Pick<CheckRecord, "decision" | "reason" | "record_id">> {
    if (!this.record) return { advice: this.advice };
    const { decision, reason, record_id } = this.record;
    return { advice: this.advice, decision, reason, record_id };
  }
}

function explain({ decision, reason }: CheckRecord, cause?: RegrantError): [string, Advice] {
  if (cause?.code === "unjustified") return ["the user is not entitled to it", "stop"];
  if (cause?.code === "conflict") return ["it is not the call that approval was asked for", "ask_again"];
  // A newer host may give a reason that is not listed.
  const advice = ADVICE[reason as keyof typeof ADVICE] ?? "ask_again";
  if (decision === "REFUSED_STALE") return ["the facts behind its grant have changed", advice];
  if (decision === "REFUSED_UNREACHABLE") return ["the facts behind its grant cannot be read now", advice];
  return [BLOCKS[reason as BlockReason] ?? "its grant does not cover it", advice];
}
