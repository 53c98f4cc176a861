// A holder renews a grant that was issued with `renew_for`, and is held to the source's rules.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  DEMOTED,
  GARBLED,
  IN_SUPPORT,
  MEMBER,
  PROMOTED,
  SUSPENDED,
  startDirectory,
} from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, expectNoGrant, expectProblem, GONE } from "../support/expect.mjs";
import { REVOKED, revoke } from "../support/grants.mjs";
import { binary, CHECKER, succeed } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import {
  asHolder,
  asIssuer,
  expectBarred,
  ok,
  REDEFINED,
  RENEWABLE,
  recordsOf,
  shown,
  storyOf,
} from "../support/renewals.mjs";
import { eachStore, sqliteStore } from "../support/stores.mjs";

const SOURCES = {
  staff: IN_SUPPORT,
  plain: {},
  required: { require: { "/active": true } },
  capped: { ceiling: "/scopes" },
};

eachStore("a holder's renewal", async (t, store) => {
  const directory = await startDirectory(t);
  const host = await store.host(t, directory.sources(SOURCES));
  const grant = (fields, entry) => directory.grant(host, { ...RENEWABLE, ...fields }, entry);

  await t.test("follows a refusal that says `renewable`, and a check never makes one", async () => {
    const issued = await grant();
    const { issued_at, renew_until } = issued.grant;
    assert.equal(Date.parse(renew_until) - Date.parse(issued_at), 30 * 86_400_000);
    assert.equal((await expect(issued, ALLOW)).renewable, undefined);
    issued.set(PROMOTED);
    for (let again = 0; again < 2; again++) assert.equal((await expect(issued, CHANGED)).renewable, true);
    const renewed = await ok(asHolder(host, issued, { reference: "call-7" }));
    assert.deepEqual([renewed.grant_id, renewed.renew_until], [issued.id, renew_until]);
    await expect(issued, ALLOW);
    const { kind, by, key, reference } = (await recordsOf(host, issued)).at(-2);
    assert.deepEqual([kind, by, key, reference], ["renewal", "holder", "app", "call-7"]);
  });

  for (const [source, before, harmless, harmful] of [
    ["staff", MEMBER, PROMOTED, DEMOTED],
    ["staff", MEMBER, PROMOTED, SUSPENDED],
    ["required", { active: true, desk: 1 }, { active: true, desk: 2 }, { active: false, desk: 2 }],
    ["capped", { scopes: "read:logs" }, { scopes: "read:*" }, { scopes: "read:mail" }],
  ]) {
    await t.test(`on ${source}, accepts a harmless change and not ${JSON.stringify(harmful)}`, async () => {
      const issued = await grant({ source }, before);
      issued.set(harmless);
      await ok(asHolder(host, issued));
      await expect(issued, ALLOW);
      issued.set(harmful);
      expectProblem(await asHolder(host, issued), 422, "unjustified");
      await expect(issued, CHANGED);
    });
  }

  await t.test("shows a checker nothing that the source says", async () => {
    const issued = await grant({ source: "capped" }, { scopes: "read:logs", note: "private" });
    assert.doesNotMatch(JSON.stringify(await ok(asHolder(host, issued))), /private/);
    for (const entry of [{ scopes: "private" }, "private"]) {
      issued.set(entry);
      const { status, text } = await asHolder(host, issued);
      assert.notEqual(status, 200);
      assert.doesNotMatch(text, /private/);
    }
  });

  await t.test(
    "is refused if the subject is gone or the source is down, and neither invites it",
    async () => {
      const issued = await grant();
      issued.set(undefined);
      assert.equal((await expect(issued, GONE)).renewable, undefined);
      expectProblem(await asHolder(host, issued), 422, "unjustified");
      issued.set(GARBLED);
      assert.equal((await expect(issued, "REFUSED_UNREACHABLE malformed")).renewable, undefined);
      expectProblem(await asHolder(host, issued), 503, "unreachable");
    },
  );

  await t.test("needs `renew_for`, even with an issuer key", async () => {
    const issued = await directory.grant(host);
    issued.set(PROMOTED);
    assert.equal((await expect(issued, CHANGED)).renewable, undefined);
    expectBarred(await asHolder(host, issued), "issuer_only");
    const { token, recipient } = issued.call;
    expectBarred(await host.request("POST", "/v1/renew", { token, recipient }), "issuer_only");
    await ok(asIssuer(host, issued));
    expectBarred(await asHolder(host, issued), "issuer_only");
  });

  await t.test("is refused once the grant is revoked or used up", async () => {
    const [revoked, spent] = [await grant(), await grant({ uses: 1 })];
    await revoke(host, revoked);
    await expect(spent, ALLOW);
    expectBarred(await asHolder(host, revoked), "revoked");
    expectBarred(await asHolder(host, spent), "used_up");
    assert.equal((await expect(revoked, REVOKED)).renewable, undefined);
    assert.equal((await expect(spent, "BLOCK used_up")).renewable, undefined);
  });

  await t.test("needs a key, the token and its recipient", async () => {
    const issued = await grant();
    const unknown = await asHolder(host, issued, { token: "rg_unknown" });
    expectProblem(unknown, 404, "not_found");
    for (const other of [{ recipient: "agent:b" }, { recipient: "AGENT:A" }, { token: issued.id }]) {
      assert.deepEqual((await asHolder(host, issued, other)).body, unknown.body);
    }
    for (const bad of [{ token: undefined }, { recipient: undefined }, { ttl: "9d" }, { scope: "*" }]) {
      expectProblem(await asHolder(host, issued, bad), 400, "invalid");
    }
    const { token, recipient } = issued.call;
    expectProblem(await host.request("POST", "/v1/renew", { token, recipient }, null), 401, "unauthorized");
    assert.deepEqual([await shown(host, issued), await storyOf(host, issued)], [issued.grant, []]);
  });

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});

