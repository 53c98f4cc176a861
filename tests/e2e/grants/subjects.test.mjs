// A grant that a checker key asks for rests on its recipient's own record, unless the source says otherwise.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW, expect, expectFailure, expectProblem } from "../support/expect.mjs";
import { wanted } from "../support/fixtures.mjs";
import { binary, CHECKER, configuration, startHost, succeed, tempDir } from "../support/host.mjs";
import { startRegistry } from "../support/registry.mjs";
import { tables } from "../support/settings.mjs";

test("under init's configuration, a worker cannot ask for a grant on its boss's record", async (t) => {
  const dir = tempDir(t);
  await succeed(binary, ["init", "--agent-elsewhere", "--listen", "127.0.0.1:0"], { cwd: dir });
  const read = (name) => readFileSync(join(dir, name), "utf8");
  const agents = { boss: { scope_ceiling: "*" }, worker: { scope_ceiling: "read:logs" } };
  writeFileSync(join(dir, "roles.json"), JSON.stringify({ agents }));
  const host = await startHost(t, read("regrant.toml"), { dir });
  const ask = "issue --pending --source roles --ttl 1h --recipient worker --scope delete:prod --subject boss";
  const exit = await host.cli(ask.split(" "), { env: { REGRANT_KEY: read("keys/app.key").trim() } });
  expectFailure(exit, 2, /any_subject = true/);
});

test("the subject of a checker's request", async (t) => {
  const members = [
    { kind: "User", name: "agent:a" },
    { kind: "Group", name: "agent:b" },
  ];
  const registry = await startRegistry(t, {
    "agent:a": { owner: "agent:a", scopes: "read:logs" },
    boss: { owner: "boss", scopes: "*", active: true },
    team: { owner: "agent:a", scopes: "*", members },
  });
  const own = { kind: "http", url: `${registry.url}/agents/{subject}`, ceiling: "/scopes" };
  const sources = {
    own,
    required: { ...own, require: { "/active": true } },
    named: { ...own, url: `${registry.url}/agents/{user}` },
    tied: { ...own, require: { "/owner": "{recipient}" } },
    listed: { ...own, require: { "/members/*": { kind: "User", name: "{recipient}" } } },
    open: { ...own, any_subject: true },
  };
  const host = await startHost(t, configuration(tables(sources), { requests: Object.keys(sources) }));
  const ask = (fields) => host.request("POST", "/v1/grants", wanted({ pending: true, ...fields }), CHECKER);

  await t.test("is its recipient, whether or not it says so", async () => {
    for (const subject of [undefined, "agent:a"])
      assert.equal((await ask({ source: "own", subject })).status, 201);
  });

  await t.test("is forbidden otherwise, without a read that would tell who exists", async () => {
    const reads = registry.requests.length;
    for (const fields of [
      ...["boss", "nobody", "AGENT:A", "agent:a ", "agent%3Aa"].map((subject) => ({
        source: "own",
        subject,
      })),
      { source: "own", subject: "boss", idempotency_key: "call-1" },
      { source: "required", subject: "boss" },
      { source: "named", subject: { user: "boss" } },
      { source: "named", subject: { user: "agent:a" } },
      { source: "named", subject: { user: "boss", subject: "agent:a" } },
    ]) {
      expectProblem(
        await ask(fields),
        403,
        "forbidden",
        /\{recipient\}.*any_subject|any_subject.*\{recipient\}/,
      );
    }
    assert.equal(registry.requests.length, reads);
  });

  await t.test("may be a record that `require` ties to the recipient, also inside a table", async () => {
    for (const source of ["tied", "listed"]) {
      assert.equal((await ask({ source, subject: "team" })).status, 201);
      expectProblem(await ask({ source, subject: "team", recipient: "agent:b" }), 422, "unjustified");
      expectProblem(await ask({ source, subject: "boss" }), 422, "unjustified");
    }
  });

  await t.test("may be anyone under `any_subject`, and the approver is shown who", async () => {
    assert.equal((await ask({ source: "open", subject: "boss" })).status, 201);
    assert.match((await host.cli(["grants", "--limit", "1"])).stdout, /subject "boss"/);
  });

  await t.test("an issuer names whom it likes", async () => {
    await expect(await host.issue({ source: "own", subject: "boss" }), ALLOW);
  });
});
