import { withCore } from "../core.js";
import { random } from "../crypto.js";
import { RegrantError } from "../error.js";
import type { Decision, Write } from "../generated.js";
import { expectFields } from "../options.js";
import type { DecisionRecord } from "../types.js";
import type { Context, DecisionEvent } from "./context.js";
import { digestSync } from "./digest.js";
import { type Entry, type Row, toGrant } from "./ledger.js";
import { checkApprover, checkCheck, checkGrantId, requestText } from "./requests.js";
import type { CheckRecord, CheckRequest, Grant } from "./types.js";
import { decide, type Facts, screen } from "./verdicts.js";

interface Question {
  grantId: string | undefined;
  call?: string;
  continuation?(row: Row): Promise<Facts["continuation"]>;
  /** Does what the store must for a decision to count. False if the grant has changed meanwhile. */
  commit(entry: Entry, decision: Decision): Promise<boolean>;
}

interface Outcome {
  record: DecisionRecord;
  row?: Row;
  didRead?: true;
  cause?: unknown;
}

export async function check(context: Context, request: CheckRequest): Promise<CheckRecord> {
  checkCheck(request);
  const { ledger } = context;
  const { token, recipient, scope, continues, reference } = request;
  const call = requestText({ recipient, scope, arguments: request.arguments });

  // An ALLOW's id carries a seal over its call, so nothing has to be stored unless it is continued.
  const sealed = (nonce: string, row: Row) => {
    const canonical = withCore((core) => core.canonical(call), String);
    return `${nonce}.${digestSync(row.secret, nonce, token ?? "", canonical).slice(0, 22)}`;
  };
  const isOpen = async (id: string, row: Row) =>
    id === sealed(id.split(".", 1).join(), row) && !(await ledger.wasContinued(id));

  const isActive = async (entry: Entry) => (await ledger.grant(entry.row.id, entry))?.row.status === "active";
  const writes: Record<Write, (entry: Entry) => Promise<boolean>> = {
    require_active: isActive,
    spend: (entry) => ledger.save({ ...entry.row, used: entry.row.used + 1 }, entry),
    // The mark is another entry, so writing it does not show that the grant is still unrevoked.
    continue: async (entry) => (await ledger.markContinued(String(continues), entry.row)) && isActive(entry),
  };

  const outcome = await settle(context, {
    grantId: token ? await ledger.grantIdOf(token) : undefined,
    call,
    async continuation(row) {
      if (typeof continues === "string") return (await isOpen(continues, row)) ? "open" : "closed";
    },
    async commit(entry, decision) {
      const write = withCore((core) =>
        core.writeNeeded(decision, decision === "ALLOW", typeof continues === "string", entry.row.uses !== null),
      ) as Write | undefined;
      return write === undefined || writes[write](entry);
    },
  });
  const allowed = outcome.record.decision === "ALLOW" ? outcome.row : undefined;
  const id = allowed ? sealed(recordId(), allowed) : recordId();
  const named = typeof reference === "string" && { reference };
  return report(context, outcome, id, { kind: "check", recipient, scope, ...named });
}

export async function approve(
  context: Context,
  grantId: string,
  options: { approver?: string },
): Promise<Grant> {
  expectFields(options, ["approver"]);
  const { approver = null } = options;
  checkApprover(approver);
  const { store, ledger, times, clock } = context;
  await times.note(clock());
  const { row } = await existing(context, grantId);
  if (row.status === "active") return toGrant(row);

  // Reported first: if onDecision fails, the grant must stay pending.
  await reportApproval(context, await settle(context, { grantId, commit: async () => true }));
  return store.retry(async () => {
    // It may have been revoked, or have expired, while that was reported.
    const facts = await gather(context, { grantId });
    const block = screen(facts);
    if (block) await reportApproval(context, { record: block, row: facts.row });
    if (!facts.entry) return false;
    if (facts.entry.row.status === "active") return toGrant(facts.entry.row);
    const approved: Row = { ...facts.entry.row, status: "active", approver };
    return (await ledger.save(approved, facts.entry)) && toGrant(approved);
  });
}

