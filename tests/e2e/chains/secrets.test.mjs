// No answer, log line or record of a chain gives away a token, or a source's value to one who may not see it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startDirectory } from "../support/directory.mjs";
import { pathOf } from "../support/grants.mjs";
import { CHECKER } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { ok } from "../support/renewals.mjs";
import { sqliteStore } from "../support/stores.mjs";
import { grantsOn, killSwitch, SOURCES } from "./support.mjs";

const entry = (title) => ({ title: `private-${title}`, groups: ["support"] });

test("what a chain keeps to itself", async (t) => {
  const [directory, store] = [await startDirectory(t), sqliteStore(t)];
  const host = await store.host(t, directory.sources(SOURCES), { env: { REGRANT_LOG: "debug" } });
  const { root, request, approver, askToDelegate, delegate, approve } = grantsOn(host, directory);
  const [top, by] = [await root({ pending: true }, entry("root")), await approver({}, entry("manager"))];
  const [asked, wider] = [await request({}, entry("asker")), await request({ scope: "*" }, entry("other"))];
  const asChecker = (path, body) => host.request("POST", path, body, CHECKER);
  const asBearer = (method, path) => host.request(method, path, undefined, by.token);

  const answers = [];
  /** Asserts an answer's status and the values that it shows, and keeps it. */
  async function expectShown(asking, status, values = []) {
    const answer = await asking;
    assert.deepEqual(
      [answer.status, [...new Set(answer.text.match(/private-\w+/g))]],
      [status, values],
      answer.text,
    );
    answers.push(answer.text);
  }

  await expectShown(approve(top, by), 200);
  const leaf = await delegate(top, { delegable: true });
  answers.push(JSON.stringify(leaf.grant));

  await t.test("a checker key sees no value of an ancestor's or an approver's", async () => {
    assert.doesNotMatch(JSON.stringify(leaf), /private-/);
    await expectShown(askToDelegate(top, { scope: "*" }), 403);
    await expectShown(askToDelegate(top, { source: "staff" }), 400);
    await expectShown(askToDelegate({ token: `${top.token}x` }), 403);
    await expectShown(approve(wider, by), 403);
    await expectShown(approve(asked, top), 403);
    for (const [each, title] of [
      [top, "root"],
      [by, "manager"],
    ]) {
      each.set(entry("changed"));
      await expectShown(asChecker("/v1/check", leaf.call), 403);
      await expectShown(host.request("POST", "/v1/check", leaf.call), 403, [
        `private-${title}`,
        "private-changed",
      ]);
      await expectShown(askToDelegate(leaf), 409);
      await expectShown(asChecker("/v1/covers", leaf.call), 200);
      await expectShown(asChecker("/v1/introspect", { token: leaf.token }), 200);
      if (each === by) await expectShown(approve(asked, by), 409);
      each.set(entry(title));
    }
    await expectShown(host.request("GET", pathOf(leaf), undefined, CHECKER), 403);
  });

  await t.test("a bearer sees the snapshot of a request that it covers, and no other value", async () => {
    await expectShown(asBearer("GET", "/v1/grants"), 200, ["private-asker"]);
    for (const each of [wider, top, leaf, by]) await expectShown(asBearer("GET", pathOf(each)), 404);
    await expectShown(asBearer("POST", `${pathOf(wider)}/approve`), 403);
    await expectShown(asBearer("POST", `${pathOf(top)}/approve`), 200);
    for (const [each, title] of [
      [asked, "asker"],
      [by, "manager"],
    ]) {
      each.set(entry("changed"));
      await expectShown(asBearer("POST", `${pathOf(asked)}/approve`), 409);
      if (each === by) await expectShown(asBearer("GET", "/v1/grants"), 403);
      each.set(entry(title));
    }
    await expectShown(asBearer("POST", `${pathOf(asked)}/approve`), 200);
  });

  await t.test("no token is in an answer, the host's log, the evidence or the store", async () => {
    await expectShown(killSwitch(host, { recipient: by.call.recipient }), 200);
    const [{ text }, grants] = [await exportLog(host), await ok(host.request("GET", "/v1/grants"))];
    const { stdout, stderr } = await host.stop();
    assert.match(stderr, new RegExp(`grant:${by.id}`));
    assert.doesNotMatch(stdout + stderr, /private-/);
    const places = { answers, grants, text, stdout, stderr, store: await store.sql(".dump") };
    for (const [name, place] of Object.entries(places)) {
      for (const { token } of [top, by, asked, wider, leaf]) {
        assert.ok(!JSON.stringify(place).includes(token.slice("rg_".length)), name);
      }
    }
    await assertVerifies(text);
  });
});
