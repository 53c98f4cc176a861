// Verdicts, and assertions about what a host answers.
import assert from "node:assert/strict";
import { verdict } from "./host.mjs";
import { recordsOn } from "./records.mjs";

export const ALLOW = "ALLOW source_unchanged";
export const CHANGED = "REFUSED_STALE source_changed";
export const GONE = "REFUSED_STALE subject_gone";
export const unreachable = (reason) => `REFUSED_UNREACHABLE ${reason}`;

/** Checks a grant, asserts the verdict and perhaps its detail, and gives the record. */
export async function expect(grant, wanted, detail) {
  const record = await grant.check();
  assert.equal(verdict(record), wanted, JSON.stringify(record));
  if (detail) assert.match(record.detail, detail);
  return record;
}

/** Asks for a grant that must be refused with `status`, and gives the problem. */
export async function expectNoGrant(host, fields, status, detail) {
  const wanted = { recipient: "agent:a", scope: "read:logs", ttl: "1h", ...fields };
  const { body, text } = await host.request("POST", "/v1/grants", wanted);
  assert.equal(body.status, status, text);
  assert.match(body.detail, detail);
  return body;
}

/** The record that the log holds for an answer. */
export const evidence = async (host, { record_id }) =>
  (await recordsOn(host)).find(({ seq }) => `r-${seq}` === record_id);

/** Asserts that a command exited with `code`, printed no result, and gave an error that matches. */
export function expectFailure(exit, code, message) {
  assert.deepEqual([exit.code, exit.stdout], [code, ""], exit.stderr);
  assert.match(exit.stderr, message);
}

/** Asserts that an answer is a problem document with this status and code. */
export function expectProblem(answer, status, code, detail = /./) {
  assert.deepEqual(
    [answer.status, answer.body.status, answer.body.code],
    [status, status, code],
    answer.text,
  );
  assert.equal(answer.headers.get("content-type"), "application/problem+json");
  assert.match(answer.body.detail, detail);
}
