// Builds the cases of the in-process gate and puts them to the core.
import { withCore } from "../core.js";
import { parseOutput } from "../json/parse.js";
import { defined, RawJson, stringify } from "../json/stringify.js";
import type { DecisionRecord } from "../types.js";
import type { Member } from "./chain.js";
import { parentOf } from "./ledger.js";
import type { Reading } from "./reading.js";

export interface GrantFacts extends Member {
  /** The latest time that the store has seen since the grant's issue or renewal. */
  latest: number;
  redefined: boolean;
  /** Whether its source, as it is defined now, is one on which a holder may renew. */
  isSelective: boolean;
  /** This check has counted its use already, and that does not stand against it. */
  isSpent?: boolean;
}

export interface Facts {
  now: number;
  /** It is empty for a call with no grant. */
  chain: GrantFacts[];
  /** The call as JSON text. With none, the question is whether the first grant would hold if it were active. */
  call?: string;
  continuation?: "open" | "closed";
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

/** The record of a chain whose sources all fail: its BLOCK if it has one, and in any case its time left. */
export function withoutSources(facts: Facts): DecisionRecord {
  const text = caseText(facts, ({ row }) => (parentOf(row) ? {} : { source_reachable: false }));
  return parseOutput(withCore((core) => core.evaluate(text, facts.now)));
}

/** The verdict on one grant of a chain, by itself. */
export function decide(facts: Facts, grant: GrantFacts, reading: Reading, versionFloor?: bigint): Verdict {
  const alone = { ...facts, chain: [grant] };
  if ("text" in reading) {
    const text = caseText(alone, () => ({ version_floor: versionFloor }));
    const [record = "", counter] = withCore((core) => core.decide(text, reading.text, facts.now));
    return { record: parseOutput(record), counter: counter === undefined ? undefined : BigInt(counter) };
  }
  const text = caseText(alone, () => ({ source_reachable: false, source_outage: reading.outage }));
  const record = parseOutput<DecisionRecord>(withCore((core) => core.evaluate(text, facts.now)));
  if (record.decision === "REFUSED_UNREACHABLE") record.detail = reading.detail;
  return { record };
}

function caseText(
  { now, chain, call, continuation }: Facts,
  sourceOf?: (grant: GrantFacts) => object,
): string {
  const [own = { grant: null }, ...restsOn] = chain.map((grant) =>
    defined({
      grant: extend(grant.row.terms, call || grant.link ? stateOf(grant) : stateOfRequest(grant)),
      link: grant.link,
      latest_time: grant.latest > now ? new Date(grant.latest) : undefined,
      source_redefined: grant.redefined,
      ...sourceOf?.(grant),
    }),
  );
  return stringify(
    defined({
      ...own,
      call: call && extend(call, { continuation }),
      rests_on: restsOn.length > 0 ? restsOn : undefined,
    }),
  );
}

/** What a call is held to besides the terms that the core admitted. */
function stateOf({ row, link, isSelective, isSpent = false }: GrantFacts): object {
  const { bind, limits, status, uses, used, renewUntil, delegable, mayApprove } = row;
  return {
    ...{ bind: new RawJson(bind), limits: limits && new RawJson(limits), status, uses },
    ...{ used: used - Number(isSpent), delegable, may_approve: mayApprove },
    renew_until: !link && isSelective && renewUntil !== undefined ? new Date(renewUntil) : undefined,
  };
}

function stateOfRequest({ row: { status } }: GrantFacts): object {
  return status === "revoked" ? { status } : {};
}

/** Adds members to the text of an object without reading it. */
function extend(object: string, members: object): RawJson {
  const added = stringify(defined(members));
  if (added === "{}" || object === "{}") return new RawJson(added === "{}" ? object : added);
  return new RawJson(`${object.slice(0, -1)},${added.slice(1)}`);
}
