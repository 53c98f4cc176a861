// A long computation holds up no other request.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "../support/load.mjs";
import { check, health } from "./clients.mjs";
import { expectNormal } from "./expect.mjs";
import { revoke, slowGrant } from "./loads.mjs";
import { closing, startStage } from "./stage.mjs";

test("/healthz and a revocation overtake a component call of seconds", async (t) => {
  // With one thread, one call would be enough to stall the rest on any machine.
  const stage = await startStage(t, { env: { TOKIO_WORKER_THREADS: "1" } });
  const grant = await slowGrant(stage);
  const [serve, read] = [stage.handlers.unordered, signal()];
  stage.handlers.unordered = (request, response) => {
    // The connection closes once the whole reading is sent.
    read.fire(once(request.socket, "close"));
    closing(serve)(request, response);
  };
  const checking = check(stage, grant.call);
  await read.fired;
  await sleep(200);
  const overtaking = async () => [await health(stage), await revoke(stage, grant)];
  assert.deepEqual(await Promise.race([overtaking(), checking]), ["200", "200"]);
  assert.equal(await checking, "BLOCK revoked");
  await expectNormal(stage);
});
