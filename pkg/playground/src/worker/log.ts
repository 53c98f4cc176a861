// Evidence logs, as `regrant audit export` writes them: one record or seal on each line.

import { evaluate, expiryOnly, parse, stringify } from "regrant";
import type { Row } from "../model.ts";
import { isInvalid, isObject, type JsonObject, label, unlessInvalid } from "./json.ts";

export function isLog(text: string): boolean {
  const first = unlessInvalid(() => parse(text.trimStart().split("\n", 1).join("")));
  return isObject(first) && Object.hasOwn(first, "seq") && Object.hasOwn(first, "kind");
}

/** The lines that are not blank. */
export function* linesOf(log: string): Generator<{ number: number; text: string }> {
  for (const [index, text] of log.split(/(?<!\r)\r*\n/).entries()) {
    if (text.trim() !== "") yield { number: index + 1, text };
  }
}

function entryOf(line: string, number: number): JsonObject {
  try {
    const entry = parse(line);
    if (!isObject(entry) || (entry.v !== 1 && entry.v !== 2))
      throw new Error(`line ${number} is not evidence in format 1 or 2`);
    return entry;
  } catch (error) {
    throw isInvalid(error) ? new Error(error.message.replace("(line 1,", `(line ${number},`)) : error;
  }
}

/** The log's decisions and approvals, each decided again from the facts that it holds. */
export function readLog(log: string): Row[] {
  const rows: Row[] = [];
  for (const { number, text: line } of linesOf(log)) {
    const entry = entryOf(line, number);
    if (entry.kind !== "decision" && entry.kind !== "approval") continue;
    const { case: facts, verdict } = entry;
    if (!isObject(facts) || !isObject(verdict))
      throw new Error(`line ${number} lacks its case or its verdict`);
    const text = stringify(facts);
    // Without its own time, a case would be decided at the present one.
    const record = typeof facts.now === "string" ? unlessInvalid(() => evaluate(text)) : null;
    const about = [facts.call, facts.grant].find(isObject);
    const who = about ? `${label(about.recipient ?? null)}, ${label(about.scope ?? null)}` : "no grant";
    const fields = ["decision", "reason", "changed"] as const;
    rows.push({
      id: `r-${label(entry.seq ?? null)}`,
      title: entry.kind === "approval" ? `approval: ${who}` : who,
      text,
      unread: entry.read === null && record?.decision === "BLOCK",
      gates: record && { expiryOnly: expiryOnly(text), regrant: record.decision },
      expected: `${label(verdict.decision ?? null)} (${label(verdict.reason ?? null)})`,
      miss: !record || fields.some((field) => stringify(verdict[field] ?? null) !== stringify(record[field])),
    });
  }
  if (rows.length === 0) throw new Error("it is an evidence log with no decision in it");
  return rows;
}
