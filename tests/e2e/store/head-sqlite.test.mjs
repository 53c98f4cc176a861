// What a host makes of an SQLite store whose files were moved, deleted or put back by hand.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW } from "../support/expect.mjs";
import { assertWorks, expectOn, issue, NO_GRANT, REVOKED, revoke } from "../support/grants.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, sqliteStore } from "../support/stores.mjs";
import { accept, backUp } from "./backups.mjs";

/** A stopped host with one grant, and `old`, a copy of its folder. `revokeAndStop` then moves the store on. */
async function withOldCopy(t, options) {
  const [source, folder, old] = [(await startRegistry(t)).source(), tempDir(t), tempDir(t)];
  const store = sqliteStore(t, folder);
  const serve = () => store.host(t, source, options);
  const first = await serve();
  const issued = await issue(first);
  await first.stop();
  cpSync(folder, old, { recursive: true });
  return {
    store,
    serve,
    first,
    issued,
    path: (name) => join(folder, name),
    putBack: (name) => copyFileSync(join(old, name), join(folder, name)),
    async revokeAndStop(signal) {
      const host = await serve();
      await revoke(host, issued);
      await host.stop(signal);
    },
    /** It does not start, however often it is tried, until the store is accepted. */
    async assertNeedsRestore(wanted) {
      for (const _ of [1, 2]) await assertNoStart(serve(), 1, /regrant restore/);
      await accept(first);
      const host = await serve();
      await expectOn(host, issued, wanted);
      await assertWorks(host);
      await assertVerifies((await exportLog(host)).text);
    },
  };
}

for (const signal of ["SIGTERM", "SIGINT"]) {
  test(`after ${signal} under load, regrant.db and the key are the whole store`, async (t) => {
    const toml = configuration((await startRegistry(t)).source());
    const host = await startHost(t, toml);
    const [revoked, live] = [await issue(host), await issue(host)];
    await revoke(host, revoked);
    const answers = [];
    let stopping;
    await together(8, async () => {
      while (!stopping) {
        const answer = await live.check().catch((error) => assert.ok(stopping, error));
        if (answer?.record_id && answers.push(answer) === 100) stopping = host.stop(signal);
      }
    });
    assert.equal((await stopping).code, 0);
    const files = readdirSync(join(host.dir, "state")).filter((name) => name.startsWith("regrant.db"));
    assert.deepEqual(files, ["regrant.db"]);

    const dir = tempDir(t);
    for (const name of ["state/regrant.db", "state/signing.key"])
      cpSync(join(host.dir, name), join(dir, name));
    const moved = await startHost(t, toml, { dir });
    await expectOn(moved, revoked, REVOKED);
    await expectOn(moved, live, ALLOW);
    const { byId } = await exportLog(moved);
    for (const answer of answers) assert.equal(byId.get(answer.record_id).at, answer.decision_timestamp);
  });
}

for (const [name, damage, wanted] of [
  ["deleted", ({ path }) => rmSync(path("regrant.db")), NO_GRANT],
  ["emptied", ({ path }) => writeFileSync(path("regrant.db"), ""), NO_GRANT],
  ["replaced by an old copy", ({ putBack }) => putBack("regrant.db"), REVOKED],
]) {
  test(`a host does not start once regrant.db is ${name}`, async (t) => {
    const scene = await withOldCopy(t);
    await scene.revokeAndStop();
    damage(scene);
    await scene.assertNeedsRestore(wanted);
  });
}

test("a host does not start without the -wal that a kill left", async (t) => {
  const scene = await withOldCopy(t);
  await scene.revokeAndStop("SIGKILL");
  rmSync(scene.path("regrant.db-wal"));
  await scene.assertNeedsRestore(REVOKED);
});

