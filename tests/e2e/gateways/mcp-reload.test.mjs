// MCP clients stay connected while the host reloads its configuration.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMOTED, IN_SUPPORT } from "../support/directory.mjs";
import { CHANGED } from "../support/expect.mjs";
import { reload, withSources } from "../support/reloads.mjs";
import { REDEFINED, RENEWABLE } from "../support/renewals.mjs";
import { outcome, sayYes, toolsOf } from "./support/clients.mjs";
import { AFTER_A_QUESTION, AT_ONCE, approve, inOffice, requestOf } from "./support/office.mjs";
import { CLIENTS } from "./support/task-clients.mjs";
import * as taskServer from "./support/task-server.mjs";

const DEPLOY = { scope: "tool:deploy" };

async function suite(t, { transport, host, open }) {
  const define = (staff) => reload(host, withSources(host.directory.sources({ staff })));

  await t.test("a paused call goes on, on its one use", async (t) => {
    const { client, call, acts } = await open(t, { ...DEPLOY, uses: 1 });
    sayYes(client, () => reload(host));
    assert.equal(outcome(await call("deploy", { questions: 2 })), "deployed");
    assert.equal(outcome(await call("deploy", AT_ONCE)), "BLOCK used_up");
    assert.deepEqual(acts(), ["deployed"]);
  });

  await t.test("a paused call that was only observed is stopped once its source is enforced", async (t) => {
    await define({ ...IN_SUPPORT, mode: "observe" });
    const { grant, client, call, acts } = await open(t, DEPLOY);
    grant.set(DEMOTED);
    sayYes(client, () => define(IN_SUPPORT));
    assert.equal(outcome(await call("deploy", AFTER_A_QUESTION)), CHANGED);
    assert.deepEqual(acts(), []);
  });

  await t.test("a new rule is taken up by the grants that may renew, if they meet it", async (t) => {
    const [renewable, fixed] = [await open(t, { ...DEPLOY, ...RENEWABLE }), await open(t, DEPLOY)];
    await define({ ...IN_SUPPORT, ignore: ["/title"] });
    assert.equal(outcome(await renewable.call("deploy", AT_ONCE)), "deployed");
    assert.equal(outcome(await fixed.call("deploy", AT_ONCE)), REDEFINED);
    await define({ ...IN_SUPPORT, require: { "/title": "lead" } });
    assert.equal(outcome(await renewable.call("deploy", AT_ONCE)), REDEFINED);
    await define(IN_SUPPORT);
  });

  if (transport !== "HTTP") return;
  await t.test("a session meets a new approval rule, and its approval outlasts a reload", async (t) => {
    const { client, call, acts } = await open(t, DEPLOY);
    const rule = 'approval = { tools = ["deploy", "work"], source = "staff" }\n';
    await reload(host, (text) => text.replace("[mcp.files]\n", `$&${rule}`));
    assert.deepEqual(await toolsOf(client), ["deploy", "work"]);
    await approve(host, await requestOf(call("deploy", AT_ONCE)));
    await reload(host);
    assert.equal(outcome(await call("deploy", AT_ONCE)), "deployed");
    await reload(host);
    await requestOf(call("deploy", AT_ONCE));
    assert.deepEqual(acts(), ["deployed"]);
    await reload(host, (text) => text.replace(rule, ""));
  });
}

test("across a reload", (t) => inOffice(t, suite));

test("a task outlasts a reload", (t) =>
  inOffice(
    t,
    async (t, { revision, host, open }) => {
      const { run } = await CLIENTS[revision]((options) =>
        open(t, { scope: "tool:report", uses: 1 }, options),
      );
      assert.equal(outcome(await run(() => reload(host))), "the report for 2030");
    },
    { server: taskServer },
  ));
