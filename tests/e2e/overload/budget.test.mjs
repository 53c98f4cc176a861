// How `max_memory` is written, and that it sets how much may be under way.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ALLOW } from "../support/expect.mjs";
import { expectNormal, expectOnly } from "./expect.mjs";
import { checksAtOnce, largeReadings } from "./loads.mjs";
import { startStage } from "./stage.mjs";

const withBudget = (t, value) => startStage(t, { top: `max_memory = ${value}` });

test("max_memory is bytes or a size, of 128 MB or more", async (t) => {
  for (const value of ["128000000", '"123MiB"', '"1GB"']) await expectNormal(await withBudget(t, value));
  for (const value of ["127999999", '"122MiB"', "-1", "512", '"512"', '"1.5GB"', '"lots"', "true"])
    await assert.rejects(
      withBudget(t, value),
      { code: 2, stderr: /max_memory: expected 128 MB or more/ },
      value,
    );
});

/** The most reads that the source sees at once, when three checks come and it takes `ms` to answer. */
async function readsAtOnce(t, value, ms) {
  const stage = await withBudget(t, value);
  const calls = await largeReadings(stage, { source: "watched", subjects: 3 });
  const serve = stage.handlers.watched;
  let [reading, most] = [0, 0];
  stage.handlers.watched = (...exchange) => {
    most = Math.max(most, ++reading);
    setTimeout(() => {
      reading--;
      serve(...exchange);
    }, ms);
  };
  expectOnly(await checksAtOnce(stage, calls, 3), ALLOW);
  return most;
}

test("the smallest budget takes the largest readings one at a time, and a large one together", async (t) => {
  assert.deepEqual([await readsAtOnce(t, '"128MB"', 300), await readsAtOnce(t, '"2GiB"', 2000)], [1, 3]);
});
