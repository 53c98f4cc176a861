import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { lineOf } from "../support/fixtures.mjs";
import { CHECKER, verdict } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { assertRejected, assertVerifies, exportLog, parseLog, seal } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";

eachStore("archiving", async (t, store) => {
  const registry = await startRegistry(t);
  const host = await store.host(t, registry.source());
  const parts = [];
  async function archive(...options) {
    const file = join(host.dir, `part-${parts.length}.jsonl`);
    const { code, stderr } = await host.cli(["audit", "archive", file, ...options]);
    assert.equal(code, 0, stderr);
    parts.push({ file, ...parseLog(readFileSync(file, "utf8")) });
    return parts.at(-1);
  }
  const rows = async (table) => Number(await store.sql(`SELECT count(*) FROM ${table}`));
  const prune = (line, key) => host.request("POST", "/v1/audit/prune", line, key);

  await t.test("an empty log verifies", async () => assertVerifies((await exportLog(host)).text));
  const counted = await host.issue({ source: "registry", uses: 2 });
  const revoked = await host.issue({ source: "registry" });
  await host.request("DELETE", `/v1/grants/${revoked.grant.grant_id}`);
  const allowed = await counted.check();

  await t.test("--before archives the old records and keeps the new", async () => {
    // As if all of that had been written ten minutes ago.
    await store.sql("UPDATE checkpoints SET minute = minute - 10 WHERE minute > 0");
    await revoked.check();
    const { records, file, text } = await archive("--before", new Date(Date.now() - 300_000).toISOString());
    assert.equal(records.length, 4);
    assert.equal(statSync(file).mode & 0o777, 0o600);
    const rest = await exportLog(host);
    assert.deepEqual(
      rest.entries.filter(({ seq }) => seq).map(({ kind, seq }) => `${kind} ${seq}`),
      ["anchor 4", "decision 5", "prune 6", "checkpoint 6"],
    );
    assert.deepEqual([rest.records[1].through, await rows("evidence")], [4, 2]);
    await assertVerifies(text);
    await assertVerifies(rest.text, { kept: [file] });
  });

  await t.test("grants keep their state, but an archived ALLOW cannot be continued", async () => {
    assert.equal(verdict(await revoked.check()), "BLOCK revoked");
    assert.equal(verdict(await counted.check({ continues: allowed.record_id })), "BLOCK used_up");
    assert.equal(verdict(await counted.check()), "ALLOW source_unchanged");
    assert.equal(verdict(await counted.check()), "BLOCK used_up");
  });

  await t.test("archiving under load loses nothing, and the parts join into one log", async () => {
    const { check } = await host.issue({ source: "registry" });
    const received = [];
    let done = false;
    const load = together(2, async () => {
      while (!done) received.push(await check());
    });
    await archive().finally(() => {
      done = true;
    });
    await load;
    const texts = [...parts.map((part) => part.text), (await exportLog(host)).text];
    await assertVerifies(texts.join(""), { kept: parts.map((part) => part.file) });
    const { byId } = parseLog(texts.join(""));
    for (const answer of received) assert.equal(byId.get(answer.record_id).at, answer.decision_timestamp);
    await assertRejected(texts[0] + texts[2], parts[0].lines.length + 1, /record before it/);
  });

  await t.test("the store does not grow for ever", async () => {
    const fields = { source: "registry", ttl: "0.001ms" };
    const [old, recent] = [await host.issue(fields), await host.issue(fields)];
    for (const [{ grant }, days] of [
      [old, 31],
      [recent, 29],
    ]) {
      const earlier = `expires_at - ${days * 86_400e6}`;
      await store.sql(`UPDATE grants SET expires_at = ${earlier} WHERE id = '${grant.grant_id}'`);
    }
    const [grants, tokens] = [await rows("grants"), await rows("tokens")];
    await archive();
    const left = await Promise.all(["evidence", "anchors", "grants", "tokens"].map(rows));
    assert.deepEqual(left, [1, 1, grants - 1, tokens - 1]);
    assert.equal(verdict(await old.check()), "BLOCK no_grant");
    assert.equal(verdict(await recent.check()), "BLOCK expired");
  });

  await t.test("a value is deleted with the last record that needs it", async () => {
    const held = (text) => store.sql(`SELECT count(*) FROM shared_values WHERE body LIKE '%${text}%'`);
    const { check } = await host.issue({ source: "registry" });
    const entry = registry.entries["agent:a"];
    registry.entries["agent:a"] = { role: "passing-role" };
    await check();
    assert.equal(await held("passing-role"), "1");
    await archive();
    assert.equal(await held("passing-role"), "0");

    await check();
    registry.entries["agent:a"] = entry;
    assert.equal(verdict(await check()), "ALLOW source_unchanged");
    await assertVerifies((await exportLog(host)).text);
  });

  await t.test("only an issuer prunes, and only up to a checkpoint of this log", async () => {
    const before = await exportLog(host);
    const { seq, head } = before.entries.at(-1);
    assert.equal((await prune(before.lines.at(-1), CHECKER)).status, 403);
    for (const line of [
      seal("checkpoint", seq, head, "07".repeat(32)),
      seal("checkpoint", seq, "0".repeat(64)),
      seal("checkpoint", seq + 1, head),
      seal("anchor", seq, head),
    ]) {
      assert.equal((await prune(line)).status, 400, line);
    }
    assert.equal((await prune(parts[0].lines.at(-1))).status, 204, "an old checkpoint is harmless");
    assert.equal((await exportLog(host)).text, before.text);
  });

  await t.test("nothing is pruned unless the archive is new and verifies", async () => {
    const before = await rows("evidence");
    assert.equal((await host.cli(["audit", "archive", parts[0].file])).code, 2);
    assert.equal(readFileSync(parts[0].file, "utf8"), parts[0].text);

    await store.sql("UPDATE shared_values SET body = replace(body, 'admin', 'owner')");
    const { code, stderr } = await host.cli(["audit", "archive", "damaged.jsonl"]);
    assert.equal(code, 1);
    const damaged = readFileSync(join(host.dir, "damaged.jsonl"), "utf8");
    assert.match(stderr, new RegExp(`line ${lineOf(damaged, "owner")}: .*edited`));
    assert.equal(await rows("evidence"), before);
  });

  await t.test("a record that is missing from the store fails the export", async () => {
    await store.sql("DELETE FROM evidence WHERE seq = (SELECT min(seq) + 1 FROM evidence)");
    const { code, stdout } = await host.cli(["audit", "export"]);
    assert.equal(code, 1);
    assert.doesNotMatch(stdout, /checkpoint/);
  });
});
