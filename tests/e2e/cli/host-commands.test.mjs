// The commands that are clients of a host: issue, check, revoke and grants.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOW, CHANGED, expectFailure } from "../support/expect.mjs";
import { ADMIN, aCase, hostOnRegistry, saved } from "../support/fixtures.mjs";
import { CHECKER, ISSUER, regrant, tempDir, verdict } from "../support/host.mjs";
import { atTerminal } from "../support/terminal.mjs";

const CALL = ["--recipient", "agent:a", "--scope", "read:logs"];
const ISSUE = ["issue", ...CALL, "--source", "registry", "--ttl", "1h"];
const ESC = "\u001b";

test("the command line against a host", async (t) => {
  const { registry, host } = await hostOnRegistry(t, { registry: { ceiling: "/scope_ceiling" } });
  const env = { REGRANT_URL: host.url, REGRANT_KEY: ISSUER };
  const json = async (...args) => JSON.parse((await host.cli([...args, "--json"])).stdout);
  const set = (fields) => Object.assign(registry.entries, { "agent:a": { ...ADMIN, ...fields } });
  const down = () => Object.assign(registry, { handler: (_, response) => response.writeHead(500).end() });
  t.afterEach(() => Object.assign(registry, { handler: undefined }) && set({}));

  await t.test("issue prints only the token, and check exits by the decision", async () => {
    const issued = await host.cli(ISSUE);
    assert.match(issued.stdout, /^rg_[\w-]{43}\n$/);
    const [, id] = /^(g-\w+) \(active\)/.exec(issued.stderr);
    const check = ["check", "--token", issued.stdout, ...CALL];
    for (const [step, code, outcome] of [
      [() => {}, 0, ALLOW],
      [() => set({ role: "viewer" }), 11, CHANGED],
      [down, 12, "REFUSED_UNREACHABLE source_error"],
      [async () => assert.equal((await json("revoke", id)).status, "revoked"), 10, "BLOCK revoked"],
    ]) {
      await step();
      const [text, data] = [await host.cli(check), await host.cli([...check, "--json"])];
      assert.deepEqual([text.code, data.code, verdict(JSON.parse(data.stdout))], [code, code, outcome]);
      assert.equal(text.stdout.split("\n")[0], outcome.replace(/ (.*)/, " ($1)"));
    }
  });

  await t.test("--bind and --arguments keep numbers exact", async () => {
    const { token } = await json(...ISSUE, "--bind", "/id=81234567890123457", "--bind", '/to="a=b"');
    const check = (id) => json("check", "--token", token, ...CALL, "--arguments", `{"to":"a=b","id":${id}}`);
    assert.equal(verdict(await check("81234567890123457")), ALLOW);
    assert.equal(verdict(await check("81234567890123456")), "BLOCK wrong_arguments");
  });

  await t.test("grants lists, filters, pages and shows", async () => {
    const fields = { source: "registry", recipient: "b&c|d", subject: "agent:a" };
    const [older, newer] = [(await host.issue(fields)).grant, (await host.issue(fields)).grant];
    const list = ["grants", "--recipient", "b&c|d"];
    assert.deepEqual((await json(...list)).grants, [newer, older]);
    const first = await host.cli([...list, "--limit", "1"]);
    assert.match(first.stdout, new RegExp(`\\| ${newer.grant_id} \\| active \\| b&c\\\\\\|d +\\| read:logs`));
    assert.match(first.stdout, /\| uses +\|.*\| no limit +\|/s);
    assert.deepEqual((await json(...list, "--after", /--after (\S+)/.exec(first.stderr)[1])).grants, [older]);
    assert.equal((await host.cli([...list, "--status", "revoked"])).stdout, "No grants.\n");
    assert.match((await host.cli(["grants", older.grant_id])).stdout, /snapshot.*"role": "admin"/s);
  });

  await t.test("bad input exits 2, a source that is down 12, and a host that is down 1", async (t) => {
    set({ scope_ceiling: "write:logs" });
    for (const [args, message, env] of [
      [ISSUE, /does not justify.*"write:logs"/],
      [ISSUE.with(-1, "soon"), /ttl: expected/],
      [ISSUE.with(-3, "nowhere"), /the sources are: registry/],
      [[...ISSUE, "--bind", "/to=acme"], /double quotes/],
      [[...ISSUE, "--bind", "/a=1", "--bind", "/a=2"], /twice/],
      [["revoke", "../audit/key"], /no such grant/],
      [["grants"], /needs an auditor or an issuer key.*REGRANT_KEY/, { REGRANT_KEY: CHECKER }],
      [["revoke", "g-1"], /needs an issuer key.*REGRANT_KEY/, { REGRANT_KEY: CHECKER }],
      [["grants"], /does not know that key.*REGRANT_KEY/, { REGRANT_KEY: "not-a-key-of-this-host" }],
      [["grants"], /REGRANT_URL: must start with https:/, { REGRANT_URL: new URL(host.url).host }],
      [["check", ...CALL], /set REGRANT_GRANT .* or give --token/],
      [["audit", "export", "--before", "last week"], /--before.*\d{4}-/],
    ]) {
      expectFailure(await host.cli(args, { env }), 2, message);
    }
    expectFailure(await regrant(["grants"], { cwd: tempDir(t) }), 2, /set REGRANT_URL and REGRANT_KEY/);
    down();
    expectFailure(await host.cli(ISSUE), 12, /unreachable/);

    const check = () => host.cli(["check", "--token", "t", ...CALL], { env: { REGRANT_URL: registry.url } });
    registry.handler = (_, response) => response.end('{"ok":true}');
    expectFailure(await check(), 1, /not as a Regrant host does/);
    registry.handler = (request) => request.socket.destroy();
    expectFailure(await check(), 1, /no answer from the host/);
  });

  await t.test(
    "a terminal gets colours, with drift and outage apart; a pipe and NO_COLOR get none",
    async () => {
      const check = ["check", "--token", (await host.issue({ source: "registry" })).token, ...CALL];
      set({ role: "viewer" });
      const { stdout: stale, code } = await atTerminal(check, { env });
      assert.equal(code, 11);
      for (const painted of ["33mREFUSED_STALE", "1m/role", '31m  - "admin"', '32m  + "viewer"']) {
        assert.ok(stale.includes(`${ESC}[${painted}`), stale);
      }
      assert.ok(!(await host.cli(check)).stdout.includes(ESC));
      assert.ok(!(await atTerminal(check, { env: { ...env, NO_COLOR: "1" } })).stdout.includes(ESC));
      down();
      assert.ok((await atTerminal(check, { env })).stdout.includes(`${ESC}[36mREFUSED_UNREACHABLE`));
    },
  );

  await t.test("escapes in a source, a grant or a file stay text at a terminal", async (t) => {
    const invisible = ["\u202e", "\u{e0041}", "\ufeff", "\u2060"];
    const unprintable = [`${ESC}]0;title\u0007`, `${ESC}[2J`, "\u009b2J", ...invisible, "\rALLOW"];
    const [hostile, name] = [unprintable.join(""), "agent:\u202e\u009b2J"];
    set({ [hostile]: hostile });
    const fields = {
      source: "registry",
      subject: "agent:a",
      recipient: name,
      bind: { [`/${hostile}`]: hostile },
    };
    const pending = await host.issue({ ...fields, pending: true });
    const check = ["check", "--token", (await host.issue({ source: "registry" })).token, ...CALL];
    set({ [hostile]: `${hostile}!`, scope_ceiling: hostile });
    const file = (value) => saved(t, "input.json", JSON.stringify(value));
    for (const args of [
      check,
      [...check, "--json"],
      ISSUE,
      ["grants"],
      ["revoke", pending.grant.grant_id],
      ["eval", file(aCase({ source_current: { role: hostile } }))],
      ["eval", file(aCase({ [hostile]: 1 }))],
      ["packet", file([aCase({ id: hostile, description: hostile })])],
    ]) {
      const { stdout } = await atTerminal(args, { env });
      for (const text of unprintable)
        assert.ok(!stdout.includes(text), `${args[0]}: ${JSON.stringify(stdout)}`);
      assert.match(stdout, /\\u001b\[2J\\u009b2J\\u202e\\udb40\\udc41\\ufeff\\u2060/, args[0]);
    }
    assert.equal(
      (await json(...check)).condition_delta.after[hostile],
      `${hostile}!`,
      "JSON is the same JSON",
    );
  });
});
