import assert from "node:assert/strict";
import { verdict } from "../support/host.mjs";
import { checkOn, seeded, together } from "../support/load.mjs";
import { assertVerifies, exportLog, grantOf } from "../support/logs.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";

const ROUNDS = 50;
const USES = 3;

eachStore(`${ROUNDS} rounds of kill -9 under load lose no answer`, async (t, store) => {
  const registry = await startRegistry(t);
  const random = seeded(1);
  const received = { grants: [], revocations: [], decisions: [] };

  /** Grants outlive the round in which they were issued. */
  async function act(host) {
    const [choice, issued] = [random(), random.pick(received.grants.slice(-20))];
    if (!issued || choice < 0.2) {
      received.grants.push(await host.issue({ source: "registry", uses: USES }));
    } else if (choice < 0.25) {
      const { status, body } = await host.request("DELETE", `/v1/grants/${issued.grant.grant_id}`);
      assert.equal(status, 200);
      received.revocations.push(body.grant_id);
    } else {
      received.decisions.push(await checkOn(host, issued.call));
    }
  }

  for (let round = 0; round < ROUNDS; round++) {
    const host = await store.host(t, registry.source(), { env: { REGRANT_LOG: "warn" } });
    let [left, killing] = [1 + random.below(50), undefined];
    await together(12, async () => {
      while (!killing) {
        // Only a connection that the kill broke may fail.
        await act(host).catch((error) => assert.ok(killing && error instanceof TypeError, error));
        if (--left === 0) killing = host.stop("SIGKILL");
      }
    });
    assert.equal((await killing).signal, "SIGKILL");
  }

  const host = await store.host(t, registry.source());
  const { text, records, byId } = await exportLog(host);
  await assertVerifies(text);
  for (const answer of received.decisions) {
    const record = byId.get(answer.record_id);
    assert.deepEqual(
      [verdict(record.verdict), grantOf(record), record.at],
      [verdict(answer), answer.grant_id, answer.decision_timestamp],
    );
  }
  const grantsIn = (kind) => new Set(records.filter((record) => record.kind === kind).map(grantOf));
  const [issues, revocations] = [grantsIn("issue"), grantsIn("revocation")];
  for (const { grant } of received.grants) assert.ok(issues.has(grant.grant_id));
  for (const id of received.revocations) assert.ok(revocations.has(id));

  // Whether or not its answer got out, a change and its record are both there or both absent.
  const { grants } = (await host.request("GET", "/v1/grants?limit=1000")).body;
  assert.deepEqual(new Set(grants.map((grant) => grant.grant_id)), issues);
  const allowed = records.filter((record) => record.verdict?.decision === "ALLOW").map(grantOf);
  for (const { grant_id, used, status } of grants) {
    assert.equal(used, allowed.filter((id) => id === grant_id).length);
    assert.ok(used <= USES);
    assert.equal(status === "revoked", revocations.has(grant_id));
  }
  assert.ok(allowed.length > ROUNDS && revocations.size > 0);
  t.diagnostic(`${received.decisions.length} decisions received, ${records.length} records`);
});
