// Revoking all of a recipient's or a subject's grants.
import assert from "node:assert/strict";
import { AUDITOR } from "../support/auditor.mjs";
import { HOUR } from "../support/clock.mjs";
import { IN_SUPPORT, MEMBER } from "../support/directory.mjs";
import { ALLOW, expect, expectProblem } from "../support/expect.mjs";
import { REVOKED, revoke } from "../support/grants.mjs";
import { CHECKER } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { recordsOn } from "../support/records.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import { asIssuer, expectBarred, ok, stateOf } from "../support/renewals.mjs";
import { expectVia, idsOf, killSwitch, newName, onEachStore, SOURCES } from "./support.mjs";

onEachStore("the kill switch", async (t, stage) => {
  const { host, directory, pass, grant, root, request, delegate, chain, approved } = stage;
  const kill = (body) => ok(killSwitch(host, body));
  const assertKills = async (body, grants) =>
    assert.deepEqual(idsOf((await kill(body)).grants).sort(), idsOf(grants).sort());

  await t.test("takes a recipient's grants in every state, with all that rests on them", async (t) => {
    const recipient = newName();
    const expired = await grant({ recipient });
    pass(2 * HOUR);
    const [usedUp, pending, gone] = [
      await grant({ recipient, uses: 1 }),
      await request({ recipient }),
      await grant({ recipient }),
    ];
    await expect(usedUp, ALLOW);
    await revoke(host, gone);
    const line = await chain({ recipient }, { recipient }, {});
    const [asked, by] = await approved({}, { recipient });
    const [parent, child] = await chain({}, { recipient });
    const spared = [parent, await delegate(parent), await grant({ recipient: `${recipient}x` })];
    const doomed = [expired, usedUp, pending, ...line, asked, by, child];
    const summary = ({ grant: { grant_id, recipient, scope, source, subject, parent } }) => {
      const rests_on = grant_id === asked.id ? by.id : parent;
      return { grant_id, recipient, scope, source, subject, ...(rests_on && { rests_on }) };
    };
    const listed = { count: doomed.length, grants: doomed.map(summary) };
    const written = (await recordsOn(host)).length;

    await t.test("a dry run lists them, oldest first, and changes nothing", async () => {
      assert.deepEqual(await kill({ recipient, dry_run: true }), { ...listed, dry_run: true });
      assert.equal((await recordsOn(host)).length, written);
      assert.equal(await stateOf(host, child), "active");
    });

    await t.test("each gets a record, and no source is read", async () => {
      const reads = directory.requests.length;
      assert.deepEqual(await kill({ recipient }), { ...listed, dry_run: false });
      const records = (await recordsOn(host)).slice(written);
      assert.deepEqual(
        records.map(({ kind, key, grant_id }) => [kind, key, grant_id]),
        doomed.map(({ id }) => ["revocation", "ops", id]),
      );
      for (const each of doomed) await expect(each, REVOKED);
      assert.equal(directory.requests.length, reads);
    });

    await t.test("none comes back, and the others hold", async () => {
      expectBarred(await asIssuer(host, expired), "revoked");
      expectProblem(await stage.approve(pending, await stage.approver()), 409, "not_approvable");
      assert.deepEqual(await kill({ recipient }), { count: 0, grants: [], dry_run: false });
      for (const each of [...spared, await grant({ recipient })]) await expect(each, ALLOW);
    });
  });

  await t.test("takes a subject's grants on every source, and what they approved", async () => {
    const [top, leaf] = await chain({}, {});
    const { subject } = top.grant;
    const [asked, by] = await approved({}, { subject });
    const named = await grant({ recipient: subject });
    await assertKills({ subject }, [top, leaf, asked, by]);
    await expectVia(asked, REVOKED, by);
    await expect(named, ALLOW);
  });

  await t.test("finds a subject by any of its names", async () => {
    const teams = { ...IN_SUPPORT, url: `${directory.url}/agents/{team}-{user}` };
    await reload(host, withSources(directory.sources({ ...SOURCES, teams })));
    const member = (team, user) => {
      directory.entries[`${team}-${user}`] = MEMBER;
      return root({ source: "teams", subject: { team, user } });
    };
    const [ada, bob, cy] = [
      await member("red", "ada"),
      await member("red", "bob"),
      await member("blue", "cy"),
    ];
    const child = await delegate(ada);
    await assertKills({ subject: "team" }, []);
    await assertKills({ subject: "ada" }, [ada, child]);
    await assertKills({ subject: "red" }, [bob]);
    await expect(cy, ALLOW);
  });

  await t.test("takes a name as it is written", async () => {
    const issued = await grant({ recipient: "agent:exact" });
    for (const recipient of ["agent:*", "agent:%", "agent:exac_", "AGENT:EXACT", "agent:exac", "' OR ''='"]) {
      await assertKills({ recipient }, []);
    }
    await expect(issued, ALLOW);
  });

  await t.test("pulled twice at once revokes each grant once", async () => {
    const top = await root();
    await together(20, () => delegate(top));
    const written = (await recordsOn(host)).length;
    await together(2, () => kill({ recipient: top.call.recipient }));
    const ids = idsOf((await recordsOn(host)).slice(written));
    assert.deepEqual([ids.length, new Set(ids).size], [21, 21]);
  });

  await t.test("needs an issuer key, and exactly one name", async () => {
    const issued = await grant();
    const { recipient, subject } = issued.grant;
    for (const key of [CHECKER, AUDITOR]) {
      expectProblem(await killSwitch(host, { recipient, dry_run: true }, key), 403, "forbidden");
    }
    expectProblem(await killSwitch(host, { recipient }, null), 401, "unauthorized");
    for (const body of [
      undefined,
      {},
      { dry_run: true },
      { recipient, subject },
      { recipient: "" },
      { subject: "" },
      { recipient: [recipient] },
      { recipient, dryRun: true },
      { recipient, dry_run: "yes" },
    ]) {
      expectProblem(await killSwitch(host, body), 400, "invalid");
    }
    await expect(issued, ALLOW);
  });
});
