// Only a whole, fresh answer from an HTTP source is a reading. Anything less is an outage, never drift.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ALLOW, CHANGED, expect, expectNoGrant, GONE, unreachable } from "../support/expect.mjs";
import { ADMIN, hostOnRegistry } from "../support/fixtures.mjs";
import { verdict } from "../support/host.mjs";
import { holdReads, signal } from "../support/load.mjs";
import { startRegistry } from "../support/registry.mjs";

const SAME = JSON.stringify(ADMIN);

const answer =
  (status, body = SAME, headers = {}) =>
  (_, response) =>
    response.writeHead(status, headers).end(body);

test("an HTTP source", async (t) => {
  const { registry, host } = await hostOnRegistry(t, {
    registry: {},
    hasty: { timeout: "2s" },
    watched: { watch: ["/role"] },
    list: { whole: true },
    forgetful: { gone: { status: 404 } },
  });
  const grant = await host.issue({ source: "registry" });
  t.afterEach(() => Object.assign(registry, { handler: undefined, entries: { "agent:a": ADMIN } }));

  await t.test("is read for every check, and a change comes back raw", async () => {
    const reads = registry.requests.length;
    await expect(grant, ALLOW);
    registry.entries["agent:a"] = '{"role":"viewer","scope_ceiling":"*","id":81234567890123457}';
    const { status, headers, text } = await host.request("POST", "/v1/check", grant.call);
    assert.deepEqual([status, headers.get("regrant-decision")], [403, "REFUSED_STALE"]);
    assert.ok(text.includes(`{"before":${SAME},"after":${registry.entries["agent:a"]}}`), text);
    registry.entries["agent:a"] = ADMIN;
    await expect(grant, ALLOW);
    assert.equal(registry.requests.length, reads + 3);
  });

  await t.test("a check does not join a read that was in flight when it arrived", async () => {
    const first = signal();
    registry.handler = (_, response) => first.fire(response);
    const early = grant.check();
    const held = await first.fired;
    registry.handler = answer(200, '{"role":"viewer"}');
    await expect(grant, CHANGED);
    held.end(SAME);
    assert.equal(verdict(await early), ALLOW);
  });

  const cutOff = (headers) => (_, response) =>
    response.writeHead(200, headers).write(SAME, () => response.destroy());
  const statuses = [202, 206, 401, 403, 404, 429, 500, 502, 503];
  const outages = [
    ...statuses.map((status) => [`status ${status}`, answer(status), "source_error"]),
    ["status 204", answer(204, ""), "source_error"],
    ["status 304", answer(304, ""), "source_error"],
    ["a reset", (request) => request.socket.resetAndDestroy(), "no_answer"],
    ["something other than HTTP", (request) => request.socket.end("SSH-2.0\r\n"), "no_answer"],
    ["an HTML page", answer(200, "<html>Sign in</html>", { "content-type": "text/html" }), "malformed"],
    ["a key twice", answer(200, '{"role":"viewer","role":"admin","scope_ceiling":"*"}'), "malformed"],
    ["text after the document", answer(200, `${SAME}{"role":"viewer"}`), "malformed"],
    ["bytes that are not UTF-8", answer(200, Buffer.from('{"role":"\xff"}', "latin1")), "malformed"],
    ["an object about something else", answer(200, '{"error":"busy"}'), "malformed"],
    ["an empty body", answer(200, ""), "incomplete"],
    ["half a document", answer(200, SAME.slice(0, 20)), "incomplete"],
    ["a body shorter than its length", cutOff({ "content-length": SAME.length + 1 }), "incomplete"],
    ["a body with no last chunk", cutOff({}), "incomplete"],
    ["an answer from a cache", answer(200, SAME, { age: "1" }), "not_fresh"],
  ];
  for (const [name, handler, reason] of outages) {
    await t.test(`${name} is ${reason}, and the grant outlives it`, async () => {
      registry.handler = handler;
      const record = await expect(grant, unreachable(reason), /\w/);
      assert.deepEqual([record.changed, record.condition_delta], [[], null]);
      registry.handler = undefined;
      await expect(grant, ALLOW);
    });
  }

  await t.test("a redirect is not followed", async (t) => {
    const elsewhere = await startRegistry(t);
    for (const status of [301, 302, 303, 307, 308]) {
      registry.handler = answer(status, SAME, { location: `${elsewhere.url}/agents/agent:a` });
      await expect(grant, unreachable("source_error"), /redirects are not followed/);
    }
    assert.equal(elsewhere.requests.length, 0);
  });

  await t.test("the time-out covers silence, and a body that stalls", async () => {
    const hasty = await host.issue({ source: "hasty" });
    registry.handler = () => {};
    await expect(hasty, unreachable("no_answer"), /within 2s/);
    registry.handler = (_, response) => response.write(SAME);
    await expect(hasty, unreachable("no_answer"), /within 2s/);
  });

  await t.test("caches are told to stand aside, and an Age of 0 is fresh", async () => {
    registry.handler = answer(200, SAME, { age: "0" });
    await expect(grant, ALLOW);
    for (const { headers } of registry.requests) assert.match(headers["cache-control"], /no-cache/);
  });

  await t.test("an answer is recognised by its unwatched keys too", async () => {
    const watched = await host.issue({ source: "watched" });
    registry.handler = answer(200, '{"error":"busy"}');
    await expect(watched, unreachable("malformed"));
    for (const lostItsRole of ['{"scope_ceiling":"*"}', "{}"]) {
      registry.handler = answer(200, lostItsRole);
      await expect(watched, CHANGED);
    }
  });

  await t.test("an error object in place of a list is malformed", async () => {
    registry.entries["agent:a"] = ["ops"];
    const list = await host.issue({ source: "list" });
    registry.handler = answer(200, '{"error":"busy"}');
    await expect(list, unreachable("malformed"));
    registry.handler = answer(200, "[]");
    await expect(list, CHANGED);
  });

  await t.test("a 404 means that the subject is gone only under `gone`", async () => {
    const forgetful = await host.issue({ source: "forgetful" });
    registry.entries = {};
    assert.deepEqual((await expect(forgetful, GONE)).condition_delta, { before: ADMIN, after: null });
    await expect(grant, unreachable("source_error"), /`gone`/);
  });

  await t.test("a pooled connection that the source closes gets one new attempt", async () => {
    await expect(grant, ALLOW);
    const [pooled, reads] = [
      new Set(registry.requests.map(({ socket }) => socket)),
      registry.requests.length,
    ];
    registry.handler = (request, response) =>
      pooled.has(request.socket) ? request.socket.destroy() : response.end('{"role":"viewer"}');
    await expect(grant, CHANGED);
    assert.equal(registry.requests.length, reads + 2);
    registry.handler = (request) => request.socket.destroy();
    await expect(grant, unreachable("no_answer"));
    assert.equal(registry.requests.length, reads + 4);
  });

  await t.test("a subject reaches exactly its own record", async () => {
    for (const subject of ["a b", "a/b", "a#b", "a?b=c", "100%", "%2e%2e", "a..b", "a+b", "{subject}", "é"]) {
      registry.entries[subject] = { name: subject };
      const issued = await host.issue({ source: "registry", subject });
      assert.deepEqual(issued.grant.source_snapshot, { name: subject });
      assert.match(registry.requests.at(-1).url, /^\/agents\/[\w.%]+$/);
    }
  });

  await t.test("a subject that could reach another record is refused without a read", async () => {
    const reads = registry.requests.length;
    for (const subject of ["..", ".", "../agent:a", "x/../agent:a", "..\\x", "..;/x", "/x", "", "a\r\nb"]) {
      await expectNoGrant(host, { source: "registry", subject }, 400, /^subject: /);
    }
    assert.equal(registry.requests.length, reads);
  });

  await t.test("a grant that is revoked during the read is BLOCK", async () => {
    const doomed = await host.issue({ source: "registry" });
    const { arrived, release } = holdReads(registry);
    const check = doomed.check();
    await arrived;
    await host.request("DELETE", `/v1/grants/${doomed.grant.grant_id}`);
    release();
    assert.equal(verdict(await check), "BLOCK revoked");
  });

  await t.test("a grant that expires during the read is BLOCK", async () => {
    const brief = await host.issue({ source: "registry", ttl: "3s" });
    const { arrived, release } = holdReads(registry);
    const check = brief.check();
    assert.equal(await Promise.race([arrived, check]), undefined, "the check began a read");
    await sleep(Date.parse(brief.grant.expires_at) - Date.now() + 20);
    release();
    assert.equal(verdict(await check), "BLOCK expired");
  });

  await t.test("a source that has stopped is no_answer, at a check and at issue", async () => {
    registry.server.close().closeAllConnections();
    await expect(grant, unreachable("no_answer"));
    const problem = await expectNoGrant(host, { source: "registry" }, 503, /unreachable/);
    assert.deepEqual([problem.code, problem.reason], ["unreachable", "no_answer"]);
  });
});
