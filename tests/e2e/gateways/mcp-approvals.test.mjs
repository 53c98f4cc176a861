// MCP tools of which each call needs approval.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMOTED, GARBLED, IN_SUPPORT, MEMBER, PROMOTED } from "../support/directory.mjs";
import { CHANGED } from "../support/expect.mjs";
import { saved } from "../support/fixtures.mjs";
import { REVOKED, revoke } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { exampleUnder } from "../support/manual.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { RENEWABLE, shown } from "../support/renewals.mjs";
import { postgresStore } from "../support/stores.mjs";
import { outcome } from "./support/clients.mjs";
import { AT_ONCE, approve, inOffice, NO_STANDING, NOT_JUSTIFIED, requestOf } from "./support/office.mjs";
import { until } from "./support/setup.mjs";

const approval = { tools: ["deploy"] };
const STANDING = { scope: "files:read" };
const TO_TEST = { ...AT_ONCE, to: "test" };

/** A client whose call of `deploy` has asked for approval. */
async function asking(t, { open }, fields) {
  const opened = await open(t, { ...STANDING, ...fields });
  const deploy = (args = TO_TEST) => opened.call("deploy", args);
  return { ...opened, deploy, request: await requestOf(deploy()) };
}

async function suite(t, pairing) {
  const { host, open } = pairing;

  await t.test("waits, even if the grant covers it, runs once, and then asks anew", async (t) => {
    const { grant, deploy, request, acts } = await asking(t, pairing, { scope: "tool:*" });
    const told = exampleUnder("mcp.md", "Tools that need approval", "text").trim();
    assert.equal((await deploy()).content[0].text, told.replace(/g-\w+/, request.grant.grant_id));
    const { recipient, scope, bind, uses, ttl_hours } = await shown(host, request);
    assert.deepEqual(
      [recipient, scope, bind, uses, ttl_hours, acts()],
      [grant.call.recipient, "tool:deploy", { "": TO_TEST }, 1, 0.25, []],
    );

    await approve(host, request);
    assert.equal(outcome(await deploy({ to: "test", ...AT_ONCE })), "deployed");
    const next = await requestOf(deploy());
    assert.notDeepEqual(next, request);
    await approve(host, request);
    assert.deepEqual([await requestOf(deploy()), acts()], [next, ["deployed"]]);
  });

  await t.test("is approved for no other arguments, person or grant", async (t) => {
    const { grant, deploy, request, acts } = await asking(t, pairing);
    await approve(host, request);
    for (const args of [AT_ONCE, { ...TO_TEST, to: "production" }, { ...TO_TEST, force: true }])
      assert.notDeepEqual(await requestOf(deploy(args)), request);
    const { recipient } = grant.call;
    for (const fields of [{}, { recipient, subject: recipient }])
      assert.notDeepEqual((await asking(t, pairing, fields)).request, request);
    assert.deepEqual(acts(), []);
  });

  await t.test("stays refused once it is rejected, even after its approval", async (t) => {
    const { deploy, request, acts } = await asking(t, pairing);
    await revoke(host, request);
    const second = await requestOf(deploy(AT_ONCE));
    await approve(host, second);
    await revoke(host, second);
    for (const args of [TO_TEST, TO_TEST, AT_ONCE]) assert.equal(outcome(await deploy(args)), REVOKED);
    assert.deepEqual(acts(), []);
  });

  await t.test("needs a new approval if the facts change, though the standing grant renews", async (t) => {
    const { grant, deploy, request, acts } = await asking(t, pairing, RENEWABLE);
    await approve(host, request);
    grant.set(PROMOTED);
    assert.equal(outcome(await deploy()), CHANGED);
    const next = await requestOf(deploy());
    assert.deepEqual([(await shown(host, next)).source_snapshot, acts()], [PROMOTED, []]);
  });

  await t.test("keeps its approval through an outage", async (t) => {
    const { grant, deploy, request } = await asking(t, pairing);
    await approve(host, request);
    grant.set(GARBLED);
    assert.equal(outcome(await deploy()), "REFUSED_UNREACHABLE malformed");
    grant.set(MEMBER);
    assert.equal(outcome(await deploy()), "deployed");
  });

  await t.test("neither runs nor asks after a demotion", async (t) => {
    const { grant, deploy, request, acts } = await asking(t, pairing, RENEWABLE);
    await approve(host, request);
    grant.set(DEMOTED);
    for (const args of [TO_TEST, AT_ONCE]) assert.equal(outcome(await deploy(args)), CHANGED);
    assert.deepEqual(acts(), []);
  });

  await t.test("neither runs nor asks once the standing grant is revoked", async (t) => {
    const { grant, deploy, request, acts } = await asking(t, pairing);
    await approve(host, request);
    await grant.revoke();
    for (const args of [TO_TEST, AT_ONCE]) assert.match(outcome(await deploy(args)), NO_STANDING);
    assert.deepEqual(acts(), []);
  });

  await t.test("cannot be asked for with a grant that is pending or used up", async (t) => {
    const pending = await open(t, { ...STANDING, pending: true });
    const spent = await open(t, { ...STANDING, uses: 1 });
    assert.equal(outcome(await spent.call("read_text_file", { path: saved(t, "note", "read") })), "read");
    for (const { call } of [pending, spent])
      assert.match(outcome(await call("deploy", AT_ONCE)), NO_STANDING);
  });
}

