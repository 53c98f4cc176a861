// `match`, on both gates.
import assert from "node:assert/strict";
import { test } from "node:test";
import { onBothGates } from "./support/both-gates.mjs";

const SOURCES = {
  support: { match: { "/groups/*": { any_of: ["support", "leads"], none_of: ["suspended"] } } },
  members: { match: { "/members/*": { any_of: ["{recipient}"] }, "/team": { any_of: ["{subject}"] } } },
};

const inGroups = (...groups) => JSON.stringify({ groups });

await onBothGates(({ world, granted }) => {
  test("only the elements that are named are kept and compared", async () => {
    const { user, grant, reason } = await granted(
      { source: "support" },
      world.addUser(inGroups("support", "golf")),
    );
    assert.deepEqual(grant.source_snapshot, { groups: ["support"] });
    for (const [groups, expected] of [
      [["chess", "support"], "source_unchanged"],
      [["support", "suspended"], "source_changed"],
      [["golf"], "source_changed"],
    ]) {
      user.answer = inGroups(...groups);
      assert.equal(await reason(), expected, String(groups));
    }
  });

  test("a record that does not match justifies no grant", async () => {
    for (const answer of [inGroups("golf"), inGroups("leads", "suspended"), '{"name":"ada"}'])
      await assert.rejects(granted({ source: "support" }, world.addUser(answer)), { code: "unjustified" });
  });

  test("placeholders stand for the recipient and the subject", async () => {
    const team = world.addUser('{"team":"ops","members":["ada","bob"]}', `ops-${crypto.randomUUID()}`);
    const answer = (...members) => JSON.stringify({ team: team.name, members });
    const ask = (recipient) => granted({ source: "members", recipient, subject: team.name }, team);
    await assert.rejects(ask("ada"), { code: "unjustified", message: /\/team/ });
    team.answer = answer("ada", "bob");
    await assert.rejects(ask("eve"), { code: "unjustified", message: /\/members/ });
    const { grant, reason } = await ask("ada");
    assert.deepEqual(grant.compare.match, {
      "/members/*": { any_of: ["ada"] },
      "/team": { any_of: [team.name] },
    });
    team.answer = answer("cy", "ada");
    assert.equal(await reason({ recipient: "ada" }), "source_unchanged");
    team.answer = answer("cy");
    assert.equal(await reason({ recipient: "ada" }), "source_changed");
  });
}, SOURCES);
