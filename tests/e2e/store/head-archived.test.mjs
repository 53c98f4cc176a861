// What a host makes of a store in which the record that it noted has been archived.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ALLOW } from "../support/expect.mjs";
import { assertUnavailable, assertWorks, expectOn, issue, REVOKED, revoke } from "../support/grants.mjs";
import { tempDir } from "../support/host.mjs";
import { together } from "../support/load.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { startRegistry } from "../support/registry.mjs";
import { assertNoStart, postgresStore, sqliteStore } from "../support/stores.mjs";
import { accept, backUp } from "./backups.mjs";

const FORGOTTEN = /has been archived.*regrant restore/;

/** Each host notes its head in a file of its own. `serve(host)` starts a stopped one again. */
async function scene(t, store, registry) {
  function serve({ dir } = { dir: tempDir(t) }) {
    const top = `head_file = ${JSON.stringify(join(dir, "noted.head"))}`;
    return store.host(t, registry.source(), { dir, top });
  }
  const a = await serve();
  const [issued, other] = [await issue(a), await issue(a)];
  let parts = 0;
  /** Writes `count` records, and archives the whole log. */
  async function archive(host, count) {
    await together(count, () => expectOn(host, other, ALLOW));
    const { code, stderr } = await host.cli(["audit", "archive", `${++parts}.jsonl`]);
    assert.equal(code, 0, stderr);
  }
  /** Copies the store, and gives what puts that copy back. On SQLite its hosts must have stopped. */
  async function copy() {
    if (store.cluster) return (await backUp(t, store, a)).putBack;
    const bytes = readFileSync(store.file);
    return () => writeFileSync(store.file, bytes);
  }
  return { serve, a, issued, archive, copy };
}

const STORES = {
  SQLite: async () => sqliteStore,
  PostgreSQL: (t) => startPostgres(t).then((cluster) => () => postgresStore(cluster)),
};

for (const [kind, prepare] of Object.entries(STORES)) {
  test(`A archives past what B noted, on ${kind}`, async (t) => {
    const [registry, newStore] = await Promise.all([startRegistry(t), prepare(t)]);
    const begin = async (t) => scene(t, await newStore(t), registry);

    await t.test("that is no alarm to a host that runs, stopped, was killed or never wrote", async (t) => {
      const { serve, a, issued, archive } = await begin(t);
      await revoke(a, issued);
      const [running, stopped, killed, idle] = await together(4, () => serve());
      for (const host of [running, stopped, killed]) await assertWorks(host);
      await Promise.all([stopped.stop(), killed.stop("SIGKILL"), idle.stop("SIGKILL")]);
      for (const _ of [1, 2]) await archive(a, 3);
      await expectOn(running, issued, REVOKED);
      for (const host of [stopped, killed, idle]) await expectOn(await serve(host), issued, REVOKED);
    });

    for (const [name, { count, isKnown, message }] of Object.entries({
      "that knew B earlier": { count: 5, isKnown: true, message: FORGOTTEN },
      "that never knew B": { count: 5, isKnown: false, message: FORGOTTEN },
      "whose anchor has B's number": { count: 1, isKnown: true, message: /is not the one.*regrant restore/ },
    })) {
      await t.test(`B does not start on a copy put back ${name}, until a restore`, async (t) => {
        const { serve, a: first, issued, archive, copy } = await begin(t);
        const known = isKnown ? await serve() : undefined;
        for (const host of [known, first]) await host?.stop();
        const putBack = await copy();
        const b = await serve(known);
        await revoke(b, issued);
        await b.stop();

        await putBack();
        const a = await serve(first);
        await archive(a, count);
        await assertNoStart(serve(b), 1, message);
        await a.stop();
        await accept(a);
        await expectOn(await serve(b), issued, REVOKED);
      });
    }

    // An SQLite file cannot be put back under a running host.
    if (kind === "SQLite") return;
    await t.test("B refuses a copy that was put back while it ran, and then so does A", async (t) => {
      const { serve, a, issued, archive, copy } = await begin(t);
      const b = await serve();
      const putBack = await copy();
      await revoke(b, issued);
      await putBack();
      await archive(a, 5);
      for (const host of [b, a]) await assertUnavailable(host, issued.call);
      await accept(a);
      for (const host of [b, a]) await expectOn(host, issued, REVOKED);
    });
  });
}
