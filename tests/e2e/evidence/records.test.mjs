import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fakeClock, MINUTE } from "../support/clock.mjs";
import { CHECKER, ISSUER, regrant, tempDir, verdict } from "../support/host.mjs";
import { checkOn, seeded } from "../support/load.mjs";
import { assertVerifies, exportLog, publicKey } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore, SEED } from "../support/stores.mjs";

const KEYS = ["a", "b", "0", "c/~", "\uff5e", "\u{1f600}"];
const LEAVES = ["1", "1.0", "81234567890123457", "81234567890123456", '"é"', '"\\u00e9"', "true", "null"];
const PATTERNS = ["/a", "/b/*", "/b/*/a", "/*/0", "/a/1/b", "/c~1~0/*/*", "/0/b", "/b/1"];

/** JSON text on several lines. Two texts from one `shape` differ only where `vary` says so. */
function document(shape, vary, depth = 0) {
  const kind = depth === 0 ? "object" : shape.pick(depth < 4 ? ["object", "array", "leaf"] : ["leaf"]);
  if (kind === "leaf") return vary(shape.pick(LEAVES), (random) => random.pick(LEAVES));
  const keys = KEYS.filter(() => shape() < (depth === 0 ? 0.9 : 0.4));
  const label = (key) => (kind === "object" ? `"${key}": ` : "");
  const parts = keys.map((key) => label(key) + document(shape, vary, depth + 1));
  const varied = vary(parts, (random) => (random() < 0.7 ? parts.toReversed() : parts.slice(1)));
  if (depth === 0) varied.push('"id": 1');
  return kind === "object" ? `{${varied.join(",\r\n")}}` : `[${varied.join(",\n")}]`;
}

function generatedRules(seed) {
  const random = seeded(seed);
  const some = (patterns) => patterns.filter(() => random() < 0.35);
  const watch = some(PATTERNS);
  const rules = { ignore: some(["/a/0", "/b/*/b", "/0/a"]), unordered: some(["/a", "/b", "/b/*", "/*/*/*"]) };
  const lists = watch.length > 0 ? { ...rules, watch: ["/id", ...watch], optional: watch } : rules;
  return Object.entries(lists).map(([name, list]) => `${name} = ${JSON.stringify(list)}`);
}

