import assert from "node:assert/strict";
import { existsSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { configuration, onLoopback, startHost, verdict } from "../support/host.mjs";
import { checkOn } from "../support/load.mjs";
import { assertVerifies, exportLog, publicKey, seal } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { tables } from "../support/settings.mjs";
import { assertNoStart, eachStore, SEED } from "../support/stores.mjs";

const OTHER_SEED = "07".repeat(32);

eachStore("what a store refuses", async (t, store) => {
  const registry = await startRegistry(t);
  const host = await store.host(t, registry.source());
  const { check } = await host.issue({ source: "registry" });
  const setCheckpoint = (seq, line) =>
    store.sql(`UPDATE checkpoints SET seq = ${seq}, line = '${line}' WHERE minute > 0`);

  await t.test("a host with another signing key does not start", async (t) => {
    const stderr = await assertNoStart(store.host(t, "", { seed: OTHER_SEED }), 1, /same signing key/);
    assert.ok(stderr.includes(publicKey()) && stderr.includes(publicKey(OTHER_SEED)));
    assert.ok(!stderr.includes(OTHER_SEED));
  });

  await t.test("a newer schema is refused by name, and left as it is", async (t) => {
    const version = "SELECT value FROM meta WHERE name = 'schema'";
    const current = await store.sql(version);
    await store.sql("UPDATE meta SET value = '999' WHERE name = 'schema'");
    await assertNoStart(store.host(t), 1, new RegExp(`schema is version 999.*up to version ${current}`));
    assert.equal(await store.sql(version), "999");
    await store.sql(`UPDATE meta SET value = '${current}' WHERE name = 'schema'`);
  });

  await t.test("a head that the key never signed is not extended", async () => {
    const { lines, entries } = await exportLog(host);
    const { seq } = entries.at(-1);
    await setCheckpoint(seq, seal("checkpoint", seq, "1".repeat(64), OTHER_SEED));
    assert.match((await check()).detail, /not signed by this host's key/);
    await setCheckpoint(seq, lines.at(-1));
    assert.equal(verdict(await check()), "ALLOW source_unchanged");
  });

  await t.test("a store that has gone back in time allows nothing, even after a restart", async (t) => {
    const { grant, call } = await host.issue({ source: "registry" });
    const backup = await exportLog(host);
    await host.request("DELETE", `/v1/grants/${grant.grant_id}`);
    const { seq } = backup.entries.at(-1);
    await store.sql(`DELETE FROM evidence WHERE seq > ${seq}; UPDATE grants SET status = 'active'`);
    await setCheckpoint(seq, backup.lines.at(-1));

    assert.match(
      (await checkOn(host, call)).detail,
      new RegExp(`gone back from record ${seq + 1} to ${seq}`),
    );
    assert.equal((await host.request("GET", "/healthz")).status, 503);
    await host.stop();
    await assertNoStart(store.host(t, registry.source()), 1, /regrant restore/);
  });
});

test("a host on SQLite makes its own key, keeps it, and never replaces it", async (t) => {
  const toml = configuration((await startRegistry(t)).source());
  const first = await startHost(t, toml);
  const { dir } = first;
  const { call } = await first.issue({ source: "registry" });
  const key = (await first.request("GET", "/v1/audit/key")).body.public_key;
  for (const name of ["signing.key", "regrant.db", "regrant.db-wal"]) {
    assert.equal(statSync(join(dir, "state", name)).mode & 0o777, 0o600, name);
  }
  await first.stop();

  const second = await startHost(t, toml, { dir });
  assert.equal(verdict(await checkOn(second, call)), "ALLOW source_unchanged");
  await assertVerifies((await exportLog(second)).text, { key });
  await second.stop();

  rmSync(join(dir, "state/signing.key"));
  await assertNoStart(startHost(t, toml, { dir }), 2, /signing\.key/);
  assert.equal(existsSync(join(dir, "state/signing.key")), false);
});

test("a PostgreSQL password with a bare @ is refused before any connection", async (t) => {
  let connections = 0;
  const server = createServer().on("connection", (socket) => ++connections && socket.destroy());
  const address = await onLoopback(t, server);
  const url = (password) => `postgres://regrant:${password}@${address}/regrant`;
  const asStore = (url) => configuration("", { top: `store = "${url}"\nsigning_key = "${SEED}"` });
  const asSource = (url) =>
    configuration(tables({ roles: { kind: "postgres", url, query: "SELECT 1 WHERE {subject} = 'a'" } }));

  // Were the URL split at its first @, the rest of this password would lead to the test's own server.
  for (const toml of [asStore, asSource].map((place) => place(url(`HIDDEN@${address}/HIDDEN`)))) {
    const stderr = await assertNoStart(startHost(t, toml), 2, /(store|url): .*write it as %40/);
    assert.doesNotMatch(stderr, /HIDDEN/);
  }
  assert.equal(connections, 0);

  const named = new RegExp(`the store failed: postgres://${address}/regrant: `);
  assert.doesNotMatch(await assertNoStart(startHost(t, asStore(url("HIDDEN%40"))), 1, named), /HIDDEN/);
  assert.ok(connections > 0);
});
