// Acts on a host's grants, and assertions about what becomes of them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { ALLOW } from "./expect.mjs";
import { CHECKER, verdict } from "./host.mjs";
import { checkOn } from "./load.mjs";

export const REVOKED = "BLOCK revoked";
export const EXPIRED = "BLOCK expired";
export const NO_GRANT = "BLOCK no_grant";

export const pathOf = ({ grant }) => `/v1/grants/${grant.grant_id}`;
export const issue = (host, fields) => host.issue({ source: "registry", ...fields });
export const health = async (host) => (await host.request("GET", "/healthz", undefined, null)).status;

export async function revoke(host, issued) {
  const { body, text } = await host.request("DELETE", pathOf(issued));
  assert.equal(body.status, "revoked", text);
}

/** Checks a grant on any host, asserts the verdict, and gives the answer. */
export async function expectOn(host, { call }, wanted) {
  const answer = await checkOn(host, call);
  assert.equal(verdict(answer), wanted, JSON.stringify(answer));
  return answer;
}

/** A new grant is allowed. */
export const assertWorks = async (host) => expectOn(host, await issue(host), ALLOW);

export async function assertUnavailable(host, call) {
  const { status, body, headers } = await host.request("POST", "/v1/check", call, CHECKER);
  assert.deepEqual([status, body.code, body.decision], [503, "store_unavailable", undefined]);
  assert.deepEqual([headers.get("regrant-decision"), headers.get("retry-after")], [null, "1"]);
}

/** Asks until `holds` does. */
export async function eventually(what, holds, seconds = 60) {
  const deadline = performance.now() + seconds * 1000;
  while (!(await holds())) {
    assert.ok(performance.now() < deadline, `gave up waiting for ${what}`);
    await sleep(200);
  }
}
