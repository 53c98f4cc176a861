// subscriptions/listen needs the authority for everything that it listens to.
import assert from "node:assert/strict";
import { test } from "node:test";
import { onEveryPairing, refusedAs } from "./support/clients.mjs";
import { makingTasks, NO_SUCH_TASK, startTask } from "./support/tasks.mjs";
import { fate, onEachTransport, request } from "./support/wire.mjs";

const LISTEN = "mcp:subscriptions:listen";
const [TODAY, SECRET] = ["note://today", "note://secret"];
const TODAY_SCOPE = "resource:note%3A%2F%2Ftoday";

test("the official client listens only to a resource that its grant covers", (t) =>
  onEveryPairing(
    t,
    async (t, { open }) => {
      const { client } = await open(t, { scope: `${LISTEN} ${TODAY_SCOPE}` });
      const listen = (uri) => client.listen({ resourceSubscriptions: [uri] });
      await (await listen(TODAY)).close();
      await assert.rejects(listen(SECRET), refusedAs("BLOCK wrong_scope"));
    },
    { revisions: ["2026-07-28"] },
  ));

test("subscriptions/listen", (t) =>
  onEachTransport(t, async (t, { open }) => {
    async function listener(t, fields) {
      const wire = await open(t, fields);
      const listen = async (notifications, more) =>
        fate(await wire.ask(request("subscriptions/listen", { notifications, ...more })));
      return { ...wire, listen, to: (...resourceSubscriptions) => listen({ resourceSubscriptions }) };
    }

    await t.test("needs the scope of each resource, wherever it is in the list", async (t) => {
      const { to, listen, server } = await listener(t, { scope: `${LISTEN} ${TODAY_SCOPE}` });
      for (const uris of [[SECRET], [TODAY, SECRET], [SECRET, TODAY], ["*"], [`${TODAY}/../secret`]])
        assert.equal(await to(...uris), "BLOCK wrong_scope", uris.join());
      assert.equal(
        await listen({ toolsListChanged: true, resourceSubscriptions: [SECRET] }),
        "BLOCK wrong_scope",
      );
      assert.deepEqual(server.received, []);
      assert.deepEqual([await to(TODAY), await to()], ["forwarded", "forwarded"]);
    });

    await t.test("needs its own scope too", async (t) => {
      const { to } = await listener(t, { scope: "resource:*" });
      assert.equal(await to(TODAY), "BLOCK wrong_scope");
    });

    await t.test("spends a use on itself and on each resource, with a record of each", async (t) => {
      const { to, grant } = await listener(t, { scope: `${LISTEN} resource:*`, uses: 5 });
      assert.deepEqual([await to(TODAY, "a b"), await grant.used()], ["forwarded", 3]);
      const scopes = (await grant.decisions()).map((record) => record.case.call.scope);
      assert.deepEqual(scopes.sort(), [LISTEN, "resource:a%20b", TODAY_SCOPE]);
      assert.equal(await to(TODAY, SECRET), "BLOCK used_up");
    });

    await t.test("takes 100 resources, and no more", async (t) => {
      const { to, grant, server } = await listener(t, { scope: "*" });
      const uris = Array.from({ length: 101 }, (_, index) => `note://${index}`);
      assert.deepEqual([await to(...uris), await grant.decisions(), server.received], [-32602, [], []]);
      assert.equal(await to(...uris.slice(1)), "forwarded");
    });

    await t.test("checks each task as the continuation of its call", async (t) => {
      const { ask, listen, grant, server } = await listener(t, { scope: `${LISTEN} tool:report` });
      server.result = makingTasks();
      await ask(startTask("mine"));
      assert.equal(await listen({ taskIds: ["mine"] }), "forwarded");
      const [call, ...later] = await grant.decisions();
      assert.deepEqual(later.map((record) => [record.case.call.scope, record.continues]).sort(), [
        [LISTEN, undefined],
        ["tool:report", `r-${call.seq}`],
      ]);
      assert.equal(await listen({ taskIds: ["mine", "theirs"] }), NO_SUCH_TASK);
      assert.equal(server.received.length, 2);
    });

    await t.test("is rejected if the server could find a list in it that was not checked", async (t) => {
      const { ask, listen, server } = await listener(t, { scope: "*" });
      const lists = [SECRET, [[SECRET]], [{ uri: SECRET }], [TODAY, 1], { 0: SECRET }, true];
      const filters = [
        ...[
          "ResourceSubscriptions",
          "resourcesubscriptions",
          "reſourceSubscriptions",
          "taskIDs",
          "tas\u212aIds",
        ].map((key) => [{ [key]: [SECRET] }]),
        ...lists.flatMap((list) => [[{ resourceSubscriptions: list }], [{ taskIds: list }]]),
        [{ resourceSubscriptions: [], RESOURCESUBSCRIPTIONS: [SECRET] }],
        [undefined, { Notifications: { resourceSubscriptions: [SECRET] } }],
        [[false, false, false, [SECRET]]],
      ];
      for (const filter of filters)
        assert.match(String(await listen(...filter)), /^-3260[02]$/, JSON.stringify(filter));
      const byPosition = request("subscriptions/listen", [{ resourceSubscriptions: [SECRET] }]);
      assert.equal(fate(await ask(byPosition)), -32602);
      assert.deepEqual(server.received, []);
    });
  }));
