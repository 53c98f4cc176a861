// Renewing a host's grants, and asking what state they are in.
import assert from "node:assert/strict";
import { expectProblem } from "./expect.mjs";
import { pathOf } from "./grants.mjs";
import { CHECKER } from "./host.mjs";
import { grantOf } from "./logs.mjs";
import { recordsOn } from "./records.mjs";

export const RENEWABLE = { renew_for: "30d" };
export const REDEFINED = "BLOCK source_redefined";

export const asIssuer = (host, issued, body) => host.request("POST", `${pathOf(issued)}/renew`, body);

export const asHolder = (host, { call: { token, recipient } }, more) =>
  host.request("POST", "/v1/renew", { token, recipient, ...more }, CHECKER);

/** Each way to renew, by what its record has as `by`. */
export const RENEWERS = { issuer: asIssuer, holder: asHolder };

/** Asserts that a request succeeds, and gives the body of its answer. */
export async function ok(asking) {
  const { status, body, text } = await asking;
  assert.equal(status, 200, text);
  return body;
}

export function expectBarred(answer, reason) {
  expectProblem(answer, 409, "not_renewable");
  assert.equal(answer.body.reason, reason);
}

/** The grant as the host shows it now. */
export const shown = (host, issued) => ok(host.request("GET", pathOf(issued)));
export const stateOf = async (host, issued) => (await shown(host, issued)).state;

export const recordsOf = async (host, { grant }) =>
  (await recordsOn(host)).filter((record) => grantOf(record) === grant.grant_id);

/** A grant's records since its issue, each in a word or two. */
export const storyOf = async (host, issued) =>
  (await recordsOf(host, issued))
    .slice(1)
    .map(({ kind, verdict, cause }) => verdict?.reason ?? (cause ? `${kind} ${cause.reason}` : kind));
