// The checks of a request that need no core. The host makes the same ones.
import { RegrantError } from "../error.js";
import { defined, isPlain, stringify } from "../json/stringify.js";
import { expect, expectFields, isOptional, isText } from "../options.js";
import type { CheckRequest, GrantQuery, IssueRequest } from "./types.js";

const MAX_REQUEST = 1 << 20;
const MAX_PAGE = 1000;

const ISSUE =
  "recipient scope source ttl ttl_hours subject bind uses pending idempotency_key from_agent".split(" ");

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) > 0;

export function checkIssue(request: IssueRequest): void {
  expectFields(request, ISSUE);
  const { source, subject, uses, pending, idempotency_key: key } = request;
  const names = isPlain(subject) ? Object.values(subject) : [subject ?? "the recipient"];
  expect(isText(source), "source", "the name of a source");
  expect(names.length > 0 && names.every(isText), "subject", "a name, or an object of names");
  expect(isCount(uses ?? 1), "uses", "a whole number above 0");
  expect(isOptional(pending, "boolean"), "pending", "true or false");
  expect(isOptional(request.from_agent, "boolean"), "from_agent", "true or false");
  expect(isOptional(key, "string") && key !== "", "idempotency_key", "text");
}

export function checkCheck(request: CheckRequest): void {
  expectFields(request, ["token", "recipient", "scope", "arguments", "continues"]);
  expect(isOptional(request.token, "string"), "token", "the token that issue returned");
  const continues = request.continues ?? "r-";
  expect(isText(continues) && continues.startsWith("r-"), "continues", "the record_id of an ALLOW");
}

export function checkQuery(query: GrantQuery): void {
  expectFields(query, ["status", "recipient", "idempotency_key", "limit", "after"]);
  const { status = "active", limit = 1 } = query;
  expect(["active", "pending", "revoked"].includes(status), "status", "active, pending or revoked");
  expect(isCount(limit) && limit <= MAX_PAGE, "limit", `a whole number from 1 to ${MAX_PAGE}`);
}

/** Dots alone would be resolved as a path. */
export function checkGrantId(grantId: string): string {
  expect(isText(grantId) && grantId.isWellFormed() && !/^\.\.?$/.test(grantId), "grant_id", "a grant's id");
  return grantId;
}

/** What a request asks for, without who asks. */
export function withoutOrigin(request: IssueRequest): IssueRequest {
  return isPlain(request) ? defined({ ...request, from_agent: undefined }) : request;
}

/** A request as JSON text, within the limit on its size. */
export function requestText(request: unknown): string {
  const text = stringify(defined(request));
  const mayBeOver = text.length * 3 > MAX_REQUEST;
  if (mayBeOver && new TextEncoder().encode(text).length > MAX_REQUEST) {
    throw new RegrantError("too_large", "the request is over the limit of 1 MiB");
  }
  return text;
}
