// SIGHUP puts an edited configuration in force, and no check fails for it.
import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { DAY, fakeClock } from "../support/clock.mjs";
import { DEMOTED, IN_SUPPORT, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect, expectNoGrant, expectProblem } from "../support/expect.mjs";
import { FORWARD_AUTH, GATEWAYS } from "../support/gateways.mjs";
import { eventually } from "../support/grants.mjs";
import { CHECKER, tempDir, verdict } from "../support/host.mjs";
import { holdReads, tally, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { editConfiguration, reload, withSources } from "../support/reloads.mjs";
import { asIssuer, ok, REDEFINED } from "../support/renewals.mjs";
import { eachStore, sqliteStore } from "../support/stores.mjs";

const SECRET = "another-secret-for-tests";
const key = (role, secret = `secret = "${SECRET}"`) =>
  `[[keys]]\nname = "new"\nrole = "${role}"\n${secret}\n`;
const forwardAuth = GATEWAYS["forward auth"];

test("a reload replaces", async (t) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t)];
  const host = await clock.host(t, sqliteStore(t), FORWARD_AUTH + directory.sources());
  const issued = await directory.grant(host, { ttl: "30d" });
  let original;
  await reload(host, (text) => (original = text));
  const become = (change = (text) => text) => reload(host, () => change(original));
  const check = (secret) => host.request("POST", "/v1/check", issued.call, secret);
  t.beforeEach(() => become());

  await t.test("keys, also on a connection that is open", async () => {
    expectProblem(await check(SECRET), 401, "unauthorized");
    await become((text) => text + key("issuer"));
    await ok(host.request("GET", "/v1/grants", undefined, SECRET));
    await become((text) => text + key("checker"));
    expectProblem(await host.request("GET", "/v1/grants", undefined, SECRET), 403, "forbidden");
    await ok(check(SECRET));
    await become((text) => text.replace(CHECKER, `${CHECKER}-2`));
    for (const old of [SECRET, CHECKER]) expectProblem(await check(old), 401, "unauthorized");
    await ok(check(`${CHECKER}-2`));
  });

  await t.test("a secret in a file of its own", async () => {
    const save = (secret) => writeFileSync(join(host.dir, "new.key"), secret, { mode: 0o600 });
    save(SECRET);
    await become((text) => text + key("checker", 'secret_file = "new.key"'));
    save(`${SECRET}-2`);
    await ok(check(SECRET));
    await reload(host);
    expectProblem(await check(SECRET), 401, "unauthorized");
    await ok(check(`${SECRET}-2`));
  });

  await t.test("sources", async () => {
    const { fields } = directory.add();
    await become(withSources(directory.sources({ added: IN_SUPPORT })));
    await expect(await host.issue({ ...fields, source: "added" }), ALLOW);
    await expectNoGrant(host, fields, 400, /staff/);
    await expect(issued, REDEFINED);
    await become();
    await expect(issued, ALLOW);
  });

  await t.test("a source's credential, and its grants hold", async () => {
    await become(withSources(directory.sources({ staff: { ...IN_SUPPORT, headers: { "X-Key": SECRET } } })));
    await expect(issued, ALLOW);
    assert.equal(directory.requests.at(-1).headers["x-key"], SECRET);
  });

  await t.test("routes", async () => {
    const answer = async () => (await forwardAuth(host, issued.call)).record;
    assert.equal(verdict(await answer()), ALLOW);
    await become((text) => text.replace('scope = "read:logs"', 'scope = "audit:logs"'));
    assert.equal(verdict(await answer()), "BLOCK wrong_scope");
    await become((text) => text.replace(FORWARD_AUTH, ""));
    assert.equal((await answer()).code, "no_route");
  });

  await t.test("public_url", async () => {
    await become((text) => `public_url = "https://gate.example.com"\n${text}`);
    const metadata = await ok(host.request("GET", "/.well-known/authzen-configuration"));
    assert.equal(metadata.policy_decision_point, "https://gate.example.com");
  });

  await t.test("retention", async (t) => {
    const folder = tempDir(t);
    clock.set(5 * DAY);
    await expect(issued, ALLOW);
    await become((text) => `${text}[retention]\nkeep = "2d"\nfolder = ${JSON.stringify(folder)}\n`);
    await eventually("an archived part", () => readdirSync(folder).some((name) => name.endsWith(".jsonl")));
    await become();
  });
});

