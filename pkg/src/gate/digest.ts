import { withCore } from "../core.js";
import { base64url } from "../crypto.js";

/** `digest` with no wait, which would be half of a check. Only for code that needs the core anyway. */
export function digestSync(...parts: (string | undefined)[]): string {
  return base64url(withCore((core) => core.sha256(JSON.stringify(parts))));
}
