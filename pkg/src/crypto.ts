import { withCore } from "./core.js";

function base64url(bytes: Uint8Array): string {
  const base64 = btoa(String.fromCharCode(...bytes));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export function random(bytes: number): string {
  return base64url(crypto.getRandomValues(new Uint8Array(bytes)));
}

/** SHA-256 of a list of texts, in which no two lists run together. */
export function digest(...parts: (string | undefined)[]): string {
  return base64url(withCore((core) => core.sha256(JSON.stringify(parts))));
}