test("`renew_for` needs a duration, an issuer, and a source that can say no", async (t) => {
  const directory = await startDirectory(t);
  const host = await sqliteStore(t).host(t, directory.sources(), { requests: ["staff"] });
  const fields = { ...directory.add().fields, ...RENEWABLE };
  await expectNoGrant(host, { ...fields, source: "plain" }, 400, /renew_for.*require, match or ceiling/);
  await expectNoGrant(host, { ...fields, pending: true }, 400, /renew_for.*pending/);
  for (const renew_for of ["", "0s", "-1h", "soon", 30, true, "99999d"]) {
    await expectNoGrant(host, { ...fields, renew_for }, 400, /renew_for/);
  }
  const own = { ...fields, recipient: fields.subject };
  await assert.rejects(host.issue(own, CHECKER), /"code":"forbidden"/);
  await assert.rejects(host.issue({ ...own, pending: true }, CHECKER), /renew_for/);
});

test("no renewal revives a grant in a backup from before its revocation", async (t) => {
  const [directory, store] = [await startDirectory(t), sqliteStore(t)];
  const host = await store.host(t, directory.sources());
  const issued = await directory.grant(host, RENEWABLE);
  const command = (...args) => succeed(binary, args, { cwd: host.dir });
  await command("backup", "before.db");
  await revoke(host, issued);
  await host.stop();
  await command("restore", "before.db");
  const restored = await store.host(t, directory.sources(), { dir: host.dir });
  for (const renew of [asHolder, asIssuer]) expectBarred(await renew(restored, issued), "revoked");
});

test("a holder's renewal is held to the source's present rules", async (t) => {
  const directory = await startDirectory(t);
  const host = await sqliteStore(t).host(t, directory.sources());
  const define = (sources) => reload(host, withSources(directory.sources(sources)));
  const [agent, lead] = [
    await directory.grant(host, RENEWABLE),
    await directory.grant(host, RENEWABLE, PROMOTED),
  ];

  await t.test("which may be stricter", async () => {
    await define({ staff: { ...IN_SUPPORT, require: { "/title": "lead" } } });
    assert.equal((await expect(lead, REDEFINED)).renewable, true);
    await ok(asHolder(host, lead));
    await expect(lead, ALLOW);
    expectProblem(await asHolder(host, agent), 422, "unjustified");
    await expect(agent, REDEFINED);
  });

  await t.test("and there must still be some", async () => {
    await define({ staff: {} });
    lead.set(DEMOTED);
    assert.equal((await expect(lead, REDEFINED)).renewable, undefined);
    expectBarred(await asHolder(host, lead), "no_rule");
    await ok(asIssuer(host, agent));
    agent.set(DEMOTED);
    assert.equal((await expect(agent, CHANGED)).renewable, undefined);
    expectBarred(await asHolder(host, agent), "no_rule");
  });

  await t.test("and a source", async () => {
    await define({ other: IN_SUPPORT });
    assert.equal((await expect(lead, REDEFINED)).renewable, undefined);
    for (const renew of [asHolder, asIssuer]) expectProblem(await renew(host, lead), 400, "invalid", /staff/);
  });
});
