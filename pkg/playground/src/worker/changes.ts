// The values at the paths that the core reported, and the rule that would quieten each.

import { type DecisionRecord, type Json, stringify } from "regrant";
import type { Change, Suggestion } from "../model.ts";
import { suggestRules } from "./core.ts";
import { withRule } from "./draft.ts";
import { isObject, type JsonObject, label, pretty } from "./json.ts";

/** Each row can cost the core a few more evaluations. The record has every path. */
const MAX_ROWS = 12;
const MAX_TRIALS_PER_ROW = 4;

type Trial = (rules: JsonObject) => DecisionRecord | null;

export function describeChanges(record: DecisionRecord, rules: JsonObject, trial: Trial): Change[] {
  const delta = record.condition_delta;
  if (!delta) return [];
  const suggestions = suggest(delta.before, delta.after, rules);
  const tried = new Map<string, string[] | undefined>();
  /** Only the core knows whether a rule helps: it does if the core takes it and `path` is then quiet. */
  const helps = (suggestion: Suggestion, path: string) => {
    const key = suggestion.rule + suggestion.pointer;
    if (!tried.has(key)) tried.set(key, trial(withRule(rules, suggestion))?.changed);
    return tried.get(key)?.every((left) => !`${path}/`.startsWith(`${left}/`)) ?? false;
  };
  return record.changed.slice(0, MAX_ROWS).map((path) => {
    const tokens = path.split("/").slice(1);
    const [before, after] = [trail(delta.before, tokens), trail(delta.after, tokens)];
    const candidates = suggestions
      .filter(({ pointer }) => bearsOn(pointer, tokens, before))
      .slice(0, MAX_TRIALS_PER_ROW);
    const suggestion = candidates.find((candidate) => helps(candidate, path)) ?? null;
    return { path, before: show(before.at(-1)), after: show(after.at(-1)), suggestion };
  });
}

/** The root, then the value after each token. */
function trail(root: Json, tokens: string[]): (Json | undefined)[] {
  const values: (Json | undefined)[] = [root];
  for (const token of tokens) {
    const [parent, key] = [values.at(-1), token.replaceAll("~1", "/").replaceAll("~0", "~")];
    const has = (Array.isArray(parent) || isObject(parent)) && Object.hasOwn(parent, key);
    values.push(has ? (parent as JsonObject)[key] : undefined);
  }
  return values;
}

/** The core's suggestions, the mildest first: a list that was only reordered should not be ignored. */
function suggest(before: Json, after: Json, rules: JsonObject): Suggestion[] {
  const unordered = Array.isArray(rules.unordered) ? rules.unordered.map(label) : [];
  const pairs = suggestRules(stringify(before), stringify(after), unordered);
  return pairs.flatMap((pointer, index) =>
    index % 2 ? [{ rule: pairs[index - 1] as Suggestion["rule"], pointer }] : [],
  );
}

/** Whether a rule's pointer lies at, above or below a path. */
function bearsOn(pointer: string, tokens: string[], values: (Json | undefined)[]): boolean {
  // In a rule "*" means every member, so no rule can name a member that is called that.
  if (tokens.includes("*")) return false;
  const steps = pointer.split("/").slice(1, tokens.length + 1);
  return steps.every((step, depth) => step === (Array.isArray(values[depth]) ? "*" : tokens[depth]));
}

function show(value: Json | undefined): string | null {
  if (value === undefined) return null;
  const compact = stringify(value);
  return compact.length > 40 ? pretty(value) : compact;
}
