import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { configuration, startHost, verdict } from "../support/host.mjs";
import { checkOn, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { races } from "../support/races.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, postgresStore } from "../support/stores.mjs";

test("several hosts on PostgreSQL", async (t) => {
  const [registry, cluster] = await Promise.all([startRegistry(t), startPostgres(t)]);
  const source = registry.source('timeout = "60s"');
  const store = await postgresStore(cluster);
  // Together, so that they race to create the schema.
  const [a, b] = await together(2, () => store.host(t, source));

  await t.test("a host keeps only the log's head on its own disk", () => {
    assert.deepEqual(readdirSync(a.dir, { recursive: true }).sort(), [
      "regrant.toml",
      "state",
      "state/regrant.head",
    ]);
  });

  await t.test("a grant is asked for, approved, checked and revoked on different hosts", async () => {
    const fields = { source: "registry", pending: true, uses: 2, idempotency_key: "shared" };
    const [onA, onB] = await Promise.all([a.issue(fields), b.issue(fields)]);
    assert.equal(onA.grant.grant_id, onB.grant.grant_id);
    const path = `/v1/grants/${onA.grant.grant_id}`;
    await b.request("POST", `${path}/approve`);
    const { record_id } = await checkOn(a, onB.call);
    assert.equal(verdict(await onB.check({ continues: record_id })), "ALLOW source_unchanged");
    await b.request("DELETE", path);
    assert.equal(verdict(await onA.check()), "BLOCK revoked");
  });

  await races(t, [a, b], registry);

  await t.test("a host that freezes in the middle of a commit does not stop the other", async () => {
    const { call } = await a.issue({ source: "registry" });
    const answers = [];
    let done = false;
    const load = together(16, async () => {
      while (!done) answers.push(await checkOn(a, call));
    });
    const holders =
      "SELECT count(*) FROM pg_locks WHERE relation = 'meta'::regclass AND mode = 'ExclusiveLock'";
    do {
      process.kill(a.pid, "SIGCONT");
      await checkOn(a, call);
      await sleep(3);
      process.kill(a.pid, "SIGSTOP");
    } while ((await store.sql(holders)) === "0");
    const answer = await checkOn(b, call).finally(() => process.kill(a.pid, "SIGCONT"));
    done = true;
    await load;
    assert.equal(verdict(answer), "ALLOW source_unchanged");
    assert.equal(verdict(await checkOn(a, call)), "ALLOW source_unchanged");
    const { byId } = await exportLog(b);
    for (const { code, record_id, decision_timestamp } of answers) {
      assert.ok(code === "store_unavailable" || byId.get(record_id).at === decision_timestamp);
    }
  });

  await t.test("killing a host loses nothing", async () => {
    const { call } = await a.issue({ source: "registry", uses: 2 });
    const answer = await checkOn(a, call);
    await a.stop("SIGKILL");
    assert.equal(verdict(await checkOn(b, call)), "ALLOW source_unchanged");
    assert.equal(verdict(await checkOn(b, call)), "BLOCK used_up");
    const log = await exportLog(b);
    assert.equal(verdict(log.byId.get(answer.record_id).verdict), "ALLOW source_unchanged");
    await assertVerifies(log.text);
  });

  await t.test("a shared store needs a configured signing key", async (t) => {
    const top = `store = "${cluster.url()}"`;
    await assertNoStart(startHost(t, configuration("", { top })), 2, /signing_key/);
  });

  await t.test("the write check covers the store", async (t) => {
    await cluster.sql("CREATE ROLE agent LOGIN");
    const options = { top: 'store_agent_role = "agent"' };
    const host = await store.host(t, source, options);
    const { check } = await host.issue({ source: "registry" });
    assert.equal(verdict(await check()), "ALLOW source_unchanged");

    await store.sql("GRANT UPDATE (status) ON grants TO agent");
    // A finding may be up to five seconds old.
    await sleep(5000);
    assert.equal(verdict(await check()), "REFUSED_UNREACHABLE agent_writable");
    await store.sql("REVOKE ALL ON grants FROM agent");

    for (const table of ["meta", "grants", "tokens", "counters", "evidence", "checkpoints", "anchors"]) {
      await store.sql(`GRANT INSERT ON ${table} TO agent`);
      await assertNoStart(
        store.host(t, source, options),
        2,
        new RegExp(`REVOKE .* ON \\S*${table} FROM agent`),
      );
      await store.sql(`REVOKE ALL ON ${table} FROM agent`);
    }
  });
});
