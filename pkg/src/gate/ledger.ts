import { random } from "../crypto.js";
import { RegrantError } from "../error.js";
import { KEEP_EXPIRED_DAYS, MAX_TTL_HOURS, type Status } from "../generated.js";
import { parseOutput } from "../json/parse.js";
import { digestSync } from "./digest.js";
import type { StoreClient } from "./store-client.js";
import type { Grant, Subject } from "./types.js";

/** The `v` of a stored grant. It stands for the layout of the other keys too, which are reached only through one. */
const FORMAT = 1;

const HOUR = 3_600_000;

/** How long after its expiry a grant still answers `expired`, and its idempotency key stays taken. */
const RETENTION = KEEP_EXPIRED_DAYS * 24 * HOUR;

/** As long as the longest grant is kept. */
export const LONGEST_RETENTION = MAX_TTL_HOURS * HOUR + RETENTION;

const ORDER_DIGITS = 16;

/** A grant as it is stored. Documents stay JSON text, so that no number is rounded on the way. */
export interface Row {
  id: string;
  /** The grant as the core admitted it, without `bind`. */
  terms: string;
  bind: string;
  recipient: string;
  source: string;
  subject: Subject;
  /** The source's policy at issue, in canonical form. */
  policy: string;
  status: Status;
  uses: number | null;
  used: number;
  approver: string | null;
  idempotencyKey: string | null;
  /** A digest of the normalised request, to tell a repeat from a conflict. */
  request: string;
  /** Seals this grant's record ids. */
  secret: string;
  /** The first whole millisecond at which the grant has expired. */
  expiresAt: number;
  /** Which of the store's times count against the grant: see `SeenTimes`. Without one, all do. */
  epoch?: number;
  /** Starts with the time of issue, and sorts by it. */
  order: string;
}

/** A row, and the text that a change to it must replace. */
export interface Entry {
  row: Row;
  text: string;
}

export function toGrant(row: Row): Grant {
  const terms = parseOutput<Grant>(row.terms);
  const { grant_id, recipient, scope, issued_at, ttl_hours, compare, source_snapshot } = terms;
  const { source, subject, status, uses, used, approver } = row;
  return {
    ...{ grant_id, recipient, scope, source, subject, status, issued_at },
    expires_at: new Date(row.expiresAt).toISOString().replace(/\.?0*Z$/, "Z"),
    ...{ ttl_hours, bind: parseOutput<Grant["bind"]>(row.bind), uses, used, approver },
    ...{ idempotency_key: row.idempotencyKey, compare, source_snapshot },
  };
}

function toRow(text: string): Row {
  try {
    const { v, ...row } = JSON.parse(text);
    if (v === FORMAT && typeof row.terms === "string") return row;
  } catch {
    // Its message would quote the text, which holds source values and a secret.
  }
  const problem = `a grant in the store is not in format ${FORMAT}; it is damaged, or a newer Regrant wrote it`;
  throw new RegrantError("store_unavailable", problem);
}

/** The gate's state, laid out on a `GrantStore`. */
export class Ledger {
  constructor(private readonly store: StoreClient) {}

  /** The store is always asked. `earlier` only saves parsing the same text again. */
  async grant(id: string, earlier?: Entry): Promise<Entry | undefined> {
    const text = await this.store.get(`grant/${id}`);
    if (text === undefined) return undefined;
    return text === earlier?.text ? earlier : { row: toRow(text), text };
  }

  async grants(): Promise<Row[]> {
    return (await this.store.values("grant/")).map(toRow);
  }

  /** False if the grant is no longer as it was in `before`, or if it exists and there is no `before`. */
  save(row: Row, before?: Entry): Promise<boolean> {
    return this.store.swap(
      `grant/${row.id}`,
      before?.text,
      JSON.stringify({ v: FORMAT, ...row }),
      keepFor(row),
    );
  }

  async mintToken(row: Row): Promise<string> {
    const token = `rg_${random(32)}`;
    await this.store.swap(`token/${digestSync(token)}`, undefined, row.id, keepFor(row));
    return token;
  }

  async grantIdOf(token: string): Promise<string | undefined> {
    return this.store.get(`token/${digestSync(token)}`);
  }

  async wasContinued(recordId: string): Promise<boolean> {
    return (await this.store.get(`continued/${recordId}`)) !== undefined;
  }

  /** False if another check has continued that record. */
  markContinued(recordId: string, row: Row): Promise<boolean> {
    return this.store.swap(`continued/${recordId}`, undefined, row.id, keepFor(row));
  }

  /** The highest `version` that a source has given for a subject. */
  async counter(key: string): Promise<bigint | undefined> {
    const text = await this.store.get(`counter/${key}`);
    return text === undefined ? undefined : BigInt(text);
  }

  async raiseCounter(key: string, counter: bigint): Promise<void> {
    await this.store.retry(async () => {
      const known = await this.counter(key);
      if (known !== undefined && known >= counter) return true;
      return this.store.swap(`counter/${key}`, known?.toString(), String(counter), LONGEST_RETENTION);
    });
  }
}

/** A grant's whole lifetime and then the retention. It reads no clock, since a wrong one would cut it short. */
export function keepFor({ expiresAt, order }: Pick<Row, "expiresAt" | "order">): number {
  const issuedAt = Number(order.slice(0, ORDER_DIGITS));
  return expiresAt - issuedAt + RETENTION;
}

/** Orders the grants of one millisecond. */
let issued = 0;

/** The `order` of a grant that is issued at `now`. */
export function nextOrder(now: number): string {
  return (
    [Math.floor(now), issued++].map((part) => String(part).padStart(ORDER_DIGITS, "0")).join("") + random(3)
  );
}
