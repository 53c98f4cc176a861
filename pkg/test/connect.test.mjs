// What only connect has. The rest is in gates.test.mjs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { connect } from "regrant";
import { KEYS, startHost } from "./support/host.mjs";
import { serve, startWorld, VIEWER } from "./support/world.mjs";

const call = { token: "t", recipient: "ada", scope: "read:logs" };

test("a checker key sees no values, and cannot grant itself anything", async (t) => {
  const world = await startWorld();
  t.after(world.close);
  const { gate, checker, url, close } = await startHost(world);
  t.after(close);
  const user = world.addUser(undefined, "ada");
  const request = { recipient: "ada", scope: "read:logs", source: "directory", ttl: "1h" };
  const { token, grant } = await checker.issue({ ...request, pending: true });
  assert.equal(grant.source_snapshot, undefined);
  await assert.rejects(checker.issue(request), { code: "forbidden" });
  await assert.rejects(checker.approve(grant.grant_id), { code: "forbidden" });
  await gate.approve(grant.grant_id);
  const standing = await gate.issue({ ...request, renew_for: "1d" });
  await assert.rejects(checker.renew(standing.grant.grant_id), { code: "forbidden" });
  const renewed = await checker.renewAsHolder({ token: standing.token, recipient: "ada" });
  assert.deepEqual([renewed.state, renewed.source_snapshot], ["active", undefined]);
  user.answer = VIEWER;
  const record = await connect({ url: `${url}/`, key: `${KEYS.checker}\r\n` }).check({ ...call, token });
  assert.deepEqual([record.decision, record.condition_delta], ["REFUSED_STALE", null]);
  await assert.rejects(connect({ url, key: "wrong" }).check(call), { code: "unauthorized" });
});

test("only a host's own answer is a verdict", async (t) => {
  const allow = '{"decision":"ALLOW"}';
  const paths = new Set();
  let answer;
  const { url, close } = await serve((request, response) => {
    paths.add(request.url);
    answer(response);
  });
  t.after(close);
  const gate = connect({ url: `${url}/behind/proxy`, key: "key" });
  const answers = [
    (response) => response.end("<html>Sign in</html>"),
    (response) => response.end("{}"),
    (response) => response.end('{"decision":"BLOCK","decision":"ALLOW"}'),
    (response) => response.end('{"decision":"REFUSED_STALE"}'),
    (response) => response.end('{"decision":"BLOCK","enforced":false}'),
    (response) => response.writeHead(403).end('{"decision":"REFUSED_STALE","enforced":false}'),
    (response) => response.writeHead(403).end(allow),
    (response) => response.writeHead(502).end(allow),
    (response) => response.writeHead(307, { location: "/elsewhere" }).end(allow),
    (response) => response.destroy(),
  ];
  for (answer of answers)
    await assert.rejects(gate.check(call), { code: "host_unreachable" }, String(answer));
  assert.deepEqual([...paths], ["/behind/proxy/v1/check"]);
  await assert.rejects(gate.check({ ...call, arguments: "x".repeat(1 << 20) }), { code: "too_large" });
  answer = () => {};
  await assert.rejects(connect({ url, key: "key", timeout: 30 }).check(call), /gave no answer in 30 ms/);
});

test("bad options fail at once, and no error or gate shows the key", () => {
  const good = { url: "http://127.0.0.1:7468", key: "secret" };
  const faults = [
    { url: undefined },
    { url: "localhost:7468" },
    { url: "http://a:secret@127.0.0.1" },
    { key: undefined },
    { key: "secret\nX: y" },
    { timeout: 0 },
  ];
  for (const fault of faults) {
    assert.throws(
      () => connect({ ...good, ...fault }),
      (error) => error.field === Object.keys(fault)[0] && !inspect(error).includes("secret"),
    );
  }
  assert.doesNotMatch(inspect(connect(good), { showHidden: true, depth: 9 }), /secret/);
});
