// What the reserve lets an operator do on a full disk.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { NO_MOUNTS, smallDisk } from "../support/disk.mjs";
import { ALLOW } from "../support/expect.mjs";
import { assertUnavailable, eventually, expectOn, issue, REVOKED, revoke } from "../support/grants.mjs";
import { together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startBulkyRegistry } from "../support/registry.mjs";
import { sqliteStore } from "../support/stores.mjs";

const MIB = 1 << 20;
const reserveOf = (disk) =>
  statSync(join(disk.path, "regrant.reserve"), { throwIfNoEntry: false })?.blocks * 512;

test("the reserve is 32 MiB, or an eighth of a smaller disk", { skip: NO_MOUNTS }, async (t) => {
  for (const [size, reserve] of [
    [512, 32],
    [32, 4],
  ]) {
    const disk = smallDisk(t, size);
    await sqliteStore(t, disk.path).host(t);
    assert.equal(reserveOf(disk), reserve * MIB);
  }
});

for (const filler of ["another program", "the evidence"]) {
  test(`on a disk that ${filler} has filled`, { skip: NO_MOUNTS }, async (t) => {
    // No reading fits in the free space of a page that the store already has.
    const registry = await startBulkyRegistry(t);
    const disk = smallDisk(t, 32);
    const serve = (dir) => sqliteStore(t, disk.path).host(t, registry.source(), { dir });
    let host = await serve();
    const [busy, ...others] = await together(21, () => issue(host));
    const allowed = [];
    async function exhaust() {
      if (filler === "another program") disk.fill();
      let answer = await host.request("POST", "/v1/check", busy.call);
      for (; answer.status === 200; answer = await host.request("POST", "/v1/check", busy.call)) {
        allowed.push(answer.body);
      }
      await assertUnavailable(host, busy.call);
    }

    await t.test("grants can be revoked, while checks keep failing", async () => {
      for (const issued of others.slice(2)) {
        await exhaust();
        await Promise.all([revoke(host, issued), together(4, () => busy.check())]);
      }
      await exhaust();
    });

    for (const [index, signal] of ["SIGKILL", "SIGTERM"].entries()) {
      await t.test(`the host starts again after ${signal}, and revokes`, async () => {
        await host.stop(signal);
        if (filler === "another program") disk.fill();
        host = await serve(host.dir);
        await exhaust();
        await revoke(host, others[index]);
      });
    }

    await t.test("the log can be archived, and the host then works", async () => {
      await exhaust();
      const { code, stderr } = await host.cli(["audit", "archive", "part.jsonl"]);
      assert.equal(code, 0, stderr);
      if (filler === "another program") disk.free();
      await expectOn(host, busy, ALLOW);
      for (const issued of others) await expectOn(host, issued, REVOKED);
      const text = readFileSync(join(host.dir, "part.jsonl"), "utf8") + (await exportLog(host)).text;
      for (const answer of allowed) assert.ok(text.includes(answer.decision_timestamp));
      await assertVerifies(text);
    });

    if (filler === "another program") {
      await t.test("the reserve comes back with the space", () =>
        eventually(
          "the reserve",
          async () => (await expectOn(host, busy, ALLOW)) && reserveOf(disk) === 4 * MIB,
        ),
      );
    }
  });
}

test("a short reserve comes back with the space, with no failure between", { skip: NO_MOUNTS }, async (t) => {
  const [source, disk] = [(await startBulkyRegistry(t)).source(), smallDisk(t, 32)];
  const serve = () => sqliteStore(t, disk.path).host(t, source);
  const first = await serve();
  const issued = await issue(first);
  await together(60, async () => expectOn(first, await issue(first), ALLOW));
  assert.equal((await first.cli(["audit", "archive", "part.jsonl"])).code, 0);
  await first.stop();

  // It leaves some of the reserve's space for writing to the pages that the archive has freed.
  disk.fill();
  const host = await serve();
  await expectOn(host, issued, ALLOW);
  assert.ok(reserveOf(disk) < 4 * MIB);
  disk.free();
  const isWhole = async () => (await expectOn(host, issued, ALLOW)) && reserveOf(disk) === 4 * MIB;
  await eventually("the reserve", isWhole, 20);
});
