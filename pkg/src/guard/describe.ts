import { stringify } from "../json/stringify.js";
import type { Json } from "../types.js";

/** Controls, format characters, every space but the plain one, and whatever Unicode says is not drawn. */
const INVISIBLE = /(?! )[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** A call for a person to read, with escapes for what would be unseen or would reorder the line. */
export function describeCall(tool: string, input: Json): string {
  const spell = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${tool} with ${stringify(input)}`.replace(INVISIBLE, (char) => char.split("").map(spell).join(""));
}