/** Reports the record of an approval, and throws unless it is an ALLOW. */
async function reportApproval(context: Context, outcome: Outcome): Promise<void> {
  const record = await report(context, outcome, recordId(), { kind: "approval" });
  if (record.decision === "REFUSED_UNREACHABLE") {
    const reason = record.reason as RegrantError["reason"];
    throw new RegrantError("unreachable", "the source is unreachable; the grant stays pending", {
      reason,
      record,
    });
  }
  if (record.decision !== "ALLOW") {
    throw new RegrantError("not_approvable", `the grant cannot be approved: ${record.reason}`, { record });
  }
}

export async function existing({ ledger }: Context, grantId: string): Promise<Entry> {
  const entry = await ledger.grant(checkGrantId(grantId));
  if (!entry) throw new RegrantError("not_found", "no such grant");
  return entry;
}

export function revoke(context: Context, grantId: string): Promise<Grant> {
  return context.store.retry(async () => {
    const entry = await existing(context, grantId);
    const revoked: Row = { ...entry.row, status: "revoked" };
    return (
      (entry.row.status === "revoked" || (await context.ledger.save(revoked, entry))) && toGrant(revoked)
    );
  });
}

/** Everything that a verdict needs but the source, as it is now. */
async function gather(
  { ledger, readers, times, clock }: Context,
  question: Omit<Question, "commit">,
  earlier?: Entry,
): Promise<Facts & { entry?: Entry }> {
  const entry = question.grantId === undefined ? undefined : await ledger.grant(question.grantId, earlier);
  const row = entry?.row;
  const continuation = row && (await question.continuation?.(row));
  const redefined = row !== undefined && !readers.get(row.source)?.hasPolicy(row.policy);
  const now = clock();
  return {
    entry,
    row,
    redefined,
    call: question.call,
    continuation,
    now,
    latest: await times.note(now, row),
  };
}

/** Screens, reads the source, and decides on the grant as it is after the read. */
async function settle(context: Context, question: Question): Promise<Outcome> {
  const { store, ledger, readers } = context;
  const before = await gather(context, question);
  const block = screen(before);
  if (block) return { record: block, row: before.row };
  const reader = before.row && readers.get(before.row.source);
  if (!before.row || !reader)
    throw new RegrantError("gate_failure", "the core cleared a call with no source");

  const counterKey = reader.counterKey(before.row.subject);
  const versionFloor = counterKey ? await ledger.counter(counterKey) : undefined;
  const reading = await reader.read(before.row.subject);
  const cause = "cause" in reading ? reading.cause : undefined;
  const attempt = async (): Promise<Outcome | false> => {
    const after = await gather(context, question, before.entry);
    const { record, counter } = decide({ ...after, versionFloor }, reading);
    if (counterKey && counter !== undefined) await ledger.raiseCounter(counterKey, counter);
    if (after.entry && !(await question.commit(after.entry, record.decision))) return false;
    return { record, row: after.row, didRead: true, cause };
  };
  return store.inTurn(before.row.id, () => store.retry(attempt));
}

function recordId(): string {
  return `r-${random(12)}`;
}

async function report(
  context: Context,
  outcome: Outcome,
  id: string,
  event: DecisionEvent,
): Promise<CheckRecord> {
  const { row, cause, didRead } = outcome;
  const record: CheckRecord = { ...outcome.record, record_id: id };
  if (didRead) record.boundary = { finding: "declared" };
  try {
    // A copy, so that a logger that edits its record cannot change the answer.
    await context.onDecision?.(
      { ...record },
      { ...event, source: row?.source, subject: row?.subject, cause },
    );
  } catch (cause) {
    throw new RegrantError("gate_failure", "onDecision failed, so no answer is given", { cause });
  }
  return record;
}
