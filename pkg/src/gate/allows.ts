import type { CheckRecord } from "./types.js";

/** Whether a call may go ahead: on an ALLOW, or on a refusal that the gate only observes. Never on a BLOCK. */
export function allows({ decision, enforced }: Pick<CheckRecord, "decision" | "enforced">): boolean {
  if (decision === "ALLOW") return true;
  return enforced === false && (decision === "REFUSED_STALE" || decision === "REFUSED_UNREACHABLE");
}
