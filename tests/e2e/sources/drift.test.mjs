// A file or a table has no error pages, so whatever valid thing it comes to hold is drift.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { CHANGED, expect, GONE } from "../support/expect.mjs";
import { tempDir } from "../support/host.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { hostWith } from "../support/settings.mjs";
import { sqlite } from "./support.mjs";

const entry = (text) => `agents:\n  agent:a: ${text}\n`;

test("a change in a file", async (t) => {
  const path = join(tempDir(t), "roles.yaml");
  const plain = { kind: "file", path, select: "/agents/{subject}" };
  const sources = {
    plain,
    watched: { ...plain, watch: ["/role"] },
    counted: { ...plain, version: "/revision" },
    joined: { kind: "all", members: { roles: plain } },
  };
  const [host, grants] = [await hostWith(t, sources), {}];
  writeFileSync(path, entry("{ role: admin, revision: 3 }"));
  for (const source of Object.keys(sources)) grants[source] = await host.issue({ source });

  const changes = [
    ...["{ disabled: true }", "{ error: left the company }", "{ ok: false }"].map((text) => [
      entry(text),
      CHANGED,
    ]),
    ...["revoked", "false", "[viewer]", "{ role: viewer }"].map((text) => [entry(text), CHANGED]),
    ...["agents:\n", "agents: {}\n", "people: {}\n", "# nobody is left\n", "---\n"].map((text) => [
      text,
      GONE,
    ]),
  ];
  for (const [text, outcome] of changes) {
    await t.test(`to ${JSON.stringify(text)} is ${outcome}, under any rules`, async () => {
      writeFileSync(path, text);
      for (const grant of Object.values(grants)) await expect(grant, outcome);
    });
  }

  await t.test("to a scalar leaves nothing of what is watched", async () => {
    writeFileSync(path, entry("revoked"));
    const { condition_delta } = await expect(grants.watched, CHANGED);
    assert.deepEqual(condition_delta, { before: { role: "admin" }, after: {} });
  });

  await t.test("is seen in a record that would be an error or a page over HTTP", async () => {
    writeFileSync(path, entry("{ error: late, roles: [ops], has_more: true }"));
    const grant = await host.issue({ source: "plain" });
    writeFileSync(path, entry("{ error: late, roles: [], has_more: true }"));
    await expect(grant, CHANGED);
  });

  await t.test("to a number's leading zeros is seen, since YAML's readers disagree on them", async () => {
    for (const [before, after] of [
      ["0123", "123"],
      ["0123", "00123"],
      ["0123", "83"],
      ["089", "89"],
      ["-012", "-12"],
      ["+007", "7"],
      ["01.5", "1.5"],
      ["00", "0"],
    ]) {
      writeFileSync(path, entry(`{ account: ${before} }`));
      const grant = await host.issue({ source: "plain" });
      assert.deepEqual(grant.grant.source_snapshot, { account: before });
      writeFileSync(path, entry(`{ account: ${after} }`));
      await expect(grant, CHANGED);
    }
  });
});

test("a table whose every column is replaced has changed", async (t) => {
  const [postgres, path] = [await startPostgres(t), join(tempDir(t), "roles.db")];
  const both = (sql) => Promise.all([postgres.sql(sql), sqlite(path, sql)]);
  await both("CREATE TABLE roles AS SELECT 'admin' AS role, 3 AS revision");
  const query = "SELECT * FROM roles";
  const members = { a: { kind: "postgres", url: postgres.url(), query }, b: { kind: "sqlite", path, query } };
  const sources = {
    ...members,
    "a-counted": { ...members.a, version: "/revision" },
    "b-counted": { ...members.b, version: "/revision" },
    joined: { kind: "all", members },
  };
  const host = await hostWith(t, sources);
  const grants = await Promise.all(Object.keys(sources).map((source) => host.issue({ source })));
  await both("DROP TABLE roles; CREATE TABLE roles AS SELECT 'suspended' AS error");
  for (const grant of grants) await expect(grant, CHANGED);
});
