// Builds the cases of the in-process gate and puts them to the core.
import { withCore } from "../core.js";
import { parseOutput } from "../json/parse.js";
import { defined, RawJson, stringify } from "../json/stringify.js";
import type { DecisionRecord } from "../types.js";
import type { Row } from "./ledger.js";
import type { Reading } from "./reading.js";

export interface Facts {
  now: number;
  /** The latest time that the store has seen since the grant's issue. */
  latest: number;
  row: Row | undefined;
  redefined: boolean;
  /** The call as JSON text. An approval has none: it asks whether the grant would hold if it were active. */
  call?: string;
  continuation?: "open" | "closed";
  versionFloor?: bigint;
}

export interface Verdict {
  record: DecisionRecord;
  /** The reading's `version` counter. */
  counter?: bigint;
}

const asRequested = (field: string) => field.replace(/^call\./, "");

/** The BLOCK that needs no source, if there is one. */
export function screen(facts: Facts): DecisionRecord | undefined {
  const record = withCore((core) => core.screen(caseText(facts), facts.now), asRequested);
  return record === undefined ? undefined : parseOutput(record);
}

export function decide(facts: Facts, reading: Reading): Verdict {
  if ("text" in reading) {
    const [record = "", counter] = withCore((core) => core.decide(caseText(facts), reading.text, facts.now));
    return { record: parseOutput(record), counter: counter === undefined ? undefined : BigInt(counter) };
  }
  const text = caseText(facts, { source_reachable: false, source_outage: reading.outage });
  const record = parseOutput<DecisionRecord>(withCore((core) => core.evaluate(text, facts.now)));
  if (record.decision === "REFUSED_UNREACHABLE") record.detail = reading.detail;
  return { record };
}

function caseText(facts: Facts, outage?: object): string {
  const { now, latest, row, redefined, call, continuation, versionFloor } = facts;
  const state =
    row && call ? { bind: new RawJson(row.bind), status: row.status, uses: row.uses, used: row.used } : {};
  return stringify(
    defined({
      grant: row
        ? extend(row.terms, row.status === "revoked" ? { status: row.status, ...state } : state)
        : null,
      call: call && extend(call, { continuation }),
      latest_time: row && latest > now ? new Date(latest) : undefined,
      source_redefined: redefined,
      version_floor: versionFloor,
      ...outage,
    }),
  );
}

/** Adds members to the text of an object without reading it. */
function extend(object: string, members: object): RawJson {
  const added = stringify(defined(members));
  if (added === "{}" || object === "{}") return new RawJson(added === "{}" ? object : added);
  return new RawJson(`${object.slice(0, -1)},${added.slice(1)}`);
}
