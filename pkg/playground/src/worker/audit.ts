// An evidence log's hash chain, which the core follows, and its signatures, which WebCrypto checks.

import type { Finding } from "../model.ts";
import { plural } from "../words.ts";
import { LogChain } from "./core.ts";
import { linesOf } from "./log.ts";
import { textOf } from "./open.ts";

const utf8 = (text: string) => new TextEncoder().encode(text);
const fails = (text: string): Finding => ({ status: "fails", text });
const unchecked = (why: string): Finding => ({ status: "unchecked", text: `Not checked: ${why}` });

function fromHex(text: string, length: number): Uint8Array<ArrayBuffer> | null {
  if (text.length !== length * 2 || /[^0-9a-f]/i.test(text)) return null;
  return Uint8Array.from(text.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16));
}

interface Seal {
  line: number;
  message: string;
  signature: string;
}

/** A log's chain, and the seals on it, whose signatures are checked apart because they need a key. */
export interface Chain {
  chain: Finding;
  seals: Seal[];
}

export async function followChain(file: File): Promise<Chain> {
  const lines = linesOf(await textOf(file));
  const log = new LogChain();
  const seals: Seal[] = [];
  let place = "";
  try {
    for (const { number, text } of lines) {
      place = `Line ${number}`;
      const [message, signature = ""] = log.take(text) ?? [];
      if (message) seals.push({ line: number, message, signature });
    }
    place = "At the end";
    const [after = "0", last] = log.finish();
    const pruned = after === "0" ? "" : " Earlier ones were archived.";
    const text = `Unbroken from record ${BigInt(after) + 1n} to ${last}.${pruned}`;
    return { chain: { status: "holds", text }, seals };
  } catch (fault) {
    if (typeof fault !== "string") throw fault;
    return { chain: fails(`${place}: ${fault}.`), seals };
  }
}

export async function checkSeals({ chain, seals }: Chain, keyText: string): Promise<Finding> {
  if (chain.status === "fails") return unchecked("they vouch for nothing once the chain is broken.");
  if (!crypto.subtle) return unchecked("browsers offer cryptography only over HTTPS or on localhost.");
  if (keyText === "") return unchecked("no key was given, so anyone could have written this log.");
  const raw = fromHex(keyText, 32);
  if (!raw) return unchecked("a public key is 64 hexadecimal digits.");
  const key = await crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"]).catch(() => null);
  if (!key)
    return unchecked("this browser has no Ed25519, or cannot use this key. Run regrant audit verify.");
  for (const seal of seals) {
    const signature = fromHex(seal.signature, 64);
    if (!signature || !(await crypto.subtle.verify("Ed25519", key, signature, utf8(seal.message)))) {
      return fails(`Line ${seal.line} was not signed with this key.`);
    }
  }
  return { status: "holds", text: `Checked: ${plural(seals.length, "seal")} signed with this key.` };
}
