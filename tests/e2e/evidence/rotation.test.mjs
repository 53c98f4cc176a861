// Changing the key that signs the evidence, on real hosts.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, expect, expectFailure } from "../support/expect.mjs";
import { saved } from "../support/fixtures.mjs";
import { assertWorks, eventually, expectOn, issue, REVOKED, revoke } from "../support/grants.mjs";
import { configuration, startHost, tempDir } from "../support/host.mjs";
import { checkOn, tally, together } from "../support/load.mjs";
import { assertRejected, assertVerifies, exportLog, publicKey, toText } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, eachStore, postgresStore, SEED } from "../support/stores.mjs";
import { extended, OTHER_SEED } from "./forge.mjs";
import { COUNT } from "./samples.mjs";

/** Runs a command with the host's configuration, and gives what it printed. */
async function succeed(host, ...args) {
  const { code, stdout, stderr } = await host.cli(args);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

const keysOf = async (host) => JSON.parse(await succeed(host, "audit", "key", "--json"));

/** A host on SQLite that makes its own key. `restart` starts another in its place. */
async function hostWithOwnKey(t) {
  const toml = configuration((await startRegistry(t)).source());
  const host = await startHost(t, toml);
  const restart = (t) => startHost(t, toml, { dir: host.dir });
  return { host, restart, keyFile: join(host.dir, "state/signing.key") };
}

test("rotating the key on SQLite, beside a running host", async (t) => {
  const { host, restart, keyFile } = await hostWithOwnKey(t);
  const issued = await issue(host);
  const [retired, before] = [readFileSync(keyFile, "utf8").trim(), await exportLog(host)];
  const keys = [publicKey(retired)];
  assert.deepEqual(await keysOf(host), { public_key: keys[0] });
  for (let round = 0; round < 2; round++) {
    keys.push(await succeed(host, "audit", "rotate-key"));
    await expect(issued, ALLOW);
  }
  const log = await exportLog(host);

  await t.test("replaces the key's file, and is in the log", async () => {
    assert.equal(publicKey(readFileSync(keyFile, "utf8").trim()), keys[2]);
    assert.deepEqual([statSync(keyFile).mode & 0o777, existsSync(`${keyFile}.next`)], [0o600, false]);
    assert.deepEqual(await keysOf(host), { public_key: keys[2], earlier_keys: keys.slice(0, 2) });
    const changes = log.records.filter(({ kind }) => kind === "key_change");
    assert.deepEqual(
      changes.map(({ seq, old_key, new_key }) => [seq, old_key, new_key]),
      [
        [2, keys[0], keys[1]],
        [4, keys[1], keys[2]],
      ],
    );
  });

  await t.test("any one of the keys verifies the log, and a checkpoint from before", async (t) => {
    const kept = [saved(t, "kept", before.text)];
    for (const key of keys) await assertVerifies(log.text, { key, kept });
    await assertRejected(log.text, log.lines.length, /this key/, { key: publicKey(OTHER_SEED) });
  });

  await t.test("a retired key cannot extend the log, nor fork it for one who has the newest", async (t) => {
    const longer = extended(log, [COUNT], { seed: retired });
    for (const key of [...keys, keys])
      await assertRejected(toText(longer), longer.length, /this key/, { key });

    const fork = extended(before, Array(9).fill(COUNT), { seed: retired });
    await assertRejected(toText(fork), fork.length, /this key/, { key: keys[2] });
    await assertRejected(toText(fork), undefined, /this key|rewritten/, {
      key: keys[0],
      kept: [saved(t, "kept", log.text)],
    });
  });

  await t.test("archived parts verify across the changes, alone and joined", async () => {
    await succeed(host, "audit", "archive", "1.jsonl");
    keys.push(await succeed(host, "audit", "rotate-key"));
    await expect(issued, ALLOW);
    await succeed(host, "audit", "archive", "2.jsonl");
    const archived = ["1.jsonl", "2.jsonl"].map((name) => readFileSync(join(host.dir, name), "utf8"));
    const parts = [...archived, (await exportLog(host)).text];
    for (const text of [...parts, parts.join("")]) await assertVerifies(text, { key: keys[0] });
    for (const text of parts.slice(1)) await assertVerifies(text, { key: keys[3] });
  });

  await t.test("the host starts again with the new key, and not with a retired one", async (t) => {
    await host.stop();
    const again = await restart(t);
    await expectOn(again, issued, ALLOW);
    await again.stop();
    writeFileSync(keyFile, retired);
    await assertNoStart(restart(t), 1, new RegExp(`signed by the key ${keys[3]}`));
  });
});

test("rotating the key of two PostgreSQL hosts under load fails no check", async (t) => {
  const { url } = await postgresStore(await startPostgres(t));
  const top = `store = "${url}"\nsigning_key_file = "signing.key"`;
  const toml = configuration((await startRegistry(t)).source('timeout = "30s"'), { top });
  const hosts = [];
  for (const dir of [tempDir(t), tempDir(t)]) {
    writeFileSync(join(dir, "signing.key"), SEED, { mode: 0o600 });
    hosts.push(await startHost(t, toml, { dir }));
  }
  const [first, second] = hosts;
  const next = ({ dir }) => join(dir, "signing.key.next");
  const issued = await issue(first);

  expectFailure(await first.cli(["audit", "rotate-key"]), 2, /first give every host the new key/);
  const key = await succeed(first, "audit", "new-key", next(first));
  copyFileSync(next(first), next(second));

  const answers = [[], []];
  let isDone = false;
  const load = together(8, async (n) => {
    while (!isDone) answers[n % 2].push(await checkOn(hosts[n % 2], issued.call));
  });
  function moreChecks() {
    const counts = answers.map(({ length }) => length);
    return eventually("checks", () => answers.every(({ length }, n) => length > counts[n] + 20));
  }
  try {
    await moreChecks();
    assert.equal(await succeed(first, "audit", "rotate-key"), key);
    await moreChecks();
    renameSync(next(second), join(second.dir, "signing.key"));
    await moreChecks();
  } finally {
    isDone = true;
    await load;
  }

  const all = answers.flat();
  assert.deepEqual(tally(all), { [ALLOW]: all.length });
  const { text, records, byId } = await exportLog(second);
  assert.equal(records.length, all.length + 2);
  for (const answer of all) assert.equal(byId.get(answer.record_id).at, answer.decision_timestamp);
  for (const given of [publicKey(), key]) await assertVerifies(text, { key: given });
  for (const host of hosts) {
    assert.deepEqual(await keysOf(host), { public_key: key, earlier_keys: [publicKey()] });
    await host.stop();
    await expectOn(await startHost(t, toml, { dir: host.dir }), issued, ALLOW);
  }
});

eachStore("a host that was started with `next_signing_key` goes on under it", async (t, store) => {
  const source = (await startRegistry(t)).source();
  const host = await store.host(t, source, { top: `next_signing_key = "${OTHER_SEED}"` });
  const issued = await issue(host);
  assert.equal(await succeed(host, "audit", "rotate-key"), publicKey(OTHER_SEED));
  await expect(issued, ALLOW);
  expectFailure(await host.cli(["audit", "rotate-key"]), 2, /signs the evidence already/);
  await host.stop();

  const again = await store.host(t, source, { dir: host.dir, seed: OTHER_SEED });
  await expectOn(again, issued, ALLOW);
  await assertVerifies((await exportLog(again)).text);
});

/** The log must go on from `before`, and verify with the new key but not with the lost one alone. */
async function assertTakenOver(t, host, before, lost) {
  const { public_key: key, earlier_keys } = await keysOf(host);
  const { text, records } = await exportLog(host);
  assert.deepEqual([earlier_keys, records.slice(0, before.records.length)], [[lost], before.records]);
  const change = records.find(({ kind }) => kind === "key_change");
  assert.deepEqual([change.old_key, change.new_key, change.old_signature], [lost, key, null]);
  for (const given of [key, [lost, key]]) {
    for (const said of await assertVerifies(text, { key: given, kept: [saved(t, "kept", before.text)] })) {
      assert.match(said, new RegExp(`was lost.* record ${change.seq}\\b`));
    }
  }
  await assertRejected(text, undefined, /was lost|not trusted/, { key: lost });
  return records;
}

eachStore("a lost key loses no grant and no record", async (t, store) => {
  const source = (await startRegistry(t)).source();
  const first = await store.host(t, source);
  const [live, revoked] = [await issue(first), await issue(first)];
  await revoke(first, revoked);
  const before = await exportLog(first);
  await first.stop();

  const restart = () => store.host(t, source, { dir: first.dir, seed: OTHER_SEED });
  await assertNoStart(restart(), 1, /rotate-key --lost/);
  assert.equal(await succeed(first, "audit", "rotate-key", "--lost"), publicKey(OTHER_SEED));
  const host = await restart();
  await expectOn(host, live, ALLOW);
  await expectOn(host, revoked, REVOKED);
  await assertTakenOver(t, host, before, publicKey());
});

test("a host's own key is made anew when it is lost, but only if asked", async (t) => {
  const { host: first, restart, keyFile } = await hostWithOwnKey(t);
  const issued = await issue(first);
  const [before, { public_key: lost }] = [await exportLog(first), await keysOf(first)];
  await first.stop();
  rmSync(keyFile);

  await assertNoStart(restart(t), 2, /rotate-key --lost/);
  expectFailure(await first.cli(["audit", "rotate-key"]), 2, /rotate-key --lost/);
  await succeed(first, "audit", "rotate-key", "--lost");
  const host = await restart(t);
  await expectOn(host, issued, ALLOW);
  await assertTakenOver(t, host, before, lost);
});

for (const [name, lose] of Object.entries({
  "from before a rotation": ({ host }) => succeed(host, "audit", "rotate-key"),
  "whose state folder is gone": ({ host }) => rmSync(join(host.dir, "state"), { recursive: true }),
})) {
  test(`a backup ${name} is restored only with --lost-key`, async (t) => {
    const own = await hostWithOwnKey(t);
    const issued = await issue(own.host);
    const [before, { public_key: lost }] = [await exportLog(own.host), await keysOf(own.host)];
    await succeed(own.host, "backup", "backup.db");
    await own.host.stop();
    await lose(own);

    const { code, stderr } = await own.host.cli(["restore", "backup.db"]);
    assert.notEqual(code, 0);
    assert.match(stderr, /--lost-key/);
    await succeed(own.host, "restore", "backup.db", "--lost-key");
    const host = await own.restart(t);
    await expectOn(host, issued, REVOKED);
    await assertWorks(host);
    const records = await assertTakenOver(t, host, before, lost);
    assert.ok(records.some(({ kind }) => kind === "restore"));
  });
}
