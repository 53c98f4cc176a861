// Checks beyond the memory budget wait or are refused as overloaded. No source is blamed, and no other waits.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOW, CHANGED } from "../support/expect.mjs";
import { check, meanwhile, OVERLOADED } from "./clients.mjs";
import { expectEach, expectNormal, expectOnly } from "./expect.mjs";
import { LARGE, largeReadings, savedYaml } from "./loads.mjs";
import { serving, startStage } from "./stage.mjs";

/** Has a source keep its answers back, once it has sent all of each but the last byte. Gives what releases them. */
function holdLastBytes(stage, source, announced) {
  const held = [];
  stage.handlers[source] = (_, response) => {
    response.writeHead(200, announced ? { "content-length": LARGE.length } : {}).write(LARGE.subarray(0, -1));
    held.push(response);
  };
  return () => {
    stage.handlers[source] = serving(LARGE, { announced });
    for (const response of held) response.end(LARGE.subarray(-1));
  };
}

const CROWDS = {
  "watch, on one subject": { source: "watched", subjects: 1, announced: true, served: ALLOW },
  "watch, on 200 subjects": { source: "watched", subjects: 200, announced: true, grows: true, served: ALLOW },
  "watch, on 200 subjects, with no length": { source: "watched", subjects: 200, grows: true, served: ALLOW },
  "no watch, on one subject, with no length": { source: "plain", subjects: 1, served: ALLOW },
  "no watch, on 200 subjects that have changed": {
    source: "plain",
    subjects: 200,
    announced: true,
    grows: true,
    served: CHANGED,
  },
};

// Each has a host of its own, and spends most of its time waiting.
test("200 checks at once on 8 MB readings", { concurrency: true }, (t) =>
  Promise.all(
    Object.entries(CROWDS).map(([name, { served, announced = false, ...crowd }]) =>
      t.test(name, async (t) => {
        const stage = await startStage(t, { timeout: "60s" });
        const calls = await largeReadings(stage, { ...crowd, announced });
        // Memory stays taken until some check is refused, however fast the machine.
        const release = holdLastBytes(stage, crowd.source, announced);
        const pending = Array.from({ length: 200 }, (_, index) => check(stage, calls[index % calls.length]));
        const first = await meanwhile(Promise.race(pending), stage.checkOther);
        assert.equal(first.answers, OVERLOADED);
        expectOnly(first.probes, ALLOW);
        release();
        const { answers, probes } = await meanwhile(Promise.all(pending), stage.checkOther);
        expectEach(answers, OVERLOADED, served);
        expectOnly(probes, ALLOW);
        await expectNormal(stage);
        assert.equal(await check(stage, calls[0]), served);
      }),
    ),
  ),
);

test("one save of a YAML file of 100,000 entries fails no check, at 50 a second", async (t) => {
  const stage = await startStage(t, { timeout: "5s" });
  const load = await savedYaml(stage, 8);
  expectOnly(await load(), ALLOW);
  // Only the saved file has this entry.
  const { call } = await stage.issue({ source: "file", subject: "newcomer" });
  assert.equal(await check(stage, call), ALLOW);
});
