// A check of a child is a check of every grant that it rests on.
import assert from "node:assert/strict";
import { DEMOTED, GARBLED, IN_SUPPORT, MEMBER } from "../support/directory.mjs";
import { ALLOW, CHANGED, evidence, GONE, unreachable } from "../support/expect.mjs";
import { GATEWAYS } from "../support/gateways.mjs";
import { REVOKED, revoke } from "../support/grants.mjs";
import { CHECKER } from "../support/host.mjs";
import { holdReads } from "../support/load.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import { ok, REDEFINED, recordsOf, shown, stateOf } from "../support/renewals.mjs";
import { assertVia, expectVia, onEachStore, SOURCES, WRONG_ARGUMENTS } from "./support.mjs";

onEachStore("a check of a child", async (t, { host, directory, delegate, chain }) => {
  await t.test("at depth 4 reads the root's record once, every time", async () => {
    const [top, , , leaf] = await chain({}, {}, {}, {});
    const before = directory.requests.length;
    for (let again = 0; again < 3; again++) await expectVia(leaf, ALLOW);
    const read = directory.requests.slice(before).map(({ url }) => url);
    assert.deepEqual(read, Array(3).fill(`/agents/${top.grant.subject}`));
  });

  await t.test("has the root's reason, source and delta, and names it in `via`", async () => {
    const [top, , leaf] = await chain({}, {}, {});
    top.set({ ...MEMBER, title: "guest" });
    const [own, record] = [await expectVia(top, CHANGED), await expectVia(leaf, CHANGED, top)];
    assert.deepEqual([record.source, record.changed], ["staff", ["/title"]]);
    assert.equal(record.condition_delta.after.title, "guest");
    assert.deepEqual(record.condition_delta, own.condition_delta);
    top.set(undefined);
    await expectVia(leaf, GONE, top);
    top.set(GARBLED);
    await expectVia(leaf, unreachable("malformed"), top);
    top.set(MEMBER);
    await expectVia(leaf, ALLOW);
  });

  await t.test("is recorded with each ancestor, the nearest first", async () => {
    const [top, middle, leaf] = await chain({}, {}, {});
    top.set(DEMOTED);
    const record = await evidence(host, await leaf.check());
    const links = record.case.rests_on.map(({ link, grant }) => `${link} ${grant.grant_id}`);
    assert.deepEqual([links, record.verdict.via], [[`parent ${middle.id}`, `parent ${top.id}`], top.id]);
  });

  await t.test("obeys every `bind` and `limits`, with no read, as /v1/covers says", async () => {
    const [top, middle, leaf] = await chain(
      { bind: { "/account": "a" }, limits: [{ at: "/amount", max: 100 }] },
      { limits: [{ at: "/path", under: "/srv" }] },
      { bind: { "/id": 1 }, limits: [{ at: "/amount", min: 10, max: 1000 }] },
    );
    const fitting = { account: "a", amount: 100, path: "/srv/x", id: 1 };
    const covers = (call) => ok(host.request("POST", "/v1/covers", { ...leaf.call, ...call }, CHECKER));
    await expectVia(leaf, ALLOW, undefined, { arguments: fitting });
    assert.equal((await covers({ arguments: fitting })).covered, true);
    const reads = directory.requests.length;
    for (const [change, via] of [
      [{ account: "b" }, top],
      [{ account: undefined }, top],
      [{ amount: 101 }, top],
      [{ path: "/etc" }, middle],
      [{ path: "/etc", amount: 101 }, middle],
      [{ id: 2 }],
      [{ amount: 9 }],
    ]) {
      const call = { arguments: { ...fitting, ...change } };
      await expectVia(leaf, WRONG_ARGUMENTS, via, call);
      assert.deepEqual(await covers(call), { covered: false, reason: "wrong_arguments" });
    }
    assert.equal(directory.requests.length, reads);
  });

  await t.test("cannot replace what an ancestor binds", async () => {
    const [top, leaf] = await chain({ bind: { "/id": 1 } }, { bind: { "/id": 2 } });
    await expectVia(leaf, WRONG_ARGUMENTS, top, { arguments: { id: 2 } });
    await expectVia(leaf, WRONG_ARGUMENTS, undefined, { arguments: { id: 1 } });
    await expectVia(leaf, WRONG_ARGUMENTS);
  });

  await t.test("obeys an ancestor's limit on one scope only for that scope", async () => {
    const limits = [{ scope: "tool:refund", at: "/amount", max: 5 }];
    const [top, leaf] = await chain({ scope: "tool:*", limits }, { scope: "tool:refund tool:quote" });
    await expectVia(leaf, WRONG_ARGUMENTS, top, { scope: "tool:refund", arguments: { amount: 6 } });
    await expectVia(leaf, ALLOW, undefined, { scope: "tool:quote", arguments: { amount: 6 } });
  });

  await t.test("names the grant at which a revocation began, and spares the rest", async () => {
    const [top, middle, lower, leaf] = await chain({}, {}, {}, {});
    const sibling = await delegate(top);
    await expectVia(leaf, ALLOW);
    await revoke(host, middle);
    await expectVia(middle, REVOKED);
    for (const each of [lower, leaf]) {
      assert.equal((await shown(host, each)).status, "revoked");
      assert.equal((await recordsOf(host, each)).at(-1).kind, "revocation");
      await expectVia(each, REVOKED, middle);
    }
    for (const each of [top, sibling]) await expectVia(each, ALLOW);
  });

  await t.test("loses to the root's revocation while its read is under way", async () => {
    const [top, , leaf] = await chain({}, {}, {});
    const reads = holdReads(directory);
    const checking = leaf.check();
    await reads.arrived;
    await revoke(host, top);
    reads.release();
    assertVia(await checking, leaf, REVOKED, top);
  });

  await t.test("is the same through AuthZEN", async () => {
    const [top, leaf] = await chain({}, {});
    assert.equal((await GATEWAYS.AuthZEN(host, leaf.call)).goesAhead, true);
    top.set(DEMOTED);
    const { goesAhead, record } = await GATEWAYS.AuthZEN(host, leaf.call);
    assert.equal(goesAhead, false);
    assertVia(record, leaf, CHANGED, top);
  });

  await t.test("is blocked once the root's source is redefined", async () => {
    const [top, leaf] = await chain({}, {});
    await expectVia(leaf, ALLOW);
    const staff = { ...IN_SUPPORT, url: `${directory.url}/people/{subject}` };
    await reload(host, withSources(directory.sources({ ...SOURCES, staff })));
    await expectVia(leaf, REDEFINED, top);
    assert.equal(await stateOf(host, leaf), "redefined");
  });
});
