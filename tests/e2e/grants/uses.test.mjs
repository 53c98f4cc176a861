import assert from "node:assert/strict";
import { verdict } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { races } from "../support/races.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";

eachStore("uses, continuation and revocation", async (t, store) => {
  const registry = await startRegistry(t, {});
  const host = await store.host(t, registry.source('timeout = "60s"'));
  const setRole = (role) => Object.assign(registry.entries, { "agent:a": { role } });
  t.beforeEach(() => setRole("admin"));
  const issue = (fields) => host.issue({ source: "registry", uses: 1, ...fields });

  await t.test("a refusal spends nothing", async () => {
    const { check } = await issue();
    assert.equal(verdict(await check({ scope: "write:logs" })), "BLOCK wrong_scope");
    setRole("viewer");
    assert.equal(verdict(await check()), "REFUSED_STALE source_changed");
    registry.entries = {};
    assert.equal(verdict(await check()), "REFUSED_UNREACHABLE source_error");
    setRole("admin");
    assert.equal(verdict(await check()), "ALLOW source_unchanged");
    assert.equal(verdict(await check()), "BLOCK used_up");
  });

  await t.test("each ALLOW can be continued once, without a use", async () => {
    const { check, grant } = await issue({ uses: 2 });
    const first = await check({ arguments: { a: 1, b: 2 } });
    const resume = ({ record_id }) => check({ arguments: { b: 2, a: 1 }, continues: record_id });
    const second = await resume(first);
    assert.equal(verdict(second), "ALLOW source_unchanged");
    assert.equal(verdict(await resume(first)), "BLOCK used_up");
    assert.equal(verdict(await resume(second)), "ALLOW source_unchanged");
    assert.equal((await host.request("GET", `/v1/grants/${grant.grant_id}`)).body.used, 1);
    assert.equal((await exportLog(host)).byId.get(second.record_id).continues, first.record_id);
  });

  await t.test("only the same call continues an ALLOW", async () => {
    const fields = { scope: "read:logs read:mail", idempotency_key: "same" };
    const [issued, sibling, stranger] = [await issue(fields), await issue(fields), await issue()];
    const call = { scope: "read:logs", arguments: { id: 1 } };
    const refused = await issued.check({ scope: "write:logs" });
    const continues = (await issued.check(call)).record_id;
    for (const other of [
      { arguments: { id: 2 } },
      { arguments: undefined },
      { scope: "read:mail" },
      { token: sibling.token },
      { token: stranger.token },
      { continues: refused.record_id },
      { continues: "r-18446744073709551615" },
    ]) {
      const record = await issued.check({ ...call, continues, ...other });
      assert.equal(verdict(record), "BLOCK used_up", JSON.stringify(other));
    }
    assert.equal((await issued.check({ ...call, continues: "12" })).field, "continues");
    assert.equal(verdict(await issued.check({ ...call, continues })), "ALLOW source_unchanged");
  });

  await t.test("a continued call reads the source again, and a refusal leaves it open", async () => {
    const { check } = await issue();
    const continues = (await check()).record_id;
    setRole("viewer");
    assert.equal(verdict(await check({ continues })), "REFUSED_STALE source_changed");
    setRole("admin");
    assert.equal(verdict(await check({ continues })), "ALLOW source_unchanged");
  });

  await races(t, [host], registry);
  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});
