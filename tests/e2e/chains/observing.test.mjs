// Chains on a source that is only observed, and how the report and a search count a chain's refusals.
import assert from "node:assert/strict";
import { DEMOTED, MEMBER } from "../support/directory.mjs";
import { CHANGED, expectProblem } from "../support/expect.mjs";
import { pathOf, REVOKED, revoke } from "../support/grants.mjs";
import { ok } from "../support/renewals.mjs";
import { expectVia, onEachStore, onSqlite, USED_UP, WRONG_ARGUMENTS } from "./support.mjs";

const OBSERVED = { source: "observed" };
const isEnforced = async (checking) => (await checking).enforced !== false;

onSqlite("a chain on an observed source", async (t, stage) => {
  const { host, request, approver, delegate, chain, approve, approved } = stage;

  await t.test("lets a child's stale call through, and spends a use on it", async () => {
    const [top, leaf] = await chain({ ...OBSERVED, uses: 1 }, {});
    top.set(DEMOTED);
    assert.equal(await isEnforced(expectVia(leaf, CHANGED, top)), false);
    assert.equal(await isEnforced(expectVia(leaf, USED_UP, top)), true);
  });

  await t.test("may be delegated from while it is stale, and still blocks", async () => {
    const [top] = await chain({ ...OBSERVED, bind: { "/id": 1 } });
    top.set(DEMOTED);
    const leaf = await delegate(top);
    assert.equal(await isEnforced(expectVia(leaf, WRONG_ARGUMENTS, top)), true);
    await revoke(host, top);
    assert.equal(await isEnforced(expectVia(leaf, REVOKED, top)), true);
  });

  await t.test("is enforced throughout if it has an approval", async () => {
    const [asked, by] = await approved({ ...OBSERVED, delegable: true }, OBSERVED);
    const leaf = await delegate(asked);
    for (const each of [asked, by]) {
      each.set(DEMOTED);
      assert.equal(await isEnforced(expectVia(leaf, CHANGED, each)), true);
      expectProblem(await stage.askToDelegate(asked), 409, "not_delegable");
      each.set(MEMBER);
    }
  });

  await t.test("as it is if a key approved its root", async () => {
    const asked = await request({ ...OBSERVED, delegable: true });
    await ok(host.request("POST", `${pathOf(asked)}/approve`));
    const leaf = await delegate(asked);
    asked.set(DEMOTED);
    assert.equal(await isEnforced(expectVia(leaf, CHANGED, asked)), true);
  });

  await t.test("lets no demoted approver approve or look", async () => {
    const [asked, by] = [await request(OBSERVED), await approver(OBSERVED)];
    by.set(DEMOTED);
    expectProblem(await approve(asked, by), 409, "not_approvable");
    expectProblem(await host.request("GET", "/v1/grants", undefined, by.token), 403, "forbidden");
  });
});

onEachStore("a chain's refusal", async (t, { host, chain, approved }) => {
  const [[asked, by], [top, leaf]] = [await approved(), await chain(OBSERVED, {})];
  for (const each of [by, top]) each.set(DEMOTED);
  for (const each of [asked, asked, leaf]) await each.check();

  await t.test("counts in the report against the source of the grant that was refused", async () => {
    const { staff, managers, observed } = JSON.parse((await host.cli(["report", "--json"])).stdout).sources;
    const counts = ({ refused, would_be_refused, recipients, paths }) => [
      refused,
      would_be_refused,
      recipients,
      paths,
    ];
    assert.deepEqual([staff, managers, observed].map(counts), [
      [0, 0, {}, {}],
      [2, 0, { [asked.call.recipient]: 2 }, { "/groups": 2 }],
      [0, 1, { [leaf.call.recipient]: 1 }, { "/groups": 1 }],
    ]);
  });

  await t.test("is found under the checked grant, with `via` and its source", async () => {
    const { records } = await ok(
      host.request("GET", `/v1/audit/records?grant_id=${asked.id}&decision=REFUSED_STALE`),
    );
    const summaries = records.map(({ source, via, via_source, changed }) => [
      source,
      via,
      via_source,
      changed,
    ]);
    assert.deepEqual(summaries, Array(2).fill(["staff", by.id, "managers", ["/groups"]]));
    const { stdout } = await host.cli(["audit", "show", records[0].record_id]);
    assert.match(stdout, new RegExp(`via\\W+${by.id}`));
    assert.match(stdout, /support/);
  });
});
