import { withCore } from "../core.js";
import { random } from "../crypto.js";
import { RegrantError } from "../error.js";
import { expect, expectFields, isOptional } from "../options.js";
import type { DecisionRecord } from "../types.js";
import type { Context, DecisionEvent } from "./context.js";
import { digestSync } from "./digest.js";
import { type Entry, type Row, toGrant } from "./ledger.js";
import { checkCheck, checkGrantId, requestText } from "./requests.js";
import type { CheckRecord, CheckRequest, Grant } from "./types.js";
import { decide, type Facts, screen } from "./verdicts.js";

interface Question {
  grantId: string | undefined;
  call?: string;
  continuation?(row: Row): Promise<Facts["continuation"]>;
  /** Stores what an ALLOW changes. False if the grant has changed meanwhile. */
  commit(entry: Entry): Promise<boolean>;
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
  const { token, recipient, scope, continues } = request;
  const call = requestText({ recipient, scope, arguments: request.arguments });

  // An ALLOW's id carries a seal over its call, so nothing has to be stored unless it is continued.
  const sealed = (nonce: string, row: Row) => {
    const canonical = withCore((core) => core.canonical(call), String);
    return `${nonce}.${digestSync(row.secret, nonce, token ?? "", canonical).slice(0, 22)}`;
  };
  const isOpen = async (id: string, row: Row) =>
    id === sealed(id.split(".", 1).join(), row) && !(await ledger.wasContinued(id));

  const outcome = await settle(context, {
    grantId: token ? await ledger.grantIdOf(token) : undefined,
    call,
    async continuation(row) {
      if (typeof continues === "string") return (await isOpen(continues, row)) ? "open" : "closed";
    },
    commit: (entry) =>
      typeof continues === "string"
        ? ledger.markContinued(continues, entry.row)
        : ledger.save({ ...entry.row, used: entry.row.used + 1 }, entry),
  });
  const allowed = outcome.record.decision === "ALLOW" ? outcome.row : undefined;
  const id = allowed ? sealed(recordId(), allowed) : recordId();
  return report(context, outcome, id, { kind: "check", recipient, scope });
}

export async function approve(
  context: Context,
  grantId: string,
  options: { approver?: string },
): Promise<Grant> {
  expectFields(options, ["approver"]);
  const { approver = null } = options;
  expect(isOptional(approver, "string"), "approver", "text");
  const { row } = await existing(context, grantId);
  if (row.status === "active") return toGrant(row);

  const outcome = await settle(context, { grantId, commit: async () => true });
  // Reported first: if onDecision fails, the grant must stay pending.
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
  const grant = await change(context, grantId, (row) =>
    row.status === "pending" ? { ...row, status: "active", approver } : row,
  );
  // Revoked meanwhile: a second round gives that its record and its error.
  return grant.status === "active" ? grant : approve(context, grantId, options);
}

export async function existing({ ledger }: Context, grantId: string): Promise<Entry> {
  const entry = await ledger.grant(checkGrantId(grantId));
  if (!entry) throw new RegrantError("not_found", "no such grant");
  return entry;
}

export async function change(context: Context, grantId: string, edit: (row: Row) => Row): Promise<Grant> {
  for (;;) {
    const entry = await existing(context, grantId);
    const row = edit(entry.row);
    if (await context.ledger.save(row, entry)) return toGrant(row);
  }
}

/** Screens, reads the source, and decides on the grant as it is after the read. */
async function settle({ ledger, readers, clock }: Context, question: Question): Promise<Outcome> {
  const gather = async (earlier?: Entry): Promise<Facts & { entry?: Entry }> => {
    const entry = question.grantId === undefined ? undefined : await ledger.grant(question.grantId, earlier);
    const row = entry?.row;
    const continuation = row && (await question.continuation?.(row));
    const redefined = row !== undefined && readers.get(row.source)?.fingerprint !== row.policy;
    return { entry, row, redefined, call: question.call, continuation, now: clock() };
  };

  const before = await gather();
  const block = screen(before);
  if (block) return { record: block, row: before.row };
  const reader = before.row && readers.get(before.row.source);
  if (!before.row || !reader)
    throw new RegrantError("gate_failure", "the core cleared a call with no source");

  const counterKey = reader.counterKey(before.row.subject);
  const versionFloor = counterKey ? await ledger.counter(counterKey) : undefined;
  const reading = await reader.read(before.row.subject);
  return ledger.inTurn(question.grantId, async () => {
    for (;;) {
      const after = await gather(before.entry);
      const { record, counter } = decide({ ...after, versionFloor }, reading);
      if (counterKey && counter !== undefined) await ledger.raiseCounter(counterKey, counter);
      if (record.decision !== "ALLOW" || (after.entry && (await question.commit(after.entry)))) {
        return {
          record,
          row: after.row,
          didRead: true,
          cause: "cause" in reading ? reading.cause : undefined,
        };
      }
    }
  });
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
