// A lack of descriptors, or of turns to read, is the host's own trouble and never a source's outage.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ALLOW } from "../support/expect.mjs";
import { succeed } from "../support/host.mjs";
import { ask, counted, OVERLOADED } from "./clients.mjs";
import { expectEach, expectNormal, expectOnly } from "./expect.mjs";
import { checksAtOnce, manyReads } from "./loads.mjs";
import { closing, SMALL, serving, startStage } from "./stage.mjs";

const limitsOf = ({ pid }) =>
  /Max open files +(\d+) +(\d+)/.exec(readFileSync(`/proc/${pid}/limits`, "utf8")).slice(1);

for (const hard of [4096, 1024]) {
  test(`900 checks at once are allowed, with a soft limit of 1,024 descriptors and a hard one of ${hard}`, async (t) => {
    const stage = await startStage(t, { before: ["ulimit -Sn 1024", `ulimit -Hn ${hard}`] });
    const load = await manyReads(stage);
    expectOnly(await load(), ALLOW);
    assert.deepEqual(limitsOf(stage).map(Number), [hard, hard]);
    await expectNormal(stage);
  });
}

test("a read for which no descriptor is left is refused as overloaded", async (t) => {
  const stage = await startStage(t);
  // The host keeps no connection to the source.
  stage.handlers.plain = closing(serving(SMALL));
  writeFileSync(join(stage.dir, "roles.yaml"), "agents: { s0: { role: admin } }");
  const calls = [...(await stage.grants("plain", 1)), ...(await stage.grants("file", 1))];
  const agent = new Agent({ keepAlive: true });
  t.after(() => agent.destroy());
  const inTurn = async () => {
    const send = (call) => ask(stage, "POST", "/v1/check", { body: JSON.stringify(call), agent });
    return [await send(calls[0]), await send(calls[1])];
  };
  const limit = (soft) => succeed("prlimit", ["--pid", stage.pid, `--nofile=${soft}:`]);
  assert.deepEqual(await inTurn(), [ALLOW, ALLOW]);
  await limit(3);
  assert.deepEqual(await inTurn(), [OVERLOADED, OVERLOADED]);
  await limit(1024);
  assert.deepEqual(await inTurn(), [ALLOW, ALLOW]);
});

test("a source gets 256 reads at once; a check with no turn in time is refused, and a late one has its whole timeout", async (t) => {
  const stage = await startStage(t, { timeout: "8s" });
  const calls = await stage.grants("watched", 900);
  let [reading, most] = [0, 0];
  // Two rounds begin within the timeout, and the second ends after it.
  stage.handlers.watched = async (...exchange) => {
    most = Math.max(most, ++reading);
    await sleep(5000);
    reading--;
    serving(SMALL)(...exchange);
  };
  const answers = await checksAtOnce(stage, calls, 900);
  expectEach(answers, ALLOW, OVERLOADED);
  assert.equal(most, 256);
  assert.ok(counted(answers)[ALLOW] > 256);
  await expectNormal(stage);
});
