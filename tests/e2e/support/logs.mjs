// Exporting a log, holding both verifiers to it, and forging one with the tests' signing key.
import assert from "node:assert/strict";
import { createHash, createPrivateKey, createPublicKey, sign } from "node:crypto";
import { join } from "node:path";
import { regrant, root, run } from "./host.mjs";
import { SEED } from "./stores.mjs";

const PKCS8_ED25519 = "302e020100300506032b657004220420";
const privateKey = (seed) =>
  createPrivateKey({ key: Buffer.from(PKCS8_ED25519 + seed, "hex"), format: "der", type: "pkcs8" });

export const publicKey = (seed = SEED) =>
  Buffer.from(createPublicKey(privateKey(seed)).export({ format: "jwk" }).x, "base64url").toString("hex");

export const toText = (lines) => lines.map((line) => `${line}\n`).join("");

export function parseLog(text) {
  const lines = text.split("\n").slice(0, -1);
  const entries = lines.map((line) => JSON.parse(line));
  const records = entries.filter((entry) => "hash" in entry);
  const byId = new Map(records.map((record) => [`r-${record.seq}`, record]));
  return { text, lines, entries, records, byId };
}

export async function exportLog(host, query = "") {
  const { status, text } = await host.request("GET", `/v1/audit/export${query}`);
  assert.equal(status, 200, text);
  return parseLog(text);
}

export const grantOf = (record) => record.grant_id ?? (record.grant ?? record.case?.grant)?.grant_id;

async function verifiers(input, { key = publicKey(), kept = [] } = {}) {
  const args = ["-", "--key", key, ...kept.flatMap((file) => ["--checkpoint", file])];
  const script = join(root, "tests/verifier/verify.py");
  const [rust, python] = await Promise.all([
    regrant(["audit", "verify", ...args], { input }),
    run(process.env.PYTHON ?? "python3", ["-B", script, ...args], { input }),
  ]);
  return Object.entries({ regrant: rust, "verify.py": python });
}

export async function assertVerifies(text, options) {
  const records = text.match(/^\uFEFF?\{"hash"/gm)?.length ?? 0;
  for (const [name, { code, stdout, stderr }] of await verifiers(text, options)) {
    assert.equal(code, 0, `${name}: ${stderr}`);
    assert.match(stdout, new RegExp(`^Verified ${records} records?\\b`), name);
  }
}

/** Both must name `line`, counted from 1, and give a matching `cause`. */
export async function assertRejected(text, line, cause, options) {
  for (const [name, { code, stdout, stderr }] of await verifiers(text, options)) {
    assert.deepEqual({ name, code, stdout }, { name, code: 1, stdout: "" });
    if (line) assert.match(stderr, new RegExp(`\\bline ${line}: `), `${name}: ${stderr}`);
    assert.match(stderr, cause, `${name}: ${stderr}`);
  }
}

/** A record's own members, as JSON text without the opening brace. */
export const bodyOf = (line) => line.replace(/^.*?"prev":"\w+",/, "");

export function seal(kind, seq, head, seed = SEED) {
  const at = "2026-06-05T21:00:00.000000Z";
  const message = ["regrant-evidence-v1", kind, seq, head, at].join("\n");
  const signature = sign(null, Buffer.from(message), privateKey(seed)).toString("hex");
  return JSON.stringify({ v: 1, kind, seq, head, at, signature });
}

const formatOf = (body) => (/^"kind":"(restore|count)"|"latest_time":/.test(body) ? 2 : 1);

/** The lines of a well-chained, well-signed log of these bodies. `format` gives the `v` of each. */
export function forge(bodies, seed, format = formatOf) {
  let head = "0".repeat(64);
  const lines = bodies.map((body, index) => {
    const hashed = `"v":${format(body)},"seq":${index + 1},"prev":"${head}",${body}`;
    head = createHash("sha256").update(hashed).digest("hex");
    return `{"hash":"${head}",${hashed}`;
  });
  return [...lines, seal("checkpoint", bodies.length, head, seed)];
}
