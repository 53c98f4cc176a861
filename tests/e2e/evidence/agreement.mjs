// Makes tests of both verifiers from tables of forged records.
import { test } from "node:test";
import { assertRejected, assertVerifies, toText } from "../support/logs.mjs";
import { assertContradicts, forge, lineOfRecord } from "./forge.mjs";

/** `cases` has lists of records by name, and `write` makes a log of one. */
export function testSound(cases, write = forge) {
  for (const [name, records] of Object.entries(cases)) {
    test(`sound: ${name}`, () => assertVerifies(toText(write(records))));
  }
}

/** In each list the records agree, but for the last. That is written twice, so that there is a later bad line too. */
export function testContradictions(cause, cases, write = forge) {
  for (const [name, records] of Object.entries(cases)) {
    test(name, () => assertContradicts(write([...records, records.at(-1)]), records.length, cause));
  }
}

/** The last record of each list is wrong by itself. */
export function testRejected(cause, cases) {
  for (const [name, records] of Object.entries(cases)) {
    const lines = forge(records);
    test(name, () => assertRejected(toText(lines), lineOfRecord(lines, records.length), cause));
  }
}

/** Makes a case of each entry of `variants`. `title` is given its name, and `records` its value. */
export const each = (variants, title, records) =>
  Object.fromEntries(Object.entries(variants).map(([name, value]) => [title(name), records(value)]));
