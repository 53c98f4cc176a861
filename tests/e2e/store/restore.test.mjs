// The manual's two procedures, and what `regrant backup` and `regrant restore` promise.
import assert from "node:assert/strict";
import {
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ALLOW, expect } from "../support/expect.mjs";
import { lineOf } from "../support/fixtures.mjs";
import { assertWorks, expectOn, issue, NO_GRANT, pathOf, REVOKED, revoke } from "../support/grants.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { tally, together } from "../support/load.mjs";
import { assertRejected, assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startBulkyRegistry, startRegistry } from "../support/registry.mjs";
import { assertNoStart, eachStore, postgresStore, sqliteStore } from "../support/stores.mjs";
import { accept, backUp, offline } from "./backups.mjs";

eachStore("the manual's restore brings no grant back", async (t, store) => {
  const source = (await startRegistry(t)).source();
  const first = await store.host(t, source);
  const terms = { revoked: {}, spent: { uses: 1 }, untouched: {}, pending: { pending: true } };
  const grants = {};
  for (const [name, fields] of Object.entries(terms)) {
    grants[name] = await issue(first, { ...fields, idempotency_key: name });
  }
  const { record_id } = await expect(grants.untouched, ALLOW);
  const [backup, then] = [await backUp(t, store, first), await exportLog(first)];
  await revoke(first, grants.revoked);
  await expect(grants.spent, ALLOW);
  const [later, lost] = [await issue(first), await exportLog(first)];
  await first.stop();

  await backup.restore();
  const host = await store.host(t, source, { dir: first.dir });

  await t.test("every grant in the backup is revoked, and a later one is unknown", async () => {
    for (const issued of Object.values(grants)) await expectOn(host, issued, REVOKED);
    await expectOn(host, later, NO_GRANT);
    assert.deepEqual((await host.request("GET", "/v1/grants?status=active")).body.grants, []);
  });

  await t.test("no approval, continuation or repeated request revives one", async () => {
    await host.request("POST", `${pathOf(grants.pending)}/approve`);
    await expectOn(host, grants.pending, REVOKED);
    await expectOn(host, { call: { ...grants.untouched.call, continues: record_id } }, REVOKED);
    const { recipient, scope } = grants.spent.call;
    const again = { recipient, scope, source: "registry", ttl: "1h", uses: 1, idempotency_key: "spent" };
    const { body } = await host.request("POST", "/v1/grants", again);
    await expectOn(host, { call: { recipient, scope, token: body.token ?? grants.spent.token } }, REVOKED);
  });

  await t.test("new grants work", () => assertWorks(host));

  await t.test("the log goes on from the backup, and says what was lost", async (t) => {
    const { text, records } = await exportLog(host);
    assert.deepEqual(records.slice(0, then.records.length), then.records);
    const { hash, prev, at, ...record } = records[then.records.length];
    const { seq, head } = lost.entries.at(-1);
    const wanted = { v: 2, seq: then.records.length + 1, kind: "restore", key: "restore" };
    assert.deepEqual(record, { ...wanted, noted: { seq, head } });

    const kept = join(tempDir(t), "kept.json");
    writeFileSync(kept, then.text);
    await assertVerifies(text, { kept: [kept] });
    writeFileSync(kept, lost.text);
    await assertRejected(text, lineOf(text, `"seq":${seq},"prev"`), /rewritten/, { kept: [kept] });
  });

  await t.test("the same backup can be restored again, on a machine that has no head", async (t) => {
    const since = await issue(host);
    await host.stop();
    const target = store.cluster ? store : sqliteStore(t);
    const elsewhere = { config: join(tempDir(t), "regrant.toml") };
    const toml = readFileSync(host.config, "utf8");
    writeFileSync(
      elsewhere.config,
      store.file ? toml.replace(dirname(store.file), dirname(target.file)) : toml,
      {
        mode: 0o600,
      },
    );
    await backup.restore(elsewhere);
    const moved = await target.host(t, source, { dir: dirname(elsewhere.config) });
    await expectOn(moved, grants.untouched, REVOKED);
    await expectOn(moved, since, NO_GRANT);
    const { text, records } = await exportLog(moved);
    assert.equal(records[then.records.length].noted, null);
    await assertVerifies(text);
  });
});

