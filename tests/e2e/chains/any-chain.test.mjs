// Random trees of grants, against a model in which a call goes ahead only if each grant by itself would allow it.
import assert from "node:assert/strict";
import { HOUR } from "../support/clock.mjs";
import { DEMOTED, GARBLED, MEMBER, PROMOTED } from "../support/directory.mjs";
import { revoke } from "../support/grants.mjs";
import { seeded } from "../support/load.mjs";
import { asIssuer, shown } from "../support/renewals.mjs";
import { onEachStore } from "./support.mjs";

const [TREES, STEPS] = [16, 45];
const CALLED = ["read:logs", "read:mail", "write:logs"];
const SCOPES = ["*", "*", "read:* write:logs", "read:*", "read:logs write:logs", "read:logs"];

const covers = (scopes, scope) =>
  scopes
    .split(" ")
    .some((each) => each === scope || (each.endsWith("*") && scope.startsWith(each.slice(0, -1))));

/** A grant and its ancestors. */
const lineOf = (grant) => (grant ? [grant, ...lineOf(grant.parent)] : []);

/** Why a grant's own terms refuse a call, if they do. Times are in whole hours. */
function ownRefusal({ terms, isRevoked, since, used }, hour, call) {
  if (isRevoked) return "revoked";
  if (hour - since > terms.ttl_hours) return "expired";
  if (call) {
    const { id, amount } = call.arguments;
    if (!covers(terms.scope, call.scope)) return "wrong_scope";
    if (terms.bind && terms.bind["/id"] !== id) return "wrong_arguments";
    if (terms.limits && amount > terms.limits[0].max) return "wrong_arguments";
  }
  if (used >= terms.uses) return "used_up";
}

/** Grows and uses one tree, and notes each outcome in `seen`. */
async function exercise({ host, pass, root, askToDelegate }, random, seen) {
  const sometimes = (odds, value) => (random() < odds ? value : undefined);
  const anyTerms = (scope) => ({
    scope,
    delegable: true,
    ttl_hours: random.pick([0.5, 1.5, 3.5, 99.5]),
    ttl: undefined,
    uses: sometimes(0.35, 1 + random.below(6)),
    bind: sometimes(0.25, { "/id": random.pick([1, 1, 1, 2]) }),
    limits: sometimes(0.35, [{ at: "/amount", max: random.pick([10, 100]) }]),
  });
  const anyCall = () => ({
    scope: random.pick(["read:logs", "read:logs", ...CALLED]),
    arguments: { id: random.pick([1, 1, 1, 2]), amount: random.pick([1, 10, 11, 101]) },
  });

  let [hour, entry, snapshot] = [0, MEMBER, MEMBER];
  const terms = anyTerms(random.pick(SCOPES));
  const top = { ...(await root(terms)), terms, since: 0, used: 0 };
  const grants = [top];

  /** The reason that each grant of a chain has for refusing, by its id. */
  function refusals(grant, call) {
    const own = lineOf(grant).map((each) => [each.id, ownRefusal(each, hour, call)]);
    const blocks = own.filter(([, reason]) => reason);
    if (blocks.length > 0 || entry === snapshot) return new Map(blocks);
    return new Map([[top.id, entry === GARBLED ? "malformed" : "source_changed"]]);
  }

  async function delegate() {
    const parent = random.pick([grants.at(-1), random.pick(grants)]);
    const terms = anyTerms(random.pick([parent.terms.scope, random.pick(SCOPES)]));
    const isNarrower = terms.scope.split(" ").every((scope) => covers(parent.terms.scope, scope));
    const { status, body, text } = await askToDelegate(parent, terms);
    assert.equal(
      status === 201,
      isNarrower && lineOf(parent).length < 8 && refusals(parent).size === 0,
      text,
    );
    assert.doesNotMatch(text, /store_unavailable/);
    if (status === 201)
      grants.push({ ...body, id: body.grant.grant_id, terms, parent, since: hour, used: 0 });
  }

  async function check() {
    const [grant, call] = [random.pick(grants), anyCall()];
    const ask = async (path, { token, grant: { recipient } }) =>
      (await host.request("POST", path, { token, recipient, ...call })).body;
    const ancestors = await Promise.all(lineOf(grant.parent).map((each) => ask("/v1/covers", each)));
    const [record, reasons] = [await ask("/v1/check", grant), refusals(grant, call)];
    const story = JSON.stringify({ call, record, reasons: [...reasons] });
    assert.equal(record.decision === "ALLOW", reasons.size === 0, story);
    if (record.decision === "ALLOW") {
      assert.ok(
        ancestors.every(({ covered }) => covered),
        story,
      );
      for (const each of lineOf(grant)) each.used += each.terms.uses ? 1 : 0;
    } else {
      assert.equal(record.reason, reasons.get(record.via ?? grant.id), story);
    }
    if (grant.parent) seen.add(record.via ? `via ${record.reason}` : record.reason);
  }

  async function revokeOne() {
    const revoked = random.pick(grants);
    await revoke(host, revoked);
    for (const each of grants) each.isRevoked ||= lineOf(each).includes(revoked);
  }

  async function renew() {
    if ((await asIssuer(host, top)).status === 200) [top.since, snapshot] = [hour, entry];
  }

  function change() {
    entry = entry === snapshot ? random.pick([MEMBER, PROMOTED, DEMOTED, GARBLED]) : snapshot;
    top.set(entry);
  }

  function wait() {
    hour += 1;
    pass(HOUR);
  }

  const weights = [
    [check, 26],
    [delegate, 4],
    [change, 3],
    [renew, 3],
    [wait, 2],
    [revokeOne, 1],
  ];
  const acts = weights.flatMap(([act, weight]) => Array(weight).fill(act));
  for (let step = 0; step < STEPS; step++) await (step < 5 ? delegate : random.pick(acts))();
  for (const each of grants) assert.equal((await shown(host, each)).used, each.used);
}

onEachStore("a child is allowed a call just if no ancestor would be refused it", async (t, stage) => {
  const seen = new Set();
  for (let seed = 1; seed <= TREES; seed++)
    await t.test(`seed ${seed}`, () => exercise(stage, seeded(seed), seen));

  await t.test("the seeds reach each refusal by an ancestor", () => {
    const reasons = ["revoked", "expired", "wrong_arguments", "used_up", "source_changed", "malformed"];
    const wanted = ["source_unchanged", "wrong_scope", ...reasons.map((reason) => `via ${reason}`)];
    assert.deepEqual(
      wanted.filter((each) => !seen.has(each)),
      [],
    );
  });
});
