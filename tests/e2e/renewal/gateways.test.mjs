// A gateway that meets a renewable refusal renews once, and checks again.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeClock, HOUR } from "../support/clock.mjs";
import { DEMOTED, GARBLED, IN_SUPPORT, PROMOTED, SUSPENDED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED } from "../support/expect.mjs";
import { evaluation, FORWARD_AUTH, GATEWAYS } from "../support/gateways.mjs";
import { EXPIRED, REVOKED, revoke } from "../support/grants.mjs";
import { CHECKER, verdict } from "../support/host.mjs";
import { tally, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import { ok, RENEWABLE, recordsOf, shown, storyOf } from "../support/renewals.mjs";
import { sqliteStore } from "../support/stores.mjs";

for (const [gateway, ask] of Object.entries(GATEWAYS)) {
  test(gateway, async (t) => {
    const [directory, clock] = [await startDirectory(t), fakeClock(t)];
    const host = await clock.host(t, sqliteStore(t), FORWARD_AUTH + directory.sources());
    const grant = (fields) => directory.grant(host, { ...RENEWABLE, ...fields });
    let hours = 0;
    const outliveGrants = () => clock.set(++hours * 2 * HOUR);

    async function expectAnswer(issued, wanted, { renewable, ...more } = {}) {
      const { goesAhead, record } = await ask(host, { ...issued.call, ...more });
      assert.deepEqual([verdict(record), goesAhead, record.renewable], [wanted, wanted === ALLOW, renewable]);
    }

    await t.test("gets past a promotion, and spends one use", async () => {
      const issued = await grant({ uses: 2 });
      issued.set(PROMOTED);
      await expectAnswer(issued, ALLOW);
      assert.deepEqual(await storyOf(host, issued), ["source_changed", "renewal", "source_unchanged"]);
      const { by, key } = (await recordsOf(host, issued)).at(-2);
      assert.deepEqual([by, key], ["holder", gateway === "AuthZEN" ? "app" : "forward_auth:logs"]);
      assert.equal((await shown(host, issued)).used, 1);
    });

    await t.test("gets past an expiry", async () => {
      const issued = await grant();
      outliveGrants();
      await expectAnswer(issued, ALLOW);
      assert.deepEqual(await storyOf(host, issued), ["expired", "renewal", "source_unchanged"]);
    });

    await t.test(
      "gives the first refusal, no longer renewable, after a demotion or a suspension",
      async () => {
        for (const entry of [DEMOTED, SUSPENDED]) {
          const issued = await grant();
          issued.set(entry);
          await expectAnswer(issued, CHANGED);
          assert.deepEqual(await storyOf(host, issued), ["source_changed", "renewal_refusal unjustified"]);
          outliveGrants();
          await expectAnswer(issued, EXPIRED);
        }
      },
    );

    await t.test("keeps the refusal renewable if the source is only down", async () => {
      const issued = await grant();
      outliveGrants();
      issued.set(GARBLED);
      await expectAnswer(issued, EXPIRED, { renewable: true });
      issued.set(PROMOTED);
      await expectAnswer(issued, ALLOW);
    });

    await t.test("renews only once, and a renewal is no ALLOW", async () => {
      for (const third of [DEMOTED, { ...PROMOTED, desk: 2 }]) {
        const issued = await grant();
        const readings = [PROMOTED, PROMOTED, third];
        Object.defineProperty(directory.entries, issued.grant.subject, { get: () => readings.shift() });
        await expectAnswer(issued, CHANGED, { renewable: true });
        assert.deepEqual(await storyOf(host, issued), ["source_changed", "renewal", "source_changed"]);
      }
    });

    await t.test("does not renew for a call that the grant would not cover", async () => {
      const bound = await grant({ bind: { "/params/name": "today" } });
      const limited = await grant({ limits: [{ at: "/params/name", one_of: ["today"] }] });
      outliveGrants();
      for (const issued of [bound, limited]) {
        for (const other of [{ recipient: "agent:b" }, { scope: "write:logs" }, { name: "yesterday" }]) {
          await expectAnswer(issued, EXPIRED, other);
        }
        assert.deepEqual(await storyOf(host, issued), ["expired", "expired", "expired"]);
        await expectAnswer(issued, ALLOW);
      }
    });

    await t.test("does not try for a grant that its holder may not renew", async () => {
      const [plain, late] = [await directory.grant(host), await grant({ renew_for: "90m" })];
      const [revoked, spent] = [await grant(), await grant({ uses: 1 })];
      await revoke(host, revoked);
      await expectAnswer(spent, ALLOW);
      plain.set(PROMOTED);
      await expectAnswer(plain, CHANGED);
      outliveGrants();
      for (const issued of [plain, late, spent, revoked]) {
        await expectAnswer(issued, issued === revoked ? REVOKED : EXPIRED);
        assert.doesNotMatch(`${await storyOf(host, issued)}`, /renewal/);
      }
    });

    await t.test("lets a crowd through on one expired grant, up to its uses", async () => {
      for (const [uses, wanted] of [
        [undefined, { [ALLOW]: 40 }],
        [7, { [ALLOW]: 7, refused: 33 }],
      ]) {
        const issued = await grant({ uses });
        outliveGrants();
        const answers = await together(40, () => ask(host, issued.call));
        assert.deepEqual(
          tally(answers.map(({ goesAhead, record }) => (goesAhead ? record : { code: "refused" }))),
          wanted,
        );
      }
    });

    await t.test("gets past an edit of the source's rules", async () => {
      const issued = await grant();
      await reload(host, withSources(directory.sources({ staff: { ...IN_SUPPORT, ignore: ["/title"] } })));
      await expectAnswer(issued, ALLOW);
      assert.deepEqual(await storyOf(host, issued), ["source_redefined", "renewal", "source_unchanged"]);
    });

    await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
  });
}

test("each evaluation of an AuthZEN batch is renewed, or not, by itself", async (t) => {
  const directory = await startDirectory(t);
  const host = await sqliteStore(t).host(t, directory.sources());
  const [promoted, demoted] = await together(2, () => directory.grant(host, RENEWABLE));
  promoted.set(PROMOTED);
  demoted.set(DEMOTED);
  const evaluations = [promoted, demoted, promoted].map(({ call }) => evaluation(call));
  const answer = await ok(host.request("POST", "/access/v1/evaluations", { evaluations }, CHECKER));
  assert.deepEqual(
    answer.evaluations.map(({ decision }) => decision),
    [true, false, true],
  );
});
