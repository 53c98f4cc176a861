// A grant's state, and the lists that filter by it, on both gates.
import assert from "node:assert/strict";
import { test } from "node:test";
import { grantFor, INSTANT, onBothGates } from "./support/both-gates.mjs";
import { ADMIN, status, VIEWER } from "./support/world.mjs";

const idsIn = async (gate, query) => (await gate.list(query)).grants.map((grant) => grant.grant_id);

await onBothGates(({ world, gate, granted, start }) => {
  test("a grant is stale from a check that finds a change to one that finds none", async () => {
    const { user, check, state } = await granted();
    const states = [];
    for (user.answer of [VIEWER, status(503), ADMIN, status(503)]) {
      await check();
      states.push(await state());
    }
    assert.deepEqual(states, ["stale", "stale", "active", "active"]);
  });

  test("each grant is listed under its one state", async (t) => {
    let own = await start(world);
    t.after(() => own.close());
    const make = (fields) => grantFor(own.gate, world.addUser(), fields);
    const grants = {
      active: [await make()],
      stale: [await make()],
      redefined: [await make({ source: "whole" })],
      pending: [await make({ pending: true })],
      expired: [await make({ ttl: INSTANT }), await make({ ttl: INSTANT, pending: true })],
      used_up: [await make({ uses: 1 })],
      revoked: [await make()],
    };
    grants.stale[0].user.answer = VIEWER;
    for (const [{ check }] of [grants.stale, grants.used_up]) await check();
    assert.equal((await own.gate.revoke(grants.revoked[0].id)).state, "revoked");
    own = await own.restart({ whole: { watch: ["/role"] } });
    for (const [state, made] of Object.entries(grants)) {
      const ids = made.map(({ id }) => id).toReversed();
      assert.deepEqual(
        [await idsIn(own.gate, { state }), await idsIn(own.gate, { status: state })],
        [ids, ids],
      );
      assert.equal((await own.gate.get(ids[0])).state, state);
    }
  });

  test("grants are listed by subject and by source", async () => {
    const user = world.addUser();
    const [own, agents] = [
      await granted({}, user),
      await granted({ recipient: "agent", subject: user.name, source: "whole" }, user),
    ];
    await granted({ source: "whole" });
    assert.deepEqual(await idsIn(gate, { subject: user.name }), [agents.id, own.id]);
    assert.deepEqual(await idsIn(gate, { subject: user.name, source: "whole" }), [agents.id]);
  });

  test("a filter that is not one is an error", async () => {
    for (const query of [
      { state: "live" },
      { status: "live" },
      { status: "active", state: "stale" },
      { subject: {} },
    ])
      await assert.rejects(gate.list(query), { code: "invalid", field: Object.keys(query)[0] });
  });
});
