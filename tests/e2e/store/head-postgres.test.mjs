// What two hosts make of a PostgreSQL store that was put back under them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOW } from "../support/expect.mjs";
import {
  assertUnavailable,
  assertWorks,
  expectOn,
  health,
  issue,
  NO_GRANT,
  REVOKED,
  revoke,
} from "../support/grants.mjs";
import { checkOn, together } from "../support/load.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, postgresStore } from "../support/stores.mjs";
import { accept, backUp } from "./backups.mjs";

const ADVICE = /regrant restore/;

test("two hosts and a restored database", async (t) => {
  const [registry, cluster] = await Promise.all([startRegistry(t), startPostgres(t)]);

  /** Only B has written since the backup: it has revoked `issued`. */
  async function scene(t) {
    const store = await postgresStore(cluster);
    const serve = ({ dir } = {}) => store.host(t, registry.source(), { dir });
    const [a, b] = await together(2, () => serve());
    const [issued, other] = [await issue(a), await issue(a)];
    await expectOn(a, issued, ALLOW);
    const backup = await backUp(t, store, a);
    await revoke(b, issued);
    const write = (host, count) => together(count, () => expectOn(host, other, ALLOW));
    return { store, serve, a, b, issued, backup, write };
  }

  for (const [name, count] of Object.entries({ "short of": 0, "up to": 1, past: 5 })) {
    await t.test(`A restarts and writes ${name} B's number: all refuse until the restore`, async (t) => {
      const { serve, a: stopped, b, issued, backup, write } = await scene(t);
      await stopped.stop();
      await backup.putBack();
      const a = await serve(stopped);
      await write(a, count);

      for (const host of [b, a, b]) await assertUnavailable(host, issued.call);
      assert.match((await checkOn(a, issued.call)).detail, ADVICE);
      assert.deepEqual([await health(a), await health(b)], [503, 503]);
      await assertNoStart(serve(), 1, ADVICE);

      await accept(a);
      for (const host of [b, a, await serve()]) {
        await expectOn(host, issued, REVOKED);
        await assertWorks(host);
        assert.equal(await health(host), 200);
      }
      await assertVerifies((await exportLog(b)).text);
    });
  }

  await t.test("B does not start, though A has written past it, until A's restore", async (t) => {
    const { serve, a, b, issued, backup, write } = await scene(t);
    await b.stop("SIGKILL");
    await backup.putBack();
    await write(a, 5);
    await assertNoStart(serve(b), 1, ADVICE);
    await accept(a);
    await expectOn(await serve(b), issued, REVOKED);
  });

  await t.test(
    "hosts that run through the whole procedure work again, and forget what they allowed",
    async (t) => {
      const { a, b, issued, backup } = await scene(t);
      await backup.restore();
      for (const host of [a, b]) await expectOn(host, issued, REVOKED);
    },
  );

  await t.test(
    "a second restore of one backup holds for all, though its host missed the first",
    async (t) => {
      const { a, b, backup } = await scene(t);
      await backup.restore(b);
      const issued = await issue(b);
      await backup.restore(a);
      for (const host of [b, a]) await expectOn(host, issued, NO_GRANT);
    },
  );

  await t.test("an earlier restore in the backup does not excuse a later loss", async (t) => {
    const { store, serve, a, b, backup } = await scene(t);
    await backup.restore();
    const issued = await issue(a);
    const second = await backUp(t, store, a);
    await revoke(b, issued);
    await b.stop();
    await second.putBack();
    await assertNoStart(serve(b), 1, ADVICE);
  });

  await t.test("a host does not start on a database that was emptied", async (t) => {
    const { store, serve, a, b } = await scene(t);
    await Promise.all([a.stop(), b.stop()]);
    await store.sql("DROP SCHEMA regrant CASCADE");
    for (const host of [a, b]) await assertNoStart(serve(host), 1, ADVICE);
    await accept(a);
    await assertWorks(await serve(b));
  });
});
