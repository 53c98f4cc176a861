// An evidence log's hash chain and signatures, checked with WebCrypto.

import type { Json } from "regrant";
import type { Finding } from "../model.ts";
import { plural } from "../words.ts";
import { isObject, type JsonObject, label } from "./json.ts";
import { type Line, linesOf } from "./log.ts";
import { textOf } from "./open.ts";

/** A record's hash covers its line after this. */
const HASH_PREFIX = /^\{"hash":"([0-9a-f]{64})",/;

const FORMAT_1_KINDS: unknown[] = ["decision", "approval", "issue", "token", "revocation", "prune"];
const FORMAT_2_KINDS: unknown[] = ["restore", "count"];
/** The signature covers all but itself, so any further field could have been added by anyone. */
const SEAL_FIELDS = ["v", "kind", "seq", "head", "at", "signature"];

const utf8 = (text: string) => new TextEncoder().encode(text);
const fails = (text: string): Finding => ({ status: "fails", text });
const unchecked = (why: string): Finding => ({ status: "unchecked", text: `Not checked: ${why}` });

const needsFormat2 = ({ kind, case: facts }: JsonObject) =>
  FORMAT_2_KINDS.includes(kind) || (isObject(facts) && Object.hasOwn(facts, "latest_time"));

function fromHex(text: Json | undefined, length: number): Uint8Array<ArrayBuffer> | null {
  if (typeof text !== "string" || text.length !== length * 2 || /[^0-9a-f]/i.test(text)) return null;
  return Uint8Array.from(text.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

async function sha256(text: string): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", utf8(text)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

const NO_CRYPTO = unchecked("browsers offer cryptography only over HTTPS or on localhost.");

/** A log's chain, and the seals on it, whose signatures are checked apart because they need a key. */
export interface Chain {
  chain: Finding;
  seals: Line[];
}

export async function followChain(file: File): Promise<Chain> {
  const seals: Line[] = [];
  if (!crypto.subtle) return { chain: NO_CRYPTO, seals };
  const broken = (line: Line, why: string) => ({ chain: fails(`Line ${line.number} ${why}.`), seals });
  let [first, seq, head] = [1, 0, "0".repeat(64)];
  let last: Line | undefined;
  for (const line of linesOf(await textOf(file))) {
    const { entry, text } = line;
    if (entry.kind === "anchor" && !last) {
      [seq, head] = [Number(label(entry.seq ?? null)), label(entry.head ?? null)];
      first = seq + 1;
    }
    if (entry.kind === "anchor" || entry.kind === "checkpoint") {
      if (entry.seq !== seq || entry.head !== head) return broken(line, "does not seal the record before it");
      if (Object.keys(entry).some((field) => !SEAL_FIELDS.includes(field)))
        return broken(line, "has a field that no signature covers");
      if (entry.v !== 1) return broken(line, "is a seal that is not in format 1");
      seals.push(line);
    } else {
      const [prefix = "", hash] = HASH_PREFIX.exec(text) ?? [];
      if (hash !== (await sha256(text.slice(prefix.length)))) return broken(line, "does not match its hash");
      if (entry.seq !== seq + 1 || entry.prev !== head)
        return broken(line, "does not follow the record before it");
      if (![...FORMAT_1_KINDS, ...FORMAT_2_KINDS].includes(entry.kind))
        return broken(line, "is a record of no known kind");
      if (entry.v !== 2 && needsFormat2(entry)) return broken(line, "is a record that needs format 2");
      [seq, head] = [seq + 1, hash];
    }
    last = line;
  }
  if (last?.entry.kind !== "checkpoint")
    return { chain: fails("The log is cut off: it ends without a checkpoint."), seals };
  const pruned = first > 1 ? " Earlier ones were archived." : "";
  return { chain: { status: "holds", text: `Unbroken from record ${first} to ${seq}.${pruned}` }, seals };
}

export async function checkSeals({ chain, seals }: Chain, keyText: string): Promise<Finding> {
  if (chain.status === "unchecked") return chain;
  if (chain.status === "fails") return unchecked("they vouch for nothing once the chain is broken.");
  if (keyText === "") return unchecked("no key was given, so anyone could have written this log.");
  const raw = fromHex(keyText, 32);
  if (!raw) return unchecked("a public key is 64 hexadecimal digits.");
  const key = await crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"]).catch(() => null);
  if (!key)
    return unchecked("this browser has no Ed25519, or cannot use this key. Run regrant audit verify.");
  for (const { number, entry } of seals) {
    const signed = ["regrant-evidence-v1", entry.kind, entry.seq, entry.head, entry.at];
    const message = utf8(signed.map((part) => label(part ?? null)).join("\n"));
    const signature = fromHex(entry.signature, 64);
    if (!signature || !(await crypto.subtle.verify("Ed25519", key, signature, message))) {
      return fails(`Line ${number} was not signed with this key.`);
    }
  }
  return { status: "holds", text: `Checked: ${plural(seals.length, "seal")} signed with this key.` };
}
