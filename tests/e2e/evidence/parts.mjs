// Archiving a host's log in parts.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assertVerifies, exportLog, parseLog } from "../support/logs.mjs";

export const CAVEAT = /could not be checked|without a state/;

export function archivist(host) {
  const parts = [];

  /** Archives all that the host holds, and gives that part. */
  async function cut() {
    const name = `${parts.length + 1}.jsonl`;
    const { code, stderr } = await host.cli(["audit", "archive", name]);
    assert.equal(code, 0, stderr);
    parts.push(parseLog(readFileSync(join(host.dir, name), "utf8")));
    return parts.at(-1);
  }

  /** Each part and the rest must verify, alone and joined, with nothing left unchecked. */
  async function assertVerify() {
    const texts = [...parts, await exportLog(host)].map(({ text }) => text);
    for (const text of [...texts, texts.join("")]) {
      for (const said of await assertVerifies(text)) assert.doesNotMatch(said, CAVEAT);
    }
  }
  return { cut, assertVerify };
}
