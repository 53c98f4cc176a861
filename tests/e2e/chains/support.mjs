// A host on a directory, and ways to make grants that rest on grants.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AUDITOR_TABLE } from "../support/auditor.mjs";
import { fakeClock } from "../support/clock.mjs";
import { IN_SUPPORT, startDirectory } from "../support/directory.mjs";
import { pathOf } from "../support/grants.mjs";
import { CHECKER, verdict } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { ok } from "../support/renewals.mjs";
import { eachStore, sqliteStore } from "../support/stores.mjs";

export const USED_UP = "BLOCK used_up";
export const WRONG_SCOPE = "BLOCK wrong_scope";
export const WRONG_ARGUMENTS = "BLOCK wrong_arguments";

export const SOURCES = {
  staff: IN_SUPPORT,
  managers: IN_SUPPORT,
  observed: { ...IN_SUPPORT, mode: "observe" },
};

let names = 0;

/** A recipient that holds no grant yet. */
export const newName = (kind = "agent") => `${kind}:${names++}`;

/** Ways to make grants on a host. Each grant has its `id`, and one with a source of its own has `set`. */
export function grantsOn(host, directory) {
  const grant = (fields, entry) => directory.grant(host, { recipient: newName(), ...fields }, entry);
  const root = (fields, entry) => grant({ delegable: true, ...fields }, entry);
  const request = (fields, entry) => grant({ pending: true, ...fields }, entry);
  const approver = (fields, entry) =>
    grant({ recipient: newName("user"), source: "managers", may_approve: true, ...fields }, entry);

  const childOf = ({ token }, fields) => ({
    parent: token,
    recipient: newName(),
    scope: "read:logs",
    ttl: "1h",
    ...fields,
  });
  const askToDelegate = (parent, fields) =>
    host.request("POST", "/v1/grants", childOf(parent, fields), CHECKER);
  async function delegate(parent, fields) {
    const issued = await host.issue(childOf(parent, fields), CHECKER);
    return { ...issued, id: issued.grant.grant_id };
  }

  /** A root and a line of descendants, one for each object of fields. */
  async function chain(first, ...rest) {
    const grants = [await root(first)];
    for (const fields of rest) grants.push(await delegate(grants.at(-1), { delegable: true, ...fields }));
    return grants;
  }

  const approve = (asked, { token }, key = CHECKER) =>
    host.request("POST", `${pathOf(asked)}/approve`, { token }, key);

  /** A request, and the approver who has approved it. */
  async function approved(fields, approversFields) {
    const [asked, by] = [await request(fields), await approver(approversFields)];
    await ok(approve(asked, by));
    return [asked, by];
  }
  return { grant, root, request, approver, askToDelegate, delegate, chain, approve, approved };
}

/** Runs `body` with a host whose clock `pass` moves on, and then holds both verifiers to the log. */
const withHost = (body) => async (t, store) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t)];
  const settings = AUDITOR_TABLE + directory.sources(SOURCES);
  const host = await clock.host(t, store, settings, { requests: ["staff"] });
  let ahead = 0;
  function pass(seconds) {
    ahead += seconds;
    clock.set(ahead);
  }
  await body(t, { host, store, directory, pass, ...grantsOn(host, directory) });
  await t.test("both verifiers accept the log", async () => assertVerifies((await exportLog(host)).text));
};

export const onEachStore = (title, body) => eachStore(title, withHost(body));
export const onSqlite = (title, body) => test(title, (t) => withHost(body)(t, sqliteStore(t)));

/** Asserts a record's verdict, whose it is, and which other grant it names, if any. */
export function assertVia(record, issued, wanted, via) {
  assert.deepEqual(
    [verdict(record), record.grant_id, record.via ?? undefined],
    [wanted, issued.id, via?.id],
    JSON.stringify(record),
  );
  return record;
}

/** The same for a check, to whose call `more` is added. */
export const expectVia = async (issued, wanted, via, more) =>
  assertVia(await issued.check(more), issued, wanted, via);

export const idsOf = (grants) => grants.map((each) => each.grant_id ?? each.id);

export const killSwitch = (host, body, key) => host.request("POST", "/v1/revoke", body, key);
