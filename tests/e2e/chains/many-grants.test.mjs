// A kill switch for more grants than go into one transaction.
import assert from "node:assert/strict";
import { startDirectory } from "../support/directory.mjs";
import { expect } from "../support/expect.mjs";
import { REVOKED } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { ok } from "../support/renewals.mjs";
import { eachStore } from "../support/stores.mjs";
import { grantsOn, idsOf, killSwitch, SOURCES } from "./support.mjs";

const LISTED = 10_000;

eachStore("the kill switch revokes every grant, and lists the oldest 10,000", async (t, store) => {
  const directory = await startDirectory(t);
  const host = await store.host(t, directory.sources(SOURCES));
  const { root, delegate } = grantsOn(host, directory);
  const top = await root();
  let left = LISTED - 1;
  await together(64, async () => {
    while (left-- > 0) await delegate(top);
  });
  const newest = await delegate(top);

  for (const dry_run of [true, false]) {
    const { count, grants } = await ok(killSwitch(host, { recipient: top.call.recipient, dry_run }));
    assert.deepEqual([count, grants.length, grants[0].grant_id], [LISTED + 1, LISTED, top.id]);
    assert.ok(!idsOf(grants).includes(newest.id));
  }
  assert.equal(await store.sql("SELECT count(*) FROM grants WHERE status = 'revoked'"), `${LISTED + 1}`);
  await expect(newest, REVOKED);
});
