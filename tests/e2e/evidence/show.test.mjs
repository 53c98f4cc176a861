// One record: GET /v1/audit/records/{record_id} and `regrant audit show`.
import assert from "node:assert/strict";
import { expectFailure } from "../support/expect.mjs";
import { wanted } from "../support/fixtures.mjs";
import { issue, pathOf, revoke } from "../support/grants.mjs";
import { ISSUER, regrant, verdict } from "../support/host.mjs";
import { parseExact, recordsOn } from "../support/records.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";
import { atTerminal } from "../support/terminal.mjs";

eachStore("showing a record", async (t, store) => {
  const registry = await startRegistry(t, { "agent:a": '{"role":"admin","id":81234567890123457}' });
  const host = await store.host(t, registry.source());
  const show = async (...args) => (await host.cli(["audit", "show", ...args])).stdout;
  const issued = await issue(host, { pending: true, uses: 9, bind: { "/n": 1 } });
  await host.request("POST", `${pathOf(issued)}/approve`);
  const call = { arguments: { n: 1 }, reference: "job-7" };
  const answers = [await issued.check(call), await issued.check()];
  registry.entries["agent:a"] = '{"role":"admin","id":81234567890123456}';
  const stale = await issued.check(call);
  registry.handler = (_, response) => response.writeHead(503).end();
  answers.push(stale, await issued.check(call), await issued.check({ token: "rg_unknown" }));
  registry.handler = undefined;
  await revoke(host, issued);

  await t.test("--json has the export's record, with its values in place and its numbers exact", async () => {
    for (const { prev, ...record } of await recordsOn(host, parseExact)) {
      const id = `r-${record.seq}`;
      const whole = parseExact(await show(id, "--json"));
      assert.deepEqual(whole, parseExact((await host.request("GET", `/v1/audit/records/${id}`)).text));
      const { record_id, changes, prev: _, ...shown } = whole;
      assert.deepEqual([record_id, shown], [id, record]);
      const change = {
        path: "/id",
        before: { number: "81234567890123457" },
        after: { number: "81234567890123456" },
      };
      assert.deepEqual(changes, id === stale.record_id ? [change] : undefined);
    }
  });

  await t.test("--json has the record's link to the one before", async () => {
    const [first] = await recordsOn(host);
    assert.equal(JSON.parse(await show("r-2", "--json")).prev, first.hash);
  });

  await t.test("`regrant eval` takes that as it is, and gives the same verdict", async () => {
    for (const answer of answers) {
      const { stdout, stderr } = await regrant(["eval"], { input: await show(answer.record_id, "--json") });
      assert.notEqual(stdout, "", stderr);
      const again = JSON.parse(stdout);
      assert.deepEqual([verdict(again), again.changed], [verdict(answer), answer.changed]);
    }
  });

  await t.test("people are told who, what, when and why", async () => {
    const text = await show(stale.record_id);
    assert.equal(text.split("\n")[0], `${stale.record_id}: REFUSED_STALE (source_changed)`);
    for (const fact of [stale.decision_timestamp, issued.grant.grant_id, "job-7", "agent:a", "read:logs"]) {
      assert.ok(text.includes(fact), `${fact} is not in ${text}`);
    }
    assert.match(text, /\/id\n +- 81234567890123457\n +\+ 81234567890123456\n$/);
  });

  await t.test("a record that is not there is not found, and no other is shown in its place", async () => {
    for (const id of ["r-0", "r-9999"]) {
      assert.equal((await host.request("GET", `/v1/audit/records/${id}`)).status, 404, id);
      expectFailure(await host.cli(["audit", "show", id]), 2, /record/);
    }
    expectFailure(await host.cli(["audit", "show", "seven"]), 2, /record_id/);
  });

  await t.test("users' text stays text, in a list and in a record", async () => {
    const mark = "\u001b[8m\u009b2J\r\n| r-99 | ALLOW\u202e";
    const visible = "x | y\u202e";
    registry.entries["agent:a"] = { [mark]: 1 };
    const { check } = await issue(host, { bind: { "/to": mark } });
    registry.entries["agent:a"] = { [mark]: mark };
    const marked = [
      await check({ arguments: { to: mark }, reference: visible }),
      await check({ recipient: visible, scope: "x|y" }),
    ];
    await host.request("POST", "/v1/grants", wanted({ recipient: visible }));
    const commands = [...marked.map(({ record_id }) => ["show", record_id]), ["list", "--limit", "3"]];
    for (const args of commands) {
      assert.ok(args[1], JSON.stringify(marked));
      const env = { REGRANT_URL: host.url, REGRANT_KEY: ISSUER };
      const { code, stdout, text } = await atTerminal(["audit", ...args], { env });
      const piped = (await host.cli(["audit", ...args])).stdout;
      const json = (await host.cli(["audit", ...args, "--json"])).stdout;
      assert.equal(code, 0, text);
      assert.ok(!stdout.includes("\u001b[8m"), text);
      for (const printed of [text, piped, json]) {
        assert.doesNotMatch(printed, /(?!\n)[\p{Cc}\p{Cf}]|^\| r-99/mu);
        assert.match(printed, /\\u202e/);
      }
    }
  });
});