test("a call that needs approval", (t) => inOffice(t, suite, { approval }));

test("a rejected call asks anew once its request has expired", (t) =>
  inOffice(
    t,
    async (t, { host, open }) => {
      const { call, acts } = await open(t, STANDING);
      const grantOf = async () => (await call("deploy", AT_ONCE))._meta?.["regrant/record"].grant_id;
      const grant_id = await until(grantOf, "a request");
      await revoke(host, { grant: { grant_id } });
      await until(async () => ![undefined, grant_id].includes(await grantOf()), "another request");
      assert.deepEqual(acts(), []);
    },
    { approval: { ...approval, ttl: "500ms" } },
  ));

test("on several hosts", async (t) => {
  async function suite(t, pairing) {
    const { host, connectWith } = pairing;
    const second = await host.another(t);
    const { grant, call, request, acts } = await asking(t, pairing);
    const there = await connectWith(t, grant.token, { on: second });
    const calls = [call, there.call];
    let waiting = request;

    await t.test("of many calls at once, one runs for each approval", async () => {
      for (const round of [1, 2, 3]) {
        for (const call of calls) assert.deepEqual(await requestOf(call("deploy", TO_TEST)), waiting);
        await approve(host, waiting);
        const results = await together(12, (index) => calls[index % 2]("deploy", TO_TEST));
        const refusals = results.map(outcome).filter((text) => text !== "deployed");
        assert.match(refusals.join(), /^(BLOCK (pending|used_up),?){11}$/);
        assert.equal(acts().length, round);
        waiting = await requestOf(call("deploy", TO_TEST));
      }
    });

    await t.test("a host that has restarted runs the approval that is left, and no used one", async (t) => {
      await approve(second, waiting);
      await there.client.close();
      await second.stop();
      const { call } = await connectWith(t, grant.token, { on: await host.another(t, { dir: second.dir }) });
      assert.equal(outcome(await call("deploy", TO_TEST)), "deployed");
      await requestOf(call("deploy", TO_TEST));
      assert.equal(acts().length, 4);
    });
  }
  await inOffice(t, suite, { approval, store: await postgresStore(await startPostgres(t)) });
});

test("an approval that rests on another source does not outlast a demotion at the standing grant's", (t) =>
  inOffice(
    t,
    async (t, pairing) => {
      const { grant, deploy, request, acts } = await asking(t, pairing);
      await approve(pairing.host, request);
      grant.set(DEMOTED);
      assert.equal((await deploy()).isError, true);
      assert.deepEqual(acts(), []);
    },
    {
      rules: { staff: IN_SUPPORT, titles: { watch: ["/title"], require: { "/title": "agent" } } },
      approval: { ...approval, source: "titles" },
    },
  ));

test("nothing is asked for that the approval's own source does not justify", (t) =>
  inOffice(
    t,
    async (t, { open }) => {
      const { call, acts } = await open(t, STANDING);
      assert.match(outcome(await call("deploy", AT_ONCE)), NOT_JUSTIFIED);
      assert.deepEqual(acts(), []);
    },
    {
      rules: { staff: IN_SUPPORT, titles: { watch: ["/title"], require: { "/title": "director" } } },
      approval: { ...approval, source: "titles" },
    },
  ));

test("an approval is for one tool, though another has its scope", (t) =>
  inOffice(
    t,
    async (t, { host, open }) => {
      const { call, acts } = await open(t, STANDING);
      const args = { ...AT_ONCE, path: saved(t, "note", "read") };
      await approve(host, await requestOf(call("read_text_file", args)));
      await requestOf(call("deploy", args));
      assert.deepEqual(acts(), []);
    },
    { scopes: { deploy: "files:read" }, approval: { tools: ["deploy", "read_text_file"] } },
  ));
