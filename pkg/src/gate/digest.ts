import { withCore } from "../core.js";
import { base64url } from "../crypto.js";

/** `digest` with no wait, which would be half of a check. Only for code that needs the core anyway. */
export function digestSync(...parts: (string | undefined)[]): string {
  return base64url(withCore((core) => core.sha256(JSON.stringify(parts))));
}

/** A digest that two JSON texts share exactly when they are equal by value. */
export function digestJson(text: string): string {
  return digestSync(withCore((core) => core.canonical(text)));
}
