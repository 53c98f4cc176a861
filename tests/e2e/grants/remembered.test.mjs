// A host remembers the grants that it has checked. The store has the last word on each verdict all the same.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ALLOW, expect, unreachable } from "../support/expect.mjs";
import { pathOf, REVOKED, revoke } from "../support/grants.mjs";
import { verdict } from "../support/host.mjs";
import { checkOn, tally, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore, postgresStore } from "../support/stores.mjs";

const ADMIN = { role: "admin", revision: 5 };

/** A grant that `host` has allowed once, with that record as `allowed`. */
async function remembered(host, fields) {
  const issued = await host.issue({ source: "registry", ...fields });
  return { ...issued, allowed: await expect(issued, ALLOW) };
}

/** Asserts that the checks of `work` all get `wanted`, and add one record each to the log. */
async function expectRecorded(host, wanted, work) {
  const before = (await exportLog(host)).records.length;
  const answers = [await work()].flat();
  assert.deepEqual(tally(answers), { [wanted]: answers.length });
  const added = (await exportLog(host)).records.slice(before);
  assert.deepEqual(
    added.map((record) => `r-${record.seq} ${verdict(record.verdict)}`).sort(),
    answers.map(({ record_id }) => `${record_id} ${wanted}`).sort(),
  );
}

test("a grant that one host remembers and another changes", async (t) => {
  const [registry, cluster] = await Promise.all([startRegistry(t, { "agent:a": ADMIN }), startPostgres(t)]);
  const sources =
    registry.source('timeout = "60s"') +
    registry.source('timeout = "60s"\nwatch = ["/role"]\nversion = "/revision"', "versioned");
  const store = await postgresStore(cluster);
  const [a, b] = await together(2, () => store.host(t, sources));
  const set = (entry) => Object.assign(registry.entries, { "agent:a": entry });
  const down = () => Object.assign(registry, { handler: (_, response) => response.writeHead(500).end() });
  t.afterEach(() => Object.assign(registry, { handler: undefined }) && set(ADMIN));

  // Each has a grant of its own, since the first refusal makes the host forget.
  for (const [name, work] of Object.entries({
    "the same call": ({ check }) => check(),
    "a call with a wrong scope": ({ check }) => check({ scope: "write:logs" }),
    "a call by another recipient": ({ check }) => check({ recipient: "agent:b" }),
    "a continued call": ({ check, allowed }) => check({ continues: allowed.record_id }),
    "a call after the source changed": ({ check }) => set({ role: "viewer" }) && check(),
    "a call after the subject went": ({ check }) => set("null") && check(),
    "a call while the source is down": ({ check }) => down() && check(),
    "50 calls at once": ({ check }) => together(50, () => check()),
  })) {
    await t.test(`once revoked: ${name}`, async () => {
      const issued = await remembered(a);
      await revoke(b, issued);
      await expectRecorded(a, REVOKED, () => work(issued));
    });
  }

  await t.test("once revoked: each further token, remembered or not", async () => {
    const fields = { source: "registry", idempotency_key: "again" };
    const tokens = [await remembered(a, fields), await remembered(a, fields), await a.issue(fields)];
    assert.equal(new Set(tokens.map(({ token }) => token)).size, 3);
    assert.equal(new Set(tokens.map(pathOf)).size, 1);
    await revoke(b, tokens[0]);
    for (const { check } of tokens.reverse()) await expectRecorded(a, REVOKED, check);
  });

  await t.test("once revoked: only the first check reads the source", async () => {
    const issued = await remembered(a);
    await revoke(b, issued);
    await expect(issued, REVOKED);
    const reads = registry.requests.length;
    await expect(issued, REVOKED);
    assert.equal(registry.requests.length, reads);
  });

  await t.test("an ALLOW that the other host has continued is not continued again", async () => {
    const { call, allowed } = await remembered(a);
    const continued = { ...call, continues: allowed.record_id };
    assert.equal(verdict(await checkOn(b, continued)), ALLOW);
    assert.equal((await checkOn(a, continued)).decision, "BLOCK");
  });

  await t.test("uses that the other host spent are spent", async () => {
    const issued = await remembered(a, { uses: 2 });
    assert.equal(verdict(await checkOn(b, issued.call)), ALLOW);
    down();
    await expectRecorded(a, "BLOCK used_up", issued.check);
  });

  await t.test("a pending grant follows the other host's approval and revocation", async () => {
    const issued = await a.issue({ source: "registry", pending: true });
    await expect(issued, "BLOCK pending");
    await b.request("POST", `${pathOf(issued)}/approve`);
    await expect(issued, ALLOW);
    await revoke(b, issued);
    await expect(issued, REVOKED);
  });

  await t.test("a `version` that the other host saw is the floor", async () => {
    const issued = await remembered(a, { source: "versioned" });
    set({ ...ADMIN, revision: 6 });
    assert.equal(verdict(await checkOn(b, issued.call)), ALLOW);
    set(ADMIN);
    assert.deepEqual((await expect(issued, unreachable("rolled_back"))).version, { read: 5, floor: 6 });
  });

  await t.test("the log verifies", async () => assertVerifies((await exportLog(b)).text));
});

eachStore("a grant that the only host remembers", async (t, store) => {
  const registry = await startRegistry(t);
  const host = await store.host(t, registry.source('timeout = "60s"'));

  await t.test("causes no read once revoked, by any of its tokens", async () => {
    const fields = { idempotency_key: "again" };
    const tokens = [await remembered(host, fields), await remembered(host, fields)];
    await revoke(host, tokens[0]);
    const reads = registry.requests.length;
    for (const { check } of tokens) await expectRecorded(host, REVOKED, check);
    assert.equal(registry.requests.length, reads);
  });

  await t.test("still expires", async () => {
    let issued;
    // A busy machine may need longer to get the ALLOW in.
    for (let seconds = 1; !issued; seconds *= 2) {
      const attempt = await host.issue({ source: "registry", ttl: `${seconds}s` });
      const first = verdict(await attempt.check());
      if (first === ALLOW) issued = attempt;
      else assert.equal(first, "BLOCK expired");
    }
    await sleep(Math.max(0, Date.parse(issued.grant.expires_at) - Date.now()) + 50);
    await expectRecorded(host, "BLOCK expired", issued.check);
  });

  await t.test("is no grant once its row is deleted", async () => {
    for (const fields of [{}, { scope: "write:logs" }]) {
      const { grant, check } = await remembered(host);
      await store.sql(`DELETE FROM grants WHERE id = '${grant.grant_id}'`);
      await expectRecorded(host, "BLOCK no_grant", () => check(fields));
    }
  });

  await t.test("leaves a log that verifies", async () => assertVerifies((await exportLog(host)).text));
});
