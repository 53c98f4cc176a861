// A child spends a use of every grant of its chain that counts them.
import assert from "node:assert/strict";
import { DEMOTED, MEMBER } from "../support/directory.mjs";
import { ALLOW, CHANGED } from "../support/expect.mjs";
import { REVOKED, revoke } from "../support/grants.mjs";
import { holdReads, tally, together } from "../support/load.mjs";
import { shown } from "../support/renewals.mjs";
import { expectVia, onEachStore, USED_UP, WRONG_ARGUMENTS } from "./support.mjs";

onEachStore("uses in a chain", async (t, { host, directory, root, delegate, chain, approved }) => {
  const used = (...grants) => Promise.all(grants.map(async (each) => (await shown(host, each)).used));

  await t.test("are spent by all or by none", async () => {
    const [top, middle, leaf] = await chain({ uses: 3, bind: { "/id": 1 } }, {}, { uses: 2 });
    const [sibling, call] = [await delegate(middle, { uses: 5 }), { arguments: { id: 1 } }];
    await expectVia(leaf, WRONG_ARGUMENTS, top);
    top.set(DEMOTED);
    await expectVia(leaf, CHANGED, top, call);
    top.set(MEMBER);
    assert.deepEqual(await used(top, leaf), [0, 0]);

    for (const wanted of [ALLOW, ALLOW, USED_UP]) await expectVia(leaf, wanted, undefined, call);
    assert.deepEqual(await used(top, middle, leaf), [2, 0, 2]);
    await expectVia(sibling, ALLOW, undefined, call);
    await expectVia(sibling, USED_UP, top, call);
    await expectVia(top, USED_UP, undefined, call);
    assert.deepEqual(await used(top, sibling), [3, 1]);
  });

  await t.test("go to one of two siblings that race for the last", async () => {
    const top = await root({ uses: 1 });
    const siblings = await together(2, () => delegate(top, { uses: 1 }));
    const reads = holdReads(directory);
    const checking = together(20, (index) => siblings[index % 2].check());
    await reads.arrived;
    reads.release();
    assert.deepEqual(tally(await checking), { [ALLOW]: 1, [USED_UP]: 19 });
    assert.deepEqual((await used(top, ...siblings)).sort(), [0, 1, 1]);
  });

  await t.test("are not spent by a continuation, which is good once and for its own call", async () => {
    const [top, leaf] = await chain({ uses: 1 }, { uses: 2 });
    const sibling = await delegate(top);
    const first = { continues: (await expectVia(leaf, ALLOW)).record_id };
    await expectVia(leaf, USED_UP, top);
    for (const other of [sibling, top]) await expectVia(other, USED_UP, undefined, first);
    const second = { continues: (await expectVia(leaf, ALLOW, undefined, first)).record_id };
    await expectVia(leaf, USED_UP, undefined, first);
    await expectVia(leaf, ALLOW, undefined, second);
    assert.deepEqual(await used(top, leaf), [1, 1]);
  });

  await t.test("a continuation is still checked against the whole chain", async () => {
    const [asked, by] = await approved({ delegable: true, uses: 1 });
    const leaf = await delegate(asked);
    const call = { continues: (await expectVia(leaf, ALLOW)).record_id };
    for (const each of [asked, by]) {
      each.set(DEMOTED);
      await expectVia(leaf, CHANGED, each, call);
      each.set(MEMBER);
    }
    const continues = (await expectVia(leaf, ALLOW, undefined, call)).record_id;
    await revoke(host, by);
    await expectVia(leaf, REVOKED, by, { continues });
  });
});
