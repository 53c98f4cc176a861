// Both verifiers, on changes of key that a host would never write.
import { test } from "node:test";
import { assertRejected, assertVerifies, publicKey, signature, toText } from "../support/logs.mjs";
import { SEED } from "../support/stores.mjs";
import { forge, OTHER_SEED } from "./forge.mjs";
import { COUNT } from "./samples.mjs";

const STRANGER = "09".repeat(32);
const prev = JSON.parse(forge([COUNT])[0]).hash;

/** The fields of a change at record 2. `by` has the seeds that sign for the old key and for the new. */
function change(from, to, by = [from, to]) {
  const [old_key, new_key] = [from, to].map((seed) => publicKey(seed));
  const signed = (seed) => seed && signature(["regrant-key-change-v2", 2, prev, old_key, new_key], seed);
  return { old_key, new_key, old_signature: signed(by[0]), new_signature: signed(by[1]) };
}

const signer = (fields) => JSON.stringify({ v: 2, kind: "signer", seq: 2, prev, ...fields });
const record = (fields) => ({ kind: "key_change", ...fields, at: COUNT.at, key: "key_change" });
const logOf = (items, seed = OTHER_SEED) => toText(forge(items, { seed }));
const GOOD = change(SEED, OTHER_SEED);

test("control: a change that both keys signed", async () => {
  for (const key of [SEED, OTHER_SEED].map((seed) => publicKey(seed))) {
    await assertVerifies(logOf([signer(GOOD), COUNT, record(GOOD)]), { key });
  }
});

for (const [name, fields] of Object.entries({
  "the old key": change(SEED, OTHER_SEED, [STRANGER, OTHER_SEED]),
  "the new key": change(SEED, OTHER_SEED, [SEED, STRANGER]),
})) {
  test(`a change that ${name} did not sign`, async () => {
    await assertRejected(logOf([COUNT, record(fields)]), 2, /change of key/);
    await assertRejected(logOf([signer(fields), COUNT, COUNT]), 1, /change of key/);
  });
}

test("a change that was signed for another place in the log", () =>
  assertRejected(logOf([COUNT, COUNT, record(GOOD)]), 3, /change of key/));

test("a second change from the same old key", () =>
  assertRejected(logOf([signer(GOOD), COUNT, record(change(SEED, STRANGER))], STRANGER), 3, /change of key/));

test("a stranger's claim that the key was lost", () => {
  const claim = change(SEED, STRANGER, [null, STRANGER]);
  return assertRejected(logOf([COUNT, record(claim)], STRANGER), 3, /was lost|not trusted/);
});

test("a log that ends before the auditor's key took over", () =>
  assertRejected(logOf([signer(GOOD), COUNT], SEED), undefined, /earlier key|not trusted/, {
    key: publicKey(OTHER_SEED),
  }));
