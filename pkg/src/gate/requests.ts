import { withCore } from "../core.js";
import { RegrantError } from "../error.js";
import { MAX_PAGE, MAX_REQUEST, type State } from "../generated.js";
import { parseOutput } from "../json/parse.js";
import { defined, isPlain, stringify } from "../json/stringify.js";
import { expect, expectFields, isOptional, isText } from "../options.js";
import type {
  ApproveOptions,
  CheckRequest,
  DelegateRequest,
  GrantQuery,
  HolderRequest,
  IssueRequest,
  RevokeRequest,
  Subject,
} from "./types.js";

/** A request for a grant with its defaults filled in and its lifetime in hours. */
export interface NormalRequest {
  recipient: string;
  scope: string;
  source: string;
  subject: Subject;
  ttl_hours: number;
  bind: Record<string, unknown>;
  limits?: unknown[];
  /** In hours, such as `"720h"`. */
  renew_for?: string;
  pending: boolean;
  uses?: number;
  delegable?: true;
  may_approve?: true;
  idempotency_key?: string;
}

const STATES: State[] = ["active", "stale", "redefined", "pending", "expired", "used_up", "revoked"];

/** The core knows more, and a restriction that this gate would not keep must be refused. */
const ISSUE_FIELDS = [
  ...["recipient", "scope", "source", "subject", "ttl", "ttl_hours", "bind", "limits", "renew_for", "uses"],
  ...["pending", "delegable", "may_approve", "idempotency_key"],
];

const DELEGATE_FIELDS = [
  ...["recipient", "scope", "ttl", "ttl_hours", "bind", "limits", "uses", "delegable", "idempotency_key"],
  "reference",
];

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) > 0;

export function checkIssue(spelt: string): void {
  expectFields(JSON.parse(spelt), ISSUE_FIELDS);
}

/** With no token, a host would take it for a request to issue. */
export function checkDelegate(token: string, request: DelegateRequest): void {
  expect(typeof token === "string", "token", "the token of a delegable grant");
  expectFields(request, DELEGATE_FIELDS);
  expect(isPlain(request), "", "a plain object");
}

export function checkApprove(options: ApproveOptions): ApproveOptions {
  expectFields(options, ["approver", "token"]);
  const { approver = null, token } = options;
  // Not unset, which a lookup that failed might give: the approval would then need no approver's grant.
  expect(
    !("token" in options) || typeof token === "string",
    "token",
    "the token of a grant that may approve",
  );
  expect(token === undefined || approver === null, "approver", "either approver or token");
  return options;
}

export function checkRevoke(request: RevokeRequest): RevokeRequest {
  expectFields(request, ["recipient", "subject", "dry_run"]);
  const { recipient, subject, dry_run = false } = request;
  expect((recipient === undefined) !== (subject === undefined), "", "recipient or subject, and not both");
  expect(isText(recipient ?? subject), recipient === undefined ? "subject" : "recipient", "one name");
  expect(typeof dry_run === "boolean", "dry_run", "true or false");
  return request;
}

/** Has the core check a request. Two that ask for the same grant come back equal by value. */
export function normalise(spelt: string): { request: NormalRequest; text: string } {
  const text = withCore((core) => core.normaliseRequest(spelt), String);
  const request = parseOutput<NormalRequest>(text);
  // The core leaves what a subject may be to the source.
  const names = typeof request.subject === "string" ? [request.subject] : Object.values(request.subject);
  expect(names.length > 0 && names.every(isText), "subject", "a name, or an object of names");
  // The core counts further than a stored number can.
  expect(isCount(request.uses ?? 1), "uses", "a whole number below 2^53");
  return { request, text };
}

export function checkApprover(approver: unknown): asserts approver is string | null {
  if (approver === null) return;
  expect(typeof approver === "string", "approver", "text");
  withCore(
    (core) => core.checkApprover(approver),
    () => "approver",
  );
}

export function checkReference(reference: unknown): void {
  if (reference === undefined || reference === null) return;
  expect(typeof reference === "string" && reference.isWellFormed(), "reference", "text");
  withCore((core) => core.checkReference(reference), String);
}

export function checkCheck(request: CheckRequest): void {
  expectFields(request, ["token", "recipient", "scope", "arguments", "continues", "reference"]);
  expect(isOptional(request.token, "string"), "token", "the token that issue returned");
  const continues = request.continues ?? "r-";
  expect(isText(continues) && continues.startsWith("r-"), "continues", "the record_id of an ALLOW");
  checkReference(request.reference);
}

export function checkRenewal(options: { record_id?: string }): typeof options {
  expectFields(options, ["record_id"]);
  const id = options.record_id;
  // Not null, which a lookup that failed might give: the renewal would then accept anything.
  expect(id === undefined || (isText(id) && id.startsWith("r-")), "record_id", "the record_id of a refusal");
  return options;
}

export function checkHolder(request: HolderRequest): HolderRequest {
  expectFields(request, ["token", "recipient", "reference"]);
  expect(typeof request.token === "string", "token", "the token that issue returned");
  expect(typeof request.recipient === "string", "recipient", "text");
  return request;
}

export function checkQuery(query: GrantQuery): void {
  expectFields(query, [
    "state",
    "status",
    "recipient",
    "subject",
    "source",
    "idempotency_key",
    "limit",
    "after",
  ]);
  const { state, status, limit = 1 } = query;
  expect(state === undefined || status === undefined, "status", "either state or status");
  for (const [field, value = "active"] of Object.entries({ state, status }))
    expect(STATES.includes(value), field, `one of ${STATES.join(", ")}`);
  expect(query.subject === undefined || typeof query.subject === "string", "subject", "one name");
  expect(isCount(limit) && limit <= MAX_PAGE, "limit", `a whole number from 1 to ${MAX_PAGE}`);
}

/** Dots alone would be resolved as a path. */
export function checkGrantId(grantId: string): string {
  expect(isText(grantId) && grantId.isWellFormed() && !/^\.\.?$/.test(grantId), "grant_id", "a grant's id");
  return grantId;
}

/** A request without some of its fields. What is no object is left for the gate to refuse. */
export function without(request: IssueRequest, ...fields: (keyof IssueRequest)[]): unknown {
  const unset = Object.fromEntries(fields.map((field) => [field, undefined]));
  return isPlain(request) ? defined({ ...request, ...unset }) : request;
}

/** A request as JSON text, within the limit on its size. */
export function requestText(request: unknown): string {
  const text = stringify(defined(request));
  const mayBeOver = text.length * 3 > MAX_REQUEST;
  if (mayBeOver && new TextEncoder().encode(text).length > MAX_REQUEST) {
    throw new RegrantError("too_large", `the request is over the limit of ${MAX_REQUEST >> 20} MiB`);
  }
  return text;
}
