// SIGTERM waits for calls that are under way, and for nothing else.
import assert from "node:assert/strict";
import { test } from "node:test";
import { POST_HEADERS, request } from "../gateways/support/wire.mjs";
import { signal } from "../support/load.mjs";
import { health, sendRaw } from "./clients.mjs";
import { idleStream, unfinishedHead } from "./loads.mjs";
import { startStage } from "./stage.mjs";

/** A stop that waits at all takes 10 seconds. */
async function expectPromptStop(stage) {
  const began = performance.now();
  assert.equal((await stage.stop("SIGTERM")).code, 0);
  assert.ok(performance.now() - began < 8000, "the host waited");
}

const IDLE = {
  "GET stream": undefined,
  subscription: request("subscriptions/listen", { notifications: { toolsListChanged: true } }),
};
for (const [name, body] of Object.entries(IDLE)) {
  test(`an idle MCP ${name} ends at once, and cleanly`, async (t) => {
    const stage = await startStage(t);
    const stream = await idleStream(stage, body);
    assert.deepEqual([stream.status, stream.headers.get("content-type")], [200, "text/event-stream"]);
    await Promise.all([expectPromptStop(stage), assert.doesNotReject(stream.text())]);
  });
}

test("a silent connection and an unfinished head are not waited for", async (t) => {
  const stage = await startStage(t);
  for (const bytes of ["", unfinishedHead(100)]) sendRaw(t, stage, bytes);
  assert.equal(await health(stage), "200");
  await expectPromptStop(stage);
});

test("an MCP call that is under way outlasts an idle stream, and is answered", async (t) => {
  const stage = await startStage(t);
  const [stream, arrival] = [await idleStream(stage), signal()];
  stage.handlers.mcp = (_, response) => arrival.fire(response);
  const { token } = await stage.issue({ source: "other", scope: "*" });
  const calling = fetch(`${stage.url}/mcp/tools`, {
    method: "POST",
    headers: { ...POST_HEADERS, "regrant-grant": token },
    body: request("tools/call", { name: "slow" }, 1),
  });
  const upstream = await arrival.fired;
  const answer = { jsonrpc: "2.0", id: 1, result: { content: [] } };
  const finish = async () => {
    await stream.text();
    upstream.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
    return (await calling).json();
  };
  const [answered] = await Promise.all([finish(), expectPromptStop(stage)]);
  assert.deepEqual(answered, answer);
});