test("backups of SQLite", async (t) => {
  const registry = await startRegistry(t);
  const source = registry.source(`headers = { Authorization = "\${SOURCE_SECRET}" }`);
  const dir = tempDir(t);
  // Only the host gets the source's secret.
  const serve = () => startHost(t, configuration(source), { dir, env: { SOURCE_SECRET: "Bearer secret" } });
  let host = await serve();
  const [state, file] = [join(dir, "state"), join(dir, "backup.db")];
  const database = join(state, "regrant.db");
  const issued = await issue(host);
  async function exits(code, args, message = /^/) {
    const result = await offline(host, ...args);
    assert.equal(result.code, code, result.stderr);
    assert.match(result.stderr, message);
    return result.stdout;
  }

  await t.test("one is private, holds no signing key, and is never overwritten", async () => {
    assert.equal(typeof JSON.parse(await exits(0, ["backup", file, "--json"])), "object");
    assert.equal(statSync(file).mode & 0o777, 0o600);
    const [bytes, key] = [readFileSync(file), readFileSync(join(state, "signing.key"), "utf8").trim()];
    assert.ok(!bytes.includes(key) && !bytes.includes(Buffer.from(key, "hex")));
    await expect(issued, ALLOW);
    for (const taken of [file, database]) await exits(2, ["backup", taken], /exists/);
    assert.deepEqual(readFileSync(file), bytes);
    await expect(issued, ALLOW);
  });

  await t.test("none is restored under a running host", async () => {
    await exits(1, ["restore", file], /stop/i);
    await exits(1, ["restore"], /stop/i);
    await expect(issued, ALLOW);
  });

  await t.test("a file that is not a backup of this store replaces nothing", async (t) => {
    const stranger = sqliteStore(t);
    const foreign = await backUp(t, stranger, await stranger.host(t));
    const bytes = readFileSync(file);
    const bad = { empty: "", text: "not a database\n", cut: bytes.subarray(0, bytes.length / 2) };
    for (const [name, contents] of Object.entries(bad)) writeFileSync(join(dir, name), contents);
    await host.stop();
    for (const path of [foreign.file, ...[...Object.keys(bad), "missing"].map((name) => join(dir, name))]) {
      assert.notEqual((await offline(host, "restore", path)).code, 0, path);
    }
    assert.equal(existsSync(join(dir, "missing")), false);
  });

  await t.test("the store that a restore replaces is kept whole, even after a kill", async (t) => {
    host = await serve();
    await expectOn(host, issued, ALLOW);
    await revoke(host, issued);
    const { records } = await exportLog(host);
    await host.stop("SIGKILL");
    const bytes = readFileSync(file);
    assert.equal(typeof JSON.parse(await exits(0, ["restore", file, "--json"])), "object");
    assert.deepEqual(readFileSync(file), bytes);

    const replaced = readdirSync(state).filter((name) =>
      /^regrant\.db\.replaced-.*(?<!-wal|-shm)$/.test(name),
    );
    assert.equal(replaced.length, 1);
    const copy = sqliteStore(t);
    await copy.sql(`.restore ${join(state, replaced[0])}`);
    assert.equal(await copy.sql("SELECT count(*) FROM evidence"), String(records.length));
    assert.equal(statSync(database).mode & 0o777, 0o600);
  });

  await t.test("one that is copied into place starts only after `restore`, even with no head", async (t) => {
    const store = sqliteStore(t);
    const seed = readFileSync(join(state, "signing.key"), "utf8").trim();
    const other = await store.host(t, registry.source(), { seed });
    await other.stop();
    for (const name of readdirSync(dirname(store.file))) rmSync(join(dirname(store.file), name));
    copyFileSync(file, store.file);
    await assertNoStart(store.host(t, registry.source(), { seed }), 1, /regrant restore/);
    await accept(other);
    await expectOn(await store.host(t, registry.source(), { seed }), issued, REVOKED);
  });
});

test("a backup beside a busy host ends, holds all that was answered before it, and fails no check", async (t) => {
  const registry = await startBulkyRegistry(t);
  const [store, source] = [sqliteStore(t), registry.source('timeout = "60s"')];
  const host = await store.host(t, source);
  const { check } = await issue(host);
  const [before, during] = [await together(200, () => check()), []];
  let done = false;
  const load = together(8, async () => {
    while (!done) during.push(await check());
  });
  const backup = await backUp(t, store, host).finally(() => {
    done = true;
    return load;
  });
  assert.deepEqual(tally(during), { [ALLOW]: during.length });
  await host.stop();

  await backup.restore();
  const { text, byId } = await exportLog(await store.host(t, source));
  for (const answer of before) assert.equal(byId.get(answer.record_id).at, answer.decision_timestamp);
  await assertVerifies(text);
});

test("on PostgreSQL, a backup file is left to its own tools", async (t) => {
  const store = await postgresStore(await startPostgres(t));
  const host = await store.host(t, (await startRegistry(t)).source());
  const [issued, file] = [await issue(host), join(host.dir, "backup")];
  const { code, stderr } = await offline(host, "backup", file);
  assert.deepEqual([code, existsSync(file)], [2, false]);
  assert.match(stderr, /pg_dump/);
  assert.equal((await offline(host, "restore", (await backUp(t, store, host)).file)).code, 2);
  await expect(issued, ALLOW);
});