eachStore("what the log holds", async (t, store) => {
  const registry = await startRegistry(t, {});
  const file = join(tempDir(t), "roles.json");
  writeFileSync(file, '{"role": "admin"}', { mode: 0o600 });
  const seeds = Array.from({ length: 30 }, (_, index) => index + 1);
  const plain = 'gone = { status = 404 }\nheaders = { Authorization = "Bearer source-credential" }';
  const sources = [
    registry.source(`${plain}\nwatch = ["/role"]\nceiling = "/ceiling"`),
    registry.source('version = "/n"\nignore = ["/n"]', "counted"),
    registry.source("whole = true", "whole"),
    `[sources.file]\nkind = "file"\npath = ${JSON.stringify(file)}\nagent_writable = false\n`,
    ...seeds.map((seed) => registry.source(generatedRules(seed).join("\n"), `generated-${seed}`)),
  ].join("");
  const options = { agent: 'user = "nobody"', requests: ["registry"], env: { REGRANT_LOG: "debug" } };
  const host = await store.host(t, sources, options);
  const set = (entry) => Object.assign(registry.entries, { "agent:a": entry });
  const ADMIN = { role: "admin", ceiling: "*", pin: "unwatched-value" };
  t.beforeEach(() => set(ADMIN));
  const issue = (fields, key) => host.issue({ source: "registry", ...fields }, key);

  await t.test("each act is one record, with all that it rested on", async (t) => {
    const issued = await issue({ pending: true, bind: { "/amount": 40 } }, CHECKER);
    const path = `/v1/grants/${issued.grant.grant_id}`;
    await host.request("POST", `${path}/approve`);
    const answer = await issued.check({ arguments: { amount: 40, card: "unbound-argument" } }, CHECKER);
    await host.request("DELETE", path);
    await host.request("DELETE", path);

    const { records, byId, text } = await exportLog(host);
    assert.deepEqual(
      records.map(({ kind, key }) => `${kind} ${key}`),
      ["issue app", "approval ops", "decision app", "revocation ops"],
    );
    const { case: facts, read, ...record } = byId.get(answer.record_id);
    const watched = { role: "admin", ceiling: "*" };
    assert.deepEqual(facts.call, { recipient: "agent:a", scope: "read:logs", arguments: { amount: 40 } });
    assert.deepEqual([facts.grant.source_snapshot, facts.source_current], [watched, watched]);
    assert.deepEqual(facts.grant.compare, { watch: ["/role", "/ceiling"] });
    assert.deepEqual([record.source, record.subject], ["registry", "agent:a"]);
    assert.deepEqual(record.boundary, { finding: "declared" });
    const times = [read.started_at, read.ended_at, facts.now].map(Date.parse);
    assert.ok(times[0] <= times[1] && times[1] <= times[2]);

    const folder = tempDir(t);
    await regrant(["component", folder]);
    const digest = createHash("sha256").update(readFileSync(join(folder, "regrant.wasm")));
    assert.equal(record.component, `sha256:${digest.digest("hex")}`);
    const replayed = await regrant(["eval"], { input: JSON.stringify(facts) });
    assert.equal(verdict(JSON.parse(replayed.stdout)), verdict(answer));
    assert.equal((await host.cli(["audit", "key"])).stdout, `${publicKey()}\n`);
    assert.equal((await host.cli(["audit", "export"])).stdout, text);

    // Packed records are bytes, which PostgreSQL prints in hex.
    const packed = store.cluster ? "encode(packed, 'hex')" : "hex(packed)";
    const bytes = Buffer.from(
      (await store.sql(`SELECT ${packed} FROM evidence`)).replaceAll("\n", ""),
      "hex",
    );
    const tables = ["grants", "tokens", "shared_values"].map((table) => `SELECT * FROM ${table};`);
    const rows = (await store.sql(tables.join(""))) + bytes.toString("latin1");
    const secrets = [issued.token, ISSUER, CHECKER, SEED, "source-credential", "unbound-argument"];
    for (const secret of [...secrets, "unwatched-value"]) {
      for (const kept of [text, rows, host.output.stderr]) assert.ok(!kept.includes(secret), secret);
    }
  });

  await t.test("both verifiers accept every reason that a host can give", async (t) => {
    const given = new Map();
    async function expect(reason, checking) {
      const record = await checking;
      assert.equal(record.reason, reason);
      given.set(record.record_id, verdict(record));
    }
    const { check, call } = await issue();
    await expect("source_unchanged", (await issue({ scope: "write read:*" })).check({ scope: "read:a:b" }));
    await expect("source_unchanged", check());
    await expect("no_grant", check({ token: "rg_unknown" }));
    await expect("wrong_recipient", check({ recipient: "agent:b" }));
    await expect("wrong_scope", check({ scope: "read" }));
    await expect("used_up", check({ continues: "r-1" }));
    await expect("expired", (await issue({ ttl: "0.001ms" })).check());
    await expect("pending", (await issue({ pending: true })).check());

    const bound = await issue({ bind: { "/to/1": "x", "/*": null } });
    await expect("source_unchanged", bound.check({ arguments: { to: ["y", "x", "z"], "*": null } }));
    for (const wrong of [undefined, null, "x", { to: ["x"] }, { to: ["y", "x"], a: null }]) {
      await expect("wrong_arguments", bound.check({ arguments: wrong }));
    }
    await host.request("DELETE", `/v1/grants/${bound.grant.grant_id}`);
    await expect("revoked", bound.check());

    const ahead = await fakeClock(t, 10 * MINUTE).host(t, store, sources, options);
    await expect("not_yet_valid", checkOn(host, (await ahead.issue({ source: "registry" })).call));
    const other = await store.host(t, registry.source('watch = ["/pin"]'));
    await expect("source_redefined", checkOn(other, call));

    set({ ...ADMIN, role: "viewer" });
    await expect("source_changed", check());
    set(undefined);
    await expect("subject_gone", check());
    const json = { "content-type": "application/json" };
    for (const [reason, handler] of [
      ["no_answer", (request) => request.socket.destroy()],
      ["source_error", (_, response) => response.writeHead(503).end()],
      ["malformed", (_, response) => response.writeHead(200, json).end('{"error":"busy"}')],
      ["malformed", (_, response) => response.writeHead(200, json).end('{"role":1,"role":2}')],
      ["incomplete", (_, response) => response.writeHead(200, json).end('{"role":')],
      ["not_fresh", (_, response) => response.writeHead(200, { ...json, age: 5 }).end("{}")],
    ]) {
      registry.handler = handler;
      await expect(reason, check());
    }
    registry.handler = undefined;

    set({ role: "admin", n: 5 });
    const counted = await issue({ source: "counted" });
    for (const [n, reason] of [
      [4, "rolled_back"],
      ["7", "source_unchanged"],
      [6, "rolled_back"],
    ]) {
      set({ role: "admin", n });
      await expect(reason, counted.check());
    }
    const onFile = await issue({ source: "file" });
    chmodSync(file, 0o666);
    await expect("agent_writable", onFile.check());
    chmodSync(file, 0o600);

    const { text, byId } = await exportLog(host);
    for (const [id, answer] of given) assert.equal(verdict(byId.get(id).verdict), answer);
    await assertVerifies(text);
  });

  await t.test("both verifiers accept values at the limits", async () => {
    const deep = `${"[".repeat(100)}1e400${"]".repeat(100)}`;
    const wide = (value) => Array.from({ length: 400 }, (_, n) => `"${"é".repeat(100)}${n}":${value}`);
    for (const [before, after] of [
      [deep, deep.replace("1e400", "2e400")],
      ['{"a":"\u2028\\u0000\\n"}', '{"a":"\u0085"}'],
      [`{${wide(1)}}`, `{${wide(2)}}`],
    ]) {
      set(before);
      const { check } = await issue({ source: "whole" });
      assert.equal(verdict(await check()), "ALLOW source_unchanged");
      set(after);
      const record = await check();
      assert.equal(verdict(record), "REFUSED_STALE source_changed");
      assert.ok(record.changed.length < 400);
    }
    await assertVerifies((await exportLog(host)).text);
  });

  await t.test("both verifiers accept the verdicts on generated rules and documents", async () => {
    const counts = { ALLOW: 0, REFUSED_STALE: 0, REFUSED_UNREACHABLE: 0 };
    for (const seed of seeds) {
      set(document(seeded(seed + 100), (same) => same));
      const { check } = await issue({ source: `generated-${seed}` });
      const random = seeded(seed + 200);
      for (let round = 0; round < 12; round++) {
        set(document(seeded(seed + 100), (same, other) => (random() < round / 100 ? other(random) : same)));
        counts[(await check()).decision]++;
      }
    }
    assert.ok(counts.ALLOW > 60 && counts.REFUSED_STALE > 60, JSON.stringify(counts));
    await assertVerifies((await exportLog(host)).text);
  });
});
