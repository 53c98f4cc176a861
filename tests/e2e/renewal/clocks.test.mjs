// How long a renewal lasts, and that no clock gives a holder more time than `renew_for`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DAY, fakeClock, HOUR, MINUTE } from "../support/clock.mjs";
import { PROMOTED, startDirectory } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { EXPIRED, expectOn, NO_GRANT } from "../support/grants.mjs";
import { holdReads } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { asHolder, asIssuer, expectBarred, ok, shown } from "../support/renewals.mjs";
import { eachStore, postgresStore } from "../support/stores.mjs";

/** Leaves a record with the host's time, which is of no grant's. */
const noteTime = (host) => expectOn(host, { call: { recipient: "agent:b", scope: "read" } }, NO_GRANT);

eachStore("renewals and the clock", async (t, store) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t)];
  const host = await clock.host(t, store, directory.sources());
  const grant = (fields) => directory.grant(host, { ttl: "1h", renew_for: "150m", ...fields });
  t.beforeEach(() => clock.set(0));

  await t.test("a holder gets one lifetime at a time, and none past `renew_for`", async () => {
    const issued = await grant();
    clock.set(70 * MINUTE);
    assert.equal((await expect(issued, EXPIRED)).renewable, true);
    const { renewed_at, expires_at } = await ok(asHolder(host, issued));
    assert.equal(Date.parse(expires_at) - Date.parse(renewed_at), HOUR * 1000);
    clock.set(125 * MINUTE);
    await expect(issued, ALLOW);
    clock.set(135 * MINUTE);
    await expect(issued, EXPIRED);
    const last = await ok(asHolder(host, issued));
    assert.deepEqual([last.expires_at, last.ttl_hours], [issued.grant.renew_until, 1]);
    await expect(issued, ALLOW);
    clock.set(151 * MINUTE);
    assert.equal((await expect(issued, EXPIRED)).renewable, undefined);
    expectBarred(await asHolder(host, issued), "too_late");
  });

  await t.test("an issuer gives a whole lifetime at any time, and the holder no more time", async () => {
    const issued = await grant();
    clock.set(149 * MINUTE);
    await ok(asHolder(host, issued));
    clock.set(10 * DAY);
    const { renewed_at, expires_at, renew_until } = await ok(asIssuer(host, issued));
    assert.equal(Date.parse(expires_at) - Date.parse(renewed_at), HOUR * 1000);
    assert.equal(renew_until, issued.grant.renew_until);
    await expect(issued, ALLOW);
    issued.set(PROMOTED);
    assert.equal((await expect(issued, CHANGED)).renewable, undefined);
    expectBarred(await asHolder(host, issued), "too_late");
  });

  await t.test("a lifetime that outlasts `renew_for` is neither cut nor lengthened", async () => {
    const issued = await grant({ ttl: "10h" });
    clock.set(2 * HOUR);
    assert.equal((await ok(asHolder(host, issued))).expires_at, issued.grant.expires_at);
    clock.set(9 * HOUR);
    await expect(issued, ALLOW);
    expectBarred(await asHolder(host, issued), "too_late");
    clock.set(10 * HOUR);
    await expect(issued, EXPIRED);
  });

  await t.test("`renew_for` that ends during the read is over", async () => {
    const issued = await grant();
    const reads = holdReads(directory);
    const renewing = asHolder(host, issued);
    await reads.arrived;
    clock.set(3 * HOUR);
    reads.release();
    expectBarred(await renewing, "too_late");
  });

  await t.test("a clock that is set back does not reopen `renew_for`", async () => {
    for (const ttl of ["1h", "10h"]) {
      clock.set(0);
      const issued = await grant({ ttl });
      clock.set(3 * HOUR);
      await noteTime(host);
      clock.set(MINUTE);
      issued.set(PROMOTED);
      expectBarred(await asHolder(host, issued), "too_late");
      assert.notEqual((await issued.check()).decision, "ALLOW");
    }
  });

  await t.test("nor revive a renewed grant that the log has seen expire", async () => {
    const issued = await grant();
    await ok(asIssuer(host, issued));
    clock.set(2 * HOUR);
    await noteTime(host);
    clock.set(0);
    await expect(issued, EXPIRED);
  });

  await t.test("once a jump is corrected, an issuer's renewal mends the grants that it ended", async () => {
    const [ended, early] = [await grant(), await grant()];
    clock.set(365 * DAY);
    await ok(asIssuer(host, early));
    clock.set(0);
    await expect(ended, EXPIRED);
    await expect(early, "BLOCK not_yet_valid");
    for (const issued of [ended, early]) {
      assert.equal((await ok(asIssuer(host, issued))).state, "active");
      await expect(issued, ALLOW);
    }
  });

  await t.test("the log of all this verifies", async () => assertVerifies((await exportLog(host)).text));
});

test("a host whose clock is behind gives a holder no time that another has seen pass", async (t) => {
  const [directory, clock] = [await startDirectory(t), fakeClock(t)];
  const store = await postgresStore(await startPostgres(t));
  const behind = await store.host(t, directory.sources());
  const ahead = await clock.host(t, store, directory.sources());
  const grant = () => directory.grant(behind, { renew_for: "2h" });
  const [before, during] = [await grant(), await grant()];

  const reads = holdReads(directory);
  const renewing = asHolder(behind, during);
  await reads.arrived;
  clock.set(3 * HOUR);
  await noteTime(ahead);
  reads.release();
  expectBarred(await renewing, "too_late");
  expectBarred(await asHolder(behind, before), "too_late");
  for (const issued of [before, during]) {
    await expectOn(behind, issued, EXPIRED);
    assert.equal((await shown(behind, issued)).renewed_at, undefined);
  }
});
