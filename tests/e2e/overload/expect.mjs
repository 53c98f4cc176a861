// What must hold under any overload, and after it.
import assert from "node:assert/strict";
import { ALLOW } from "../support/expect.mjs";
import { counted, health } from "./clients.mjs";

/** Asserts that there are answers, and that each is of one of these kinds. */
export function expectOnly(answers, ...kinds) {
  const counts = counted(answers);
  assert.ok(answers.length > 0 && answers.every((kind) => kinds.includes(kind)), JSON.stringify(counts));
}

/** Asserts that these kinds of answer all came, and no other. */
export function expectEach(answers, ...kinds) {
  const counts = counted(answers);
  assert.deepEqual(Object.keys(counts), kinds.toSorted(), JSON.stringify(counts));
}

export async function expectNormal(stage) {
  assert.deepEqual([await health(stage), await stage.checkOther()], ["200", ALLOW]);
}
