// Both verifiers, on logs that hold both formats.
import { test } from "node:test";
import { assertRejected, assertVerifies, forge, toText } from "../support/logs.mjs";
import { NEWER, timed } from "./format-2.mjs";

const OLDER = timed("20:30:00", undefined, "source_unchanged");

test("one log holds both formats", () =>
  assertVerifies(toText(forge(Object.values(NEWER).flatMap((body) => [OLDER, body])))));

for (const [name, body] of Object.entries(NEWER)) {
  test(`${name} does not verify in format 1`, () =>
    assertRejected(toText(forge([OLDER, body], undefined, () => 1)), 2, /format|kind/));
}

test("a seal does not verify in format 2", () => {
  const [record, seal] = forge([NEWER["a count"]]);
  return assertRejected(toText([record, seal.replace('"v":1', '"v":2')]), 2, /format|seal/);
});

for (const [now, latest, right, wrong] of [
  ["20:30:00", "21:00:00", "expired", "source_unchanged"],
  ["20:30:00", "20:59:59.999999", "source_unchanged", "expired"],
  ["21:00:00", "20:30:00", "expired", "source_unchanged"],
  ["19:00:00", "21:00:00", "expired", "not_yet_valid"],
  ["19:00:00", "20:30:00", "not_yet_valid", "source_unchanged"],
]) {
  test(`at ${now}, with a latest time of ${latest}, the reason is ${right}`, async () => {
    await assertVerifies(toText(forge([timed(now, latest, right)])));
    await assertRejected(toText(forge([timed(now, latest, wrong)])), 1, /its values/);
  });
}
