// A request for a grant that is refused leaves a record.
import assert from "node:assert/strict";
import { ADMIN, wanted } from "../support/fixtures.mjs";
import { CHECKER, ISSUER } from "../support/host.mjs";
import { assertVerifies, exportLog } from "../support/logs.mjs";
import { recordsOn } from "../support/records.mjs";
import { startRegistry } from "../support/registry.mjs";
import { eachStore } from "../support/stores.mjs";
import { found } from "./search.mjs";

eachStore("a refused issue", async (t, store) => {
  const registry = await startRegistry(t, {
    "agent:a": { ...ADMIN, scope_ceiling: "read:*" },
    "agent:b": { ...ADMIN, role: "viewer" },
  });
  const rules = 'require = { "/role" = "admin" }\nceiling = "/scope_ceiling"\ngone = { status = 404 }';
  const host = await store.host(t, registry.source(rules));
  t.afterEach(() => Object.assign(registry, { handler: undefined }));

  /** The answer, and the records that it added. */
  async function ask(fields, key) {
    const { length } = await recordsOn(host);
    const answer = await host.request("POST", "/v1/grants", wanted(fields), key);
    return [answer, (await recordsOn(host)).slice(length)];
  }

  const failing = (_, response) => response.writeHead(503).end();
  for (const [name, fields, status, reason, detail, { key = ISSUER, handler } = {}] of [
    ["against `require`", { recipient: "agent:b" }, 422, "unjustified", /require.*\/role/],
    ["above the `ceiling`", { scope: "write:logs" }, 422, "unjustified", /ceiling|write:logs/],
    ["for a subject that is gone", { recipient: "agent:c" }, 422, "unjustified", /subject/],
    ["by a key that may not ask", {}, 403, "forbidden", /./, { key: CHECKER }],
    ["while the source fails", {}, 503, "source_error", /503/, { handler: failing }],
    ["while the source is silent", {}, 503, "no_answer", /./, { handler: ({ socket }) => socket.destroy() }],
  ]) {
    await t.test(`${name} is one record, with the reason ${reason}`, async () => {
      registry.handler = handler;
      const [answer, records] = await ask({ ...fields, reference: name }, key);
      assert.deepEqual([answer.status, records.map(({ kind }) => kind)], [status, ["issue_refusal"]]);
      const [record, { recipient, scope }] = [records[0], wanted(fields)];
      assert.deepEqual(record.request, { recipient, scope });
      assert.deepEqual(
        [record.cause.reason, record.key, record.source, record.subject, record.read === null],
        [reason, key === ISSUER ? "ops" : "app", "registry", recipient, reason === "forbidden"],
      );
      assert.match(record.cause.detail, detail);
      assert.deepEqual(await found(host, { reference: name, recipient }), [`r-${record.seq}`]);
      const { stdout } = await host.cli(["audit", "show", `r-${record.seq}`]);
      assert.ok(stdout.includes(`issue_refusal (${reason})`) && stdout.includes(record.cause.detail), stdout);
    });
  }

  await t.test("makes no grant, and the log verifies", async () => {
    assert.deepEqual((await host.request("GET", "/v1/grants")).body.grants, []);
    await assertVerifies((await exportLog(host)).text);
  });

  await t.test("a request that is not valid, or has no known key, leaves no record", async () => {
    for (const [fields, key, status] of [
      [{ ttl: "soon" }, ISSUER, 400],
      [{ reference: "é".repeat(129) }, ISSUER, 400],
      [{}, "not-a-key", 401],
    ]) {
      const [answer, records] = await ask(fields, key);
      assert.deepEqual([answer.status, records.filter(({ kind }) => kind !== "count")], [status, []]);
    }
  });

  await t.test("leaves its idempotency key free, and a repeat may have another reference", async () => {
    const kinds = [];
    for (const [handler, reference] of [
      [failing, "first"],
      [undefined, "é".repeat(128)],
      [undefined, "third"],
    ]) {
      registry.handler = handler;
      const [, [record]] = await ask({ idempotency_key: "job", reference });
      assert.equal(record.reference, reference);
      kinds.push(record.kind);
    }
    assert.deepEqual(kinds, ["issue_refusal", "issue", "token"]);
  });
});