test("a read that is under way at a reload", async (t) => {
  const directory = await startDirectory(t);
  const host = await sqliteStore(t).host(t, directory.sources());
  async function across(begin, staff) {
    const reads = holdReads(directory);
    const answer = begin();
    await reads.arrived;
    await reload(host, withSources(directory.sources({ staff })));
    reads.release();
    return answer;
  }
  const forLeads = { ...IN_SUPPORT, require: { "/title": "lead" } };
  t.beforeEach(() => reload(host, withSources(directory.sources())));

  await t.test("decides its check by the old rules", async () => {
    const issued = await directory.grant(host);
    assert.equal(verdict(await across(issued.check, forLeads)), ALLOW);
    await expect(issued, REDEFINED);
  });

  await t.test("gives no grant that the new rules would not", async () => {
    await expect(await across(() => directory.grant(host), forLeads), REDEFINED);
  });

  await t.test("nor such a renewal", async () => {
    const issued = await directory.grant(host);
    await across(() => asIssuer(host, issued), forLeads);
    await expect(issued, REDEFINED);
  });
});

eachStore("reloads under load fail no check", async (t, store) => {
  const directory = await startDirectory(t);
  const host = await store.host(t, FORWARD_AUTH + directory.sources());
  const [good, counted, demoted] = [
    await directory.grant(host),
    await directory.grant(host, { uses: 1_000_000 }),
    await directory.grant(host),
  ];
  demoted.set(DEMOTED);
  const ways = [
    async (host, call) => ({ record: (await host.request("POST", "/v1/check", call, CHECKER)).body }),
    ...Object.values(GATEWAYS),
  ];
  const answers = new Map([good, counted, demoted].map((issued) => [issued, []]));
  let [isOver, rounds] = [false, 0];
  const load = together(12, async (index) => {
    for (; !isOver; rounds++) {
      for (const [{ call }, records] of answers) records.push((await ways[index % 3](host, call)).record);
    }
  });

  const edit = (round) => (text) =>
    text.slice(0, text.indexOf("[forward_auth")) +
    FORWARD_AUTH.replace(
      "routes = [",
      `routes = [{ method = "GET", path = "/v${round}", scope = "other" },`,
    ) +
    directory.sources({ staff: { ...IN_SUPPORT, timeout: `${30 + round}s` }, [`extra-${round}`]: {} }) +
    key("checker", `secret = "${SECRET}-${round}"`);
  async function reloads() {
    for (let round = 0; round < 15; round++) {
      assert.equal((await reload(host, edit(round))).redefined, 0);
      const target = rounds + 12;
      await eventually("more checks", () => rounds >= target);
    }
    // Signals that come faster than reloads: the last edit is the one that stays.
    for (let round = 15; round <= 25; round++) {
      editConfiguration(host, edit(round));
      process.kill(host.pid, "SIGHUP");
    }
    await eventually(
      "the last edit",
      async () => (await good.check({}, `${SECRET}-25`)).decision === "ALLOW",
    );
  }
  await Promise.all([load, reloads().finally(() => (isOver = true))]);

  assert.deepEqual([...answers.values()].map(tally), [
    { [ALLOW]: rounds },
    { [ALLOW]: rounds },
    { [CHANGED]: rounds },
  ]);
  await assertVerifies((await exportLog(host)).text);
  assert.equal((await host.stop()).code, 0);
});
