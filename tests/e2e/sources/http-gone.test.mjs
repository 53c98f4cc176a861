import assert from "node:assert/strict";
import test from "node:test";
import { ALLOW, expect, GONE, unreachable } from "../support/expect.mjs";
import { hostWith } from "../support/settings.mjs";
import { startService } from "./support.mjs";

const ERROR = unreachable("source_error");
const CASES = {
  unset: [undefined, [ERROR, { status: 404 }], [ERROR, { status: 410 }]],
  status: [
    [{ status: 404 }, { status: 204 }],
    [GONE, { status: 404, body: "<html>" }],
    [GONE, { status: 204 }],
    [ERROR, { status: 410 }],
    [ERROR, { status: 403 }],
    [unreachable("not_fresh"), { status: 404, headers: { age: "60" } }],
  ],
  body: [
    { status: 404, body: { "/errors": [], "/code": 7 } },
    [GONE, { status: 404, body: '{"code": 7.0, "errors": [], "more": 1}' }],
    [ERROR, { status: 404, body: { code: 7, errors: ["no such route"] } }],
    [ERROR, { status: 404, body: { code: "7", errors: [] } }],
    [ERROR, { status: 404, body: { errors: [] } }],
    [ERROR, { status: 404, body: "<html>" }],
    [ERROR, { status: 500, body: { code: 7, errors: [] } }],
  ],
  set: [
    { status: 200, set: ["/deleted_at"] },
    [GONE, { body: { role: "admin", deleted_at: "2026-06-05" } }],
    [ALLOW, { body: { role: "admin", deleted_at: "" } }],
    [ALLOW, { body: { role: "admin", deleted_at: null } }],
  ],
};

test("`gone`", async (t) => {
  const service = await startService(t);
  const source = (gone) => ({ kind: "http", url: service.url, watch: ["/role"], ...(gone && { gone }) });
  const sources = Object.entries(CASES).map(([name, [gone]]) => [name, source(gone)]);
  const host = await hostWith(t, Object.fromEntries(sources));

  for (const [name, [gone, ...answers]] of Object.entries(CASES)) {
    await t.test(`as ${JSON.stringify(gone)}`, async () => {
      service.answer = () => ({ body: { role: "admin" } });
      const grant = await host.issue({ source: name });
      for (const [wanted, reply] of answers) {
        service.answer = () => reply;
        await expect(grant, wanted);
      }
    });
  }

  await t.test("cannot be a status that an outage gives", async (t) => {
    for (const gone of [{ status: 403 }, { status: 503, set: ["/error"] }]) {
      await assert.rejects(hostWith(t, { roles: source(gone) }), /sources.roles.gone.status/);
    }
  });
});
