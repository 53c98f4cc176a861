import { withCore } from "../core.js";
import { RegrantError } from "../error.js";
import { MAX_PAGE, MAX_REQUEST, type Status } from "../generated.js";
import { parseOutput } from "../json/parse.js";
import { defined, isPlain, stringify } from "../json/stringify.js";
import { expect, expectFields, isOptional, isText } from "../options.js";
import type { CheckRequest, GrantQuery, IssueRequest, Subject } from "./types.js";

/** A request for a grant with its defaults filled in and its lifetime in hours. */
export interface NormalRequest {
  recipient: string;
  scope: string;
  source: string;
  subject: Subject;
  ttl_hours: number;
  bind: Record<string, unknown>;
  pending: boolean;
  uses?: number;
  idempotency_key?: string;
}

const STATUSES: Status[] = ["active", "pending", "revoked"];

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) > 0;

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
    (core) => core.checkLabel(approver),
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

export function checkQuery(query: GrantQuery): void {
  expectFields(query, ["status", "recipient", "idempotency_key", "limit", "after"]);
  const { status = "active", limit = 1 } = query;
  expect(STATUSES.includes(status), "status", "active, pending or revoked");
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
