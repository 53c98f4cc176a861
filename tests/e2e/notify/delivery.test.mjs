// A notice reaches a receiver that fails or hangs, and outlasts its host.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { DAY, fakeClock, HOUR, MINUTE } from "../support/clock.mjs";
import { DEMOTED } from "../support/directory.mjs";
import { ALLOW, CHANGED, expect } from "../support/expect.mjs";
import { eventually, expectOn } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { logged } from "../support/reloads.mjs";
import { eachStore, postgresStore, sqliteStore } from "../support/stores.mjs";
import { grantsIn, hang, idsOf, reset, startNotifying, status } from "./receiver.mjs";

/** Long enough for a host to look for due notices three times. */
const QUIET_MS = 1500;

const gapsOf = (deliveries) => deliveries.slice(1).map(({ at }, index) => at - deliveries[index].at);

function assertSameNotice(deliveries, count) {
  const [{ id, raw }] = deliveries;
  assert.deepEqual(
    deliveries.map((delivery) => [delivery.id, delivery.raw]),
    Array(count).fill([id, raw]),
  );
}

/** Waits until the host has stored a next attempt that is at least so far from the event. */
const putOff = (store, seconds) =>
  eventually("the next attempt to be set", async () => {
    const far = `SELECT count(*) FROM notices WHERE due_at - made_at >= ${seconds * 1e6}`;
    return (await store.sql(far)) === "1";
  });

describe("a receiver", { concurrency: true }, () => {
  test("takes a notice with any 2xx, and with nothing else", async (t) => {
    const { receiver, ask, sent } = await startNotifying(t);
    const taken = [200, 201, 202, 204].map((code) => status(code));
    const failed = [301, 307, 400, 404, 409, 429, 500, 503].map((code) =>
      status(code, { location: "/moved" }),
    );
    receiver.answers = [...taken, ...failed, reset];
    await together(13, () => ask());
    const deliveries = await sent();
    assert.equal(new Set(deliveries.map(({ id }) => id)).size, 13);
    assert.equal(deliveries.length, 13 + failed.length + 1);
    assert.deepEqual([...new Set(deliveries.map(({ url }) => url))], [receiver.path]);
  });

  test("that answers 410 is not sent that notice again", async (t) => {
    const { host, receiver, ask, sentOne } = await startNotifying(t);
    receiver.answers = [status(410)];
    await ask();
    const { id } = await sentOne();
    assert.equal((await logged(host, ({ message }) => /given up/.test(message))).id, id);
  });

  test("that fails gets the same notice, newly signed, after longer and longer", async (t) => {
    const { receiver, ask, sent } = await startNotifying(t);
    receiver.answers = [status(500), reset, status(503)];
    await ask();
    const deliveries = await sent();
    assertSameNotice(deliveries, 4);
    assert.equal(new Set(deliveries.map(({ headers }) => headers["webhook-timestamp"])).size, 4);
    const gaps = gapsOf(deliveries);
    assert.ok(gaps[0] >= 990 && gaps[2] >= gaps[0] + gaps[1] - 10, String(gaps));
  });

  test("is left alone for its Retry-After, which cannot be under a second", async (t) => {
    const { receiver, ask, sent } = await startNotifying(t);
    receiver.answers = ["4", "0", "soon"].map((seconds) => status(429, { "retry-after": seconds }));
    await ask();
    const gaps = gapsOf(await sent());
    assert.ok(gaps.length === 3 && gaps[0] >= 3990 && gaps.every((gap) => gap >= 990), String(gaps));
  });

  test("is tried at least each hour, and for three days", async (t) => {
    const store = sqliteStore(t);
    const { host, receiver, ask, sent, setClock } = await startNotifying(t, { store, clock: fakeClock(t) });
    receiver.answers = [status(503, { "retry-after": "18446744073709551615" })];
    receiver.answer = status(500);
    await ask();
    await putOff(store, HOUR);
    setClock(55 * MINUTE);
    await sleep(QUIET_MS);
    assert.equal(receiver.deliveries.length, 1);
    for (const seconds of [65 * MINUTE, 70 * HOUR, 71 * HOUR + 5 * MINUTE]) {
      setClock(seconds);
      await putOff(store, seconds + HOUR);
    }
    setClock(3 * DAY + HOUR);
    const deliveries = await sent();
    assertSameNotice(deliveries, 5);
    const { level, id } = await logged(host, ({ message }) => /given up/.test(message));
    assert.deepEqual([level, id], ["ERROR", deliveries[0].id]);
  });

  test("that hangs delays no check, and is given 15 seconds", async (t) => {
    const { host, receiver, grant, sent, setClock } = await startNotifying(t, { clock: fakeClock(t) });
    const [good, first, ...others] = await together(30, () => grant());
    let hasTimedOut = false;
    receiver.answer = (response) =>
      response.on("close", () => {
        hasTimedOut = true;
      });
    for (const issued of [first, ...others]) issued.set(DEMOTED);
    const began = Date.now();
    await expect(first, CHANGED);
    const { id } = await receiver.nth(1);
    await Promise.all(others.map((issued) => expect(issued, CHANGED)));
    await expect(good, ALLOW);
    assert.equal(hasTimedOut, false);

    receiver.answer = status(200);
    await logged(host, ({ error }) => error === "no answer in time");
    assert.ok(Date.now() - began >= 15_000);
    setClock(MINUTE);
    const deliveries = await sent();
    assert.deepEqual([...new Set(grantsIn(deliveries))], idsOf([first, ...others]));
    const attempts = deliveries.filter((delivery) => delivery.id === id);
    assertSameNotice(attempts, 2);
  });
});

eachStore("a notice outlasts its host", async (t, store) => {
  const notifying = await startNotifying(t, { store, clock: fakeClock(t) });
  const { directory, receiver, another, sent, setClock } = notifying;
  let { host } = notifying;

  /** Starts a host a minute later, when whatever was in flight is due again. */
  async function restart() {
    setClock(receiver.ahead + MINUTE);
    receiver.answer = status(200);
    host = await another();
  }

  for (const signal of ["SIGTERM", "SIGKILL"]) {
    await t.test(`that gets ${signal} while it sends, and is not told twice afterwards`, async () => {
      receiver.answer = hang;
      const issued = await directory.grant(host);
      issued.set(DEMOTED);
      await expect(issued, CHANGED);
      await receiver.nth(1);
      assert.equal((await host.stop(signal)).code, signal === "SIGTERM" ? 0 : null);
      await restart();
      await expectOn(host, issued, CHANGED);
      assertSameNotice(await sent(), 2);
    });
  }

  await t.test("that is killed as soon as it has answered", async () => {
    receiver.answer = status(503);
    const requests = await together(10, () => directory.grant(host, { pending: true }));
    await host.stop("SIGKILL");
    receiver.deliveries.length = 0;
    await restart();
    assert.deepEqual([...new Set(grantsIn(await sent()))], idsOf(requests));
  });
});

test("another host takes over a notice from one that died, but not from one that is sending it", async (t) => {
  const store = await postgresStore(await startPostgres(t));
  const { host, receiver, another, ask, sent, setClock } = await startNotifying(t, {
    store,
    clock: fakeClock(t),
  });
  receiver.answers = [hang];
  await ask();
  await receiver.nth(1);
  await another();
  await sleep(QUIET_MS);
  assert.equal(receiver.deliveries.length, 1);
  await host.stop("SIGKILL");
  setClock(16);
  assertSameNotice(await sent(), 2);
});