test("a restore keeps a -wal whose regrant.db is gone", async (t) => {
  const { first, serve, issued, path, revokeAndStop } = await withOldCopy(t);
  await revokeAndStop("SIGKILL");
  rmSync(path("regrant.db"));
  const orphan = readFileSync(path("regrant.db-wal"));
  await accept(first);
  const kept = readdirSync(path(".")).filter((name) => /^regrant\.db\.replaced-.*-wal$/.test(name));
  assert.deepEqual(
    kept.map((name) => readFileSync(path(name)).equals(orphan)),
    [true],
  );
  const host = await serve();
  await expectOn(host, issued, NO_GRANT);
  await assertWorks(host);
});

test("a host does not start on a copy that has gone its own way, though it is longer", async (t) => {
  const scene = await withOldCopy(t);
  const fork = sqliteStore(t);
  copyFileSync(scene.store.file, fork.file);
  const other = await fork.host(t);
  await together(5, () => other.request("POST", "/v1/check", { ...scene.issued.call, token: null }));
  await other.stop();
  await scene.revokeAndStop();
  copyFileSync(fork.file, scene.store.file);
  await scene.assertNeedsRestore(REVOKED);
});

test("a refusal to start changes nothing, so the right file can be put back", async (t) => {
  const { store, serve, issued, path, putBack, revokeAndStop } = await withOldCopy(t);
  await revokeAndStop();
  const [right, head] = [readFileSync(store.file), readFileSync(path("regrant.head"))];
  putBack("regrant.db");
  await assertNoStart(serve(), 1, /regrant restore/);
  assert.deepEqual(readFileSync(path("regrant.head")), head);
  writeFileSync(store.file, right);
  await expectOn(await serve(), issued, REVOKED);
});

for (const kind of ["a backup", "an old copy"]) {
  for (const head of ["with", "without"]) {
    test(`a host does not start on ${kind} beside a later -wal, ${head} its head`, async (t) => {
      const { store, serve, first, issued, path, putBack } = await withOldCopy(t);
      const backup = await backUp(t, store, first);
      // The revocation goes into regrant.db, and only the writes after it stay in the -wal.
      let host = await serve();
      await revoke(host, issued);
      await together(100, () => expectOn(host, issued, REVOKED));
      await host.stop();
      host = await serve();
      await expectOn(host, issued, REVOKED);
      await host.stop("SIGKILL");
      assert.ok(existsSync(path("regrant.db-wal")));

      if (kind === "a backup") copyFileSync(backup.file, store.file);
      else putBack("regrant.db");
      if (head === "without") rmSync(path("regrant.head"));
      for (const _ of [1, 2]) await assertNoStart(serve(), 1, /regrant restore/);

      await backup.restore();
      host = await serve();
      await expectOn(host, issued, REVOKED);
      await assertVerifies((await exportLog(host)).text);
    });
  }
}

test("a head that lags, as after a power cut, or is missing, is no alarm", async (t) => {
  const { serve, issued, path, putBack, revokeAndStop } = await withOldCopy(t);
  await revokeAndStop();
  const head = path("regrant.head");
  for (const lose of [() => putBack("regrant.head"), () => writeFileSync(head, ""), () => rmSync(head)]) {
    lose();
    const host = await serve();
    await expectOn(host, issued, REVOKED);
    await host.stop();
  }
});

test("with `head_file` elsewhere, a whole folder that is put back is seen", async (t) => {
  const file = join(tempDir(t), "head");
  const scene = await withOldCopy(t, { top: `head_file = ${JSON.stringify(file)}` });
  await scene.revokeAndStop();
  assert.deepEqual([existsSync(file), existsSync(scene.path("regrant.head"))], [true, false]);
  scene.putBack("regrant.db");
  await scene.assertNeedsRestore(REVOKED);
});

test("a host that cannot note its head does not start", async (t) => {
  const file = join(tempDir(t), "plain-file");
  writeFileSync(file, "");
  const top = `head_file = ${JSON.stringify(join(file, "head"))}`;
  await assert.rejects(sqliteStore(t).host(t, "", { top }), { stderr: /plain-file/ });
});
