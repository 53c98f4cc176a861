// A log of more than two blocks, so that a search uses the index for most of it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { eventually, issue } from "../support/grants.mjs";
import { ISSUER } from "../support/host.mjs";
import { seeded, together } from "../support/load.mjs";
import { exportLog } from "../support/logs.mjs";
import { recordsOn } from "../support/records.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";
import { assertFinds, idsOf } from "./search.mjs";
import { fill, read } from "./version-1.mjs";

const BLOCK = 8192;

/** Several times as fast as `fetch`. */
async function quickCheck(host, call) {
  const headers = { "content-type": "application/json", authorization: `Bearer ${ISSUER}` };
  const asking = request(`${host.url}/v1/check`, { method: "POST", headers }).end(JSON.stringify(call));
  const [response] = await once(asking, "response");
  await once(response.resume(), "end");
  assert.ok(response.headers["regrant-decision"], `status ${response.statusCode}`);
}

eachStore("an indexed search agrees with a plain filter of the export", async (t, store) => {
  const names = Array.from({ length: 20 }, (_, n) => `agent:${n}`);
  const registry = await startRegistry(t, Object.fromEntries(names.map((name) => [name, { role: "admin" }])));
  // The first block starts with records of format 1.
  await fill(store);
  const host = await store.host(t, read("source.toml") + registry.source() + registry.source("", "other"));
  const grants = await together(names.length, (n) =>
    issue(host, { recipient: names[n], source: n % 10 === 0 ? "other" : "registry" }),
  );
  registry.entries["agent:3"] = { role: "viewer" };

  const random = seeded(1);
  let sent = 0;
  /** Most checks are blocked, since that is quickest. */
  const checkUntil = (count) =>
    together(32, async () => {
      while (sent < count) {
        const reference = ++sent % 1000 === 0 ? "thousandth" : `call-${sent}`;
        const wrong = random.pick([
          {},
          { recipient: random.pick(names) },
          ...Array(18).fill({ scope: "write" }),
        ]);
        await quickCheck(host, { ...random.pick(grants).call, reference, ...wrong });
      }
    });
  await checkUntil(BLOCK + 1000);
  const midway = (await exportLog(host)).lines.at(-1);
  await checkUntil(2 * BLOCK + 300);
  const indexed = () => store.sql("SELECT count(*) FROM search_blocks");
  await eventually("the index", async () => (await indexed()) === "2");

  const { records, byId } = await exportLog(host);
  const at = (seq) => byId.get(`r-${seq}`).at;
  const edges = [BLOCK - 1, BLOCK, 2 * BLOCK - 1, 2 * BLOCK];
  const FILTERS = [
    { recipient: "agent:3" },
    { recipient: "agent:a" },
    { subject: "agent:7", limit: 97 },
    { grant_id: grants[5].grant.grant_id },
    { source: "other" },
    { source: "roles", decision: "ALLOW" },
    { decision: "REFUSED_STALE", limit: 7 },
    { kind: "issue" },
    { reference: "thousandth", limit: 1 },
    { reference: "call-1" },
    { recipient: "agent:10", source: "other", decision: "ALLOW", kind: "decision" },
    { decision: "ALLOW", since: at(4000), until: at(12_000) },
    ...edges.map((seq) => ({ reference: byId.get(`r-${seq}`).reference })),
    ...edges.map((seq) => ({ since: at(seq - 50), until: at(seq + 50), limit: 30 })),
  ];

  await t.test("for each filter, alone and together, in pages that cross the blocks", async () => {
    for (const filter of FILTERS) {
      assert.notEqual((await assertFinds(host, records, filter)).length, 0, JSON.stringify(filter));
    }
    await assertFinds(host, records, { decision: "BLOCK" });
    await assertFinds(host, records, { reference: "never" });
    await assertFinds(host, records, { recipient: "agent:a", source: "other" });
  });

  await t.test("on the command line too", async () => {
    const { stdout } = await host.cli(["audit", "list", "--reference", "thousandth", "--json"]);
    assert.deepEqual(
      idsOf(JSON.parse(stdout).records),
      await assertFinds(host, records, { reference: "thousandth" }),
    );
  });

  await t.test("after a prune that ends within a block", async () => {
    assert.equal((await host.request("POST", "/v1/audit/prune", midway)).status, 204);
    assert.equal(await indexed(), "1");
    const left = await recordsOn(host);
    for (const filter of FILTERS) await assertFinds(host, left, filter);
  });

  await t.test("and it is the index that answers", async () => {
    // A scan reads this column, so it would now find nothing in the second block.
    await store.sql(`UPDATE evidence SET search_keys = substr(search_keys, 1, 0) WHERE seq < ${2 * BLOCK}`);
    assert.equal((await assertFinds(host, await recordsOn(host), { reference: "thousandth" })).length, 7);
  });
});
