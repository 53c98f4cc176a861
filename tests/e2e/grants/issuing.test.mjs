// No grant is issued on a snapshot that does not justify it, or that could never differ.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOW, CHANGED, expect, expectNoGrant } from "../support/expect.mjs";
import { hostOnRegistry } from "../support/fixtures.mjs";
import { verdict } from "../support/host.mjs";

test("issuing", async (t) => {
  const { registry, host } = await hostOnRegistry(t, {
    registry: { gone: { status: 404 } },
    required: { watch: ["/role"], require: { "/active": true, "/groups/*": "ops" } },
    owned: { require: { "/holder": "{recipient}" } },
    list: { whole: true },
    capped: { ceiling: "/scopes" },
    misspelt: { watch: ["/profile/rolle"] },
    optional: { watch: ["/role", "/suspended"], optional: ["/suspended"] },
    noisy: { ignore: ["/seen"], unordered: ["/groups"] },
  });
  const set = (entry) => Object.assign(registry.entries, { "agent:a": entry });
  const count = async () => (await host.request("GET", "/v1/grants")).body.grants.length;
  async function refused(fields, field, detail) {
    const before = await count();
    const problem = await expectNoGrant(host, fields, 422, detail);
    assert.deepEqual([problem.code, problem.field, await count()], ["unjustified", field, before]);
  }

  await t.test("`require` must hold, by type and value", async () => {
    for (const active of [false, "true", 1, null, undefined]) {
      set({ role: "admin", active, groups: ["ops"] });
      await refused({ source: "required" }, "require", /"\/active" must be true/);
    }
    for (const groups of [["dev"], []]) {
      set({ role: "admin", active: true, groups });
      await refused({ source: "required" }, "require", /"\/groups\/\*" must be "ops"/);
    }
  });

  await t.test("what `require` rests on is compared, though `watch` leaves it out", async () => {
    const entry = { role: "admin", active: true, groups: ["dev", "ops"] };
    set({ ...entry, phone: "1" });
    const grant = await host.issue({ source: "required" });
    assert.deepEqual(grant.grant.source_snapshot, entry);
    set({ ...entry, phone: "2" });
    await expect(grant, ALLOW);
    set({ ...entry, active: false });
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/active"]);
  });

  await t.test("{recipient} keeps a grant from resting on somebody else's record", async () => {
    set({ holder: "agent:a", role: "admin" });
    const borrowed = { recipient: "agent:b", subject: "agent:a" };
    await expect(await host.issue({ source: "registry", ...borrowed }), ALLOW);
    await refused({ source: "owned", ...borrowed }, "require", /must be the recipient, "agent:b"/);
    await expect(await host.issue({ source: "owned" }), ALLOW);
  });

  await t.test("`ceiling` must cover every scope, and does not narrow what is compared", async () => {
    for (const scopes of [["read:logs:*", "write:notes"], "read:logs:* write:notes"]) {
      set({ scopes, role: "admin" });
      for (const scope of ["read:logsx:dev", "read:*", "*", "write:notes:all", "write:notes write:logs"]) {
        await refused({ source: "capped", scope }, "ceiling", /"\/scopes" must cover/);
      }
      await host.issue({ source: "capped", scope: "read:logs:dev:* write:notes" });
    }
    const grant = await host.issue({ source: "capped", scope: "write:notes" });
    set({ scopes: "read:logs:* write:notes", role: "viewer" });
    await expect(grant, CHANGED);
    set({ role: "admin" });
    await refused({ source: "capped" }, "ceiling", /no such path/);
  });

  await t.test("an absent watched path is named, with the nearest real one", async () => {
    set({ name: "A", profile: { region: "eu", role: "admin" } });
    await refused({ source: "misspelt" }, "watch", /"\/profile\/rolle".*nearest.*"\/profile\/role"/);
  });

  await t.test("an optional path may be absent, and its arrival is a change", async () => {
    set({ role: "admin" });
    const grant = await host.issue({ source: "optional" });
    await expect(grant, ALLOW);
    set({ role: "admin", suspended: null });
    assert.deepEqual((await expect(grant, CHANGED)).changed, ["/suspended"]);
  });

  await t.test("an empty snapshot, or no subject, gives no grant", async () => {
    for (const [source, entry] of [
      ["registry", {}],
      ["list", []],
      ["noisy", { seen: 1 }],
    ]) {
      set(entry);
      await refused({ source }, "source", /snapshot would be empty/);
    }
    for (const fields of [{ subject: "nobody" }, { recipient: "nobody" }]) {
      const named = /no such subject \(registry was asked for "?nobody"?\)/;
      await refused({ source: "registry", ...fields }, "subject", named);
    }
  });

  await t.test("the grant carries the source's rules, and is judged by them", async () => {
    set({ groups: ["a", "b"], seen: 1 });
    const [noisy, strict] = [await host.issue({ source: "noisy" }), await host.issue({ source: "registry" })];
    assert.deepEqual(noisy.grant.compare, { ignore: ["/seen"], unordered: ["/groups"] });
    set({ groups: ["b", "a"], seen: 2 });
    await expect(noisy, ALLOW);
    await expect(strict, CHANGED);
    set({ groups: ["b", "a", "a"], seen: 2 });
    await expect(noisy, CHANGED);
  });

  await t.test("a call outside the grant is BLOCK, without a read", async () => {
    set({ role: "admin" });
    const grant = await host.issue({ source: "registry", scope: "read:logs:* pay", bind: { "/amount": 40 } });
    const call = { scope: "read:logs:dev", arguments: { amount: 40, note: "free" } };
    for (const scope of ["read:logs:dev", "pay"])
      assert.equal(verdict(await grant.check({ ...call, scope })), ALLOW);
    const reads = registry.requests.length;
    for (const [change, reason] of [
      [{ recipient: "agent:b" }, "wrong_recipient"],
      [{ scope: "read:logsx:dev" }, "wrong_scope"],
      [{ scope: "read:logs" }, "wrong_scope"],
      [{ scope: "pay:more" }, "wrong_scope"],
      [{ arguments: { amount: "40" } }, "wrong_arguments"],
      [{ arguments: undefined }, "wrong_arguments"],
    ]) {
      assert.equal(verdict(await grant.check({ ...call, ...change })), `BLOCK ${reason}`);
    }
    assert.equal(registry.requests.length, reads);
  });
});
