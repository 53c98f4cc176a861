// Calls that pause for a person's answer, made by the official client.
import assert from "node:assert/strict";
import { test } from "node:test";
import { onEveryPairing, outcome, sayYes } from "./support/clients.mjs";

test("a paused call", (t) =>
  onEveryPairing(t, async (t, { open }) => {
    await t.test("is checked again at each answer, on one use", async (t) => {
      const { grant, client, call, acts } = await open(t, { scope: "tool:deploy", uses: 1 });
      sayYes(client);
      assert.equal(outcome(await call("deploy", { questions: 2 })), "deployed");

      const [first, second, third, ...more] = await grant.decisions();
      assert.deepEqual(
        [first.continues, second.continues, third.continues, more],
        [undefined, `r-${first.seq}`, `r-${second.seq}`, []],
      );
      assert.equal(await grant.used(), 1);
      assert.equal(outcome(await call("deploy", { questions: 2 })), "BLOCK used_up");
      assert.deepEqual(acts(), ["deployed"]);
    });

    await t.test("does not go on if the role changed while it waited", async (t) => {
      const { grant, client, call, acts } = await open(t, { scope: "tool:deploy", uses: 1 });
      sayYes(client, grant.demote);
      assert.equal(outcome(await call("deploy", { questions: 1 })), "REFUSED_STALE source_changed");
      await client.listTools();
      assert.deepEqual(acts(), []);
    });
  }));
