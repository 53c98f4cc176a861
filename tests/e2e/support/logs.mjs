// Exporting a log, holding both verifiers to it, and signing as a host does.
import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import { join } from "node:path";
import { binary, root, run } from "./host.mjs";
import { readRecords } from "./records.mjs";
import { SEED } from "./stores.mjs";

const PKCS8_ED25519 = "302e020100300506032b657004220420";
const privateKey = (seed) =>
  createPrivateKey({ key: Buffer.from(PKCS8_ED25519 + seed, "hex"), format: "der", type: "pkcs8" });

export const publicKey = (seed = SEED) =>
  Buffer.from(createPublicKey(privateKey(seed)).export({ format: "jwk" }).x, "base64url").toString("hex");

export const toText = (lines) => lines.map((line) => `${line}\n`).join("");

/** `entries` are all of the lines as they are written, and `records` have their values in place. */
export function parseLog(text) {
  const lines = text.split("\n").slice(0, -1);
  const entries = lines.map((line) => JSON.parse(line));
  const records = readRecords(text);
  const byId = new Map(records.map((record) => [`r-${record.seq}`, record]));
  return { text, lines, entries, records, byId };
}

export async function exportLog(host, query = "") {
  const { status, text } = await host.request("GET", `/v1/audit/export${query}`);
  assert.equal(status, 200, text);
  return parseLog(text);
}

export const grantOf = (record) => record.grant_id ?? (record.grant ?? record.case?.grant)?.grant_id;

/** The command of each verifier. They take the same arguments. */
export const VERIFIERS = {
  regrant: [binary, "audit", "verify"],
  "verify.py": [process.env.PYTHON ?? "python3", "-B", join(root, "tests/verifier/verify.py")],
};

/** `key` is one key or several, and `kept` names files that end in checkpoints. */
function verifiers(input, { key = publicKey(), kept = [] } = {}) {
  const each = (option, values) => values.flatMap((value) => [option, value]);
  const args = ["-", ...each("--key", [key].flat()), ...each("--checkpoint", kept)];
  return Promise.all(
    Object.entries(VERIFIERS).map(async ([name, [program, ...command]]) => [
      name,
      await run(program, [...command, ...args], { input }),
    ]),
  );
}

/** Gives what each verifier printed. */
export async function assertVerifies(text, options) {
  const records = text.match(/^\uFEFF?\{"hash"/gm)?.length ?? 0;
  return (await verifiers(text, options)).map(([name, { code, stdout, stderr }]) => {
    assert.equal(code, 0, `${name}: ${stderr}`);
    assert.match(stdout, new RegExp(`^Verified ${records} records?\\b`), name);
    return stdout;
  });
}

/** Both must name `line`, counted from 1, and give a matching `cause`. */
export async function assertRejected(text, line, cause, options) {
  for (const [name, { code, stdout, stderr }] of await verifiers(text, options)) {
    assert.deepEqual({ name, code, stdout }, { name, code: 1, stdout: "" });
    if (line) assert.match(stderr, new RegExp(`\\bline ${line}: `), `${name}: ${stderr}`);
    assert.match(stderr, cause, `${name}: ${stderr}`);
  }
}

export const signature = (lines, seed = SEED) =>
  sign(null, Buffer.from(lines.join("\n")), privateKey(seed)).toString("hex");

export function seal(kind, seq, head, seed = SEED) {
  const at = "2026-06-05T21:00:00.000000Z";
  const signed = signature(["regrant-evidence-v1", kind, seq, head, at], seed);
  return JSON.stringify({ v: 1, kind, seq, head, at, signature: signed });
}
