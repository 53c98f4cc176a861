// What a grant carries across a renewal: its uses, its open calls, its tokens and its source's counter.
import assert from "node:assert/strict";
import { DEMOTED, IN_SUPPORT, MEMBER, PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, expectProblem } from "../support/expect.mjs";
import { expectOn, REVOKED, revoke } from "../support/grants.mjs";
import { verdict } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import { asHolder, asIssuer, expectBarred, ok, RENEWABLE, RENEWERS, shown } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";

const ROLLED_BACK = "REFUSED_UNREACHABLE rolled_back";
const COUNTED = { ...IN_SUPPORT, version: "/revision", ignore: ["/revision"] };

eachStore("across a renewal", async (t, store) => {
  const directory = await startDirectory(t);
  const sources = directory.sources({ staff: IN_SUPPORT, counted: COUNTED });
  let host = await store.host(t, sources);
  const grant = (fields, entry) => directory.grant(host, { ...RENEWABLE, ...fields }, entry);
  const at = (revision, entry = MEMBER) => ({ ...entry, revision });

  for (const [who, renew] of Object.entries(RENEWERS)) {
    await t.test(`by the ${who}, the uses left stay`, async () => {
      const issued = await grant({ uses: 3 });
      for (const spent of [0, 1, 2]) {
        const { uses, used } = await ok(renew(host, issued));
        assert.deepEqual([uses, used], [3, spent]);
        await expect(issued, ALLOW);
      }
      expectBarred(await renew(host, issued), "used_up");
      await expect(issued, "BLOCK used_up");
    });

    await t.test(`by the ${who}, a source that was rolled back is not believed`, async () => {
      const issued = await grant({ source: "counted" }, at(5));
      issued.set(at(6, DEMOTED));
      await expect(issued, CHANGED);
      issued.set(at(5));
      const answer = await renew(host, issued);
      expectProblem(answer, 503, "unreachable");
      assert.equal(answer.body.reason, "rolled_back");
      await expect(issued, ROLLED_BACK);
    });

    await t.test(`by the ${who}, the counter that was read binds every grant on that subject`, async () => {
      const issued = await grant({ source: "counted" }, at(5));
      const sibling = await host.issue({ source: "counted", subject: issued.grant.subject });
      issued.set(at(9));
      await ok(renew(host, issued));
      issued.set(at(8));
      for (const each of [issued, sibling]) await expect(each, ROLLED_BACK);
    });

    await t.test(`by the ${who}, a demotion that only a refused renewal saw is not rolled back`, async () => {
      const issued = await grant({ source: "counted" }, at(5));
      issued.set(at(6, DEMOTED));
      expectProblem(await renew(host, issued), 422, "unjustified");
      issued.set(at(5));
      await expect(issued, ROLLED_BACK);
    });
  }

  await t.test("an open call can be continued once, and a closed one stays closed", async () => {
    const issued = await grant({ uses: 3 });
    const resume = async ({ record_id }) => verdict(await issued.check({ continues: record_id }));
    const [closed, open] = [await expect(issued, ALLOW), await expect(issued, ALLOW)];
    assert.equal(await resume(closed), ALLOW);
    issued.set(PROMOTED);
    assert.equal(await resume(open), CHANGED);
    await ok(asHolder(host, issued));
    assert.deepEqual(
      [await resume(closed), await resume(open), await resume(open)],
      ["BLOCK used_up", ALLOW, "BLOCK used_up"],
    );
    assert.equal((await shown(host, issued)).used, 2);
  });

  await t.test("every token is renewed and revoked together, and so is one that is given later", async () => {
    const { fields, set } = directory.add();
    const issue = (more) => host.issue({ ...fields, ...RENEWABLE, idempotency_key: "same", ...more });
    const tokens = [await issue(), await issue()];
    for (const token of tokens) await expect(token, ALLOW);
    set(PROMOTED);
    const { expires_at } = await ok(asHolder(host, tokens[0]));
    tokens.push(await issue());
    assert.equal(tokens[2].grant.expires_at, expires_at);
    await assert.rejects(issue({ renew_for: "31d" }), /"code":"conflict"/);
    set(MEMBER);
    for (const token of tokens) await expect(token, CHANGED);
    set(PROMOTED);
    for (const token of tokens) await expect(token, ALLOW);
    await revoke(host, tokens[0]);
    for (const token of tokens) await expect(token, REVOKED);
  });

  await t.test("an edit of the rules does not make the host forget a counter", async () => {
    const issued = await grant({ source: "counted" }, at(5));
    issued.set(at(6, DEMOTED));
    await expect(issued, CHANGED);
    const edited = { ...COUNTED, ignore: ["/revision", "/title"] };
    await reload(host, withSources(directory.sources({ staff: IN_SUPPORT, counted: edited })));
    issued.set(at(5));
    assert.equal((await asHolder(host, issued)).body.reason, "rolled_back");
  });

  await t.test("a grant that is renewed onto a source with a counter follows it", async () => {
    const issued = await grant({}, at(5));
    await expect(issued, ALLOW);
    await reload(host, withSources(directory.sources({ staff: COUNTED })));
    await ok(asIssuer(host, issued));
    issued.set(at(7));
    await expect(issued, ALLOW);
    issued.set(at(6));
    await expect(issued, ROLLED_BACK);
    await reload(host, withSources(sources));
  });

  await t.test("all of it outlasts a crash", async () => {
    const issued = await grant({ source: "counted", uses: 2 }, at(5));
    await expect(issued, ALLOW);
    issued.set(at(6, PROMOTED));
    const renewed = await ok(asIssuer(host, issued));
    await host.stop("SIGKILL");
    host = await store.host(t, sources, { dir: host.dir });
    assert.deepEqual(await shown(host, issued), renewed);
    issued.set(at(5, PROMOTED));
    await expectOn(host, issued, ROLLED_BACK);
    issued.set(at(6, PROMOTED));
    await expectOn(host, issued, ALLOW);
    await expectOn(host, issued, "BLOCK used_up");
  });

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});
