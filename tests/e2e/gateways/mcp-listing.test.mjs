// `tools/list` shows what the grant covers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMOTED } from "../support/directory.mjs";
import { CHANGED } from "../support/expect.mjs";
import { shown, storyOf } from "../support/renewals.mjs";
import { outcome, toolsOf } from "./support/clients.mjs";
import { AT_ONCE, inOffice } from "./support/office.mjs";
import { onEachTransport, request } from "./support/wire.mjs";

async function suite(t, { host, open }) {
  await t.test("has the tools in scope, by their mapped scope, and those that can be approved", async (t) => {
    const lists = {
      "tool:*": ["deploy", "meet", "work"],
      "files:read": ["meet", "read_text_file"],
      "tool:read_text_file tool:deploy": ["deploy", "meet"],
    };
    const clients = await Promise.all(Object.keys(lists).map((scope) => open(t, { scope })));
    assert.deepEqual(await Promise.all(clients.map(({ client }) => toolsOf(client))), Object.values(lists));
  });

  await t.test(
    "reads and spends nothing, outlasts a stale grant, and is empty for a revoked one",
    async (t) => {
      const { grant, client, call } = await open(t, { scope: "tool:deploy", uses: 1 });
      const reads = host.directory.requests.length;
      assert.deepEqual(await toolsOf(client), ["deploy", "meet"]);
      assert.deepEqual(
        [host.directory.requests.length, (await shown(host, grant)).used, await storyOf(host, grant)],
        [reads, 0, []],
      );
      grant.set(DEMOTED);
      assert.equal(outcome(await call("deploy", AT_ONCE)), CHANGED);
      assert.deepEqual(await toolsOf(client), ["deploy", "meet"]);
      await grant.revoke();
      assert.deepEqual(await toolsOf(client), []);
    },
  );
}

test("the list of tools", (t) => inOffice(t, suite, { approval: { tools: ["meet"] } }));

test("a page of tools keeps its cursor, and is for no shared cache", (t) =>
  onEachTransport(t, async (t, { open }) => {
    const { ask, server } = await open(t, { scope: "tool:mine" });
    const mine = { name: "mine", description: "two\nlines" };
    server.result = () => ({ cacheScope: "public", tools: [{ name: "other" }, mine, {}], nextCursor: "2" });
    const { result } = await ask(request("tools/list", {}));
    assert.deepEqual(result, { cacheScope: "private", tools: [mine], nextCursor: "2" });
  }));
