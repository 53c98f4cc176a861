import { random } from "../crypto.js";
import { RegrantError } from "../error.js";
import { parseOutput } from "../json/parse.js";
import { digestSync } from "./digest.js";
import type { GrantStore } from "./store.js";
import type { Grant, Subject } from "./types.js";

/** The `v` of a stored grant. It stands for the layout of the other keys too, which are reached only through one. */
const FORMAT = 1;

const DAY = 86_400_000;

/** How long after its expiry a grant still answers `expired`, and its idempotency key stays taken. */
const RETENTION = 7 * DAY;

/** As long as the longest grant. */
const COUNTER_RETENTION = 3653 * DAY;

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
  status: Grant["status"];
  uses: number | null;
  used: number;
  approver: string | null;
  idempotencyKey: string | null;
  /** A digest of the request, to tell a repeat from a conflict. */
  request: string;
  /** Seals this grant's record ids. */
  secret: string;
  expiresAt: number;
  /** Sorts by the time of issue. */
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
    const { v = 1, ...row } = JSON.parse(text);
    if (v === FORMAT && typeof row.terms === "string") return row;
  } catch {
    // Its message would quote the text, which holds source values and a secret.
  }
  const problem = `a grant in the store is not in format ${FORMAT}; it is damaged, or a newer Regrant wrote it`;
  throw new RegrantError("store_unavailable", problem);
}

/** The gate's state, laid out on a `GrantStore`. */
export class Ledger {
  private readonly queues = new Map<string | undefined, Promise<unknown>>();

  constructor(
    private readonly store: GrantStore,
    private readonly clock: () => number,
  ) {}

  /** The store is always asked. `earlier` only saves parsing the same text again. */
  async grant(id: string, earlier?: Entry): Promise<Entry | undefined> {
    const text = await this.read(`grant/${id}`);
    if (text === undefined) return undefined;
    return text === earlier?.text ? earlier : { row: toRow(text), text };
  }

  async grants(): Promise<Row[]> {
    return (await this.using((store) => store.values("grant/"))).map(toRow);
  }

  /** False if the grant is no longer as it was in `before`, or if it exists and there is no `before`. */
  save(row: Row, before?: Entry): Promise<boolean> {
    return this.swap(
      `grant/${row.id}`,
      before?.text,
      JSON.stringify({ v: FORMAT, ...row }),
      this.keepFor(row),
    );
  }

  /** Runs this process's steps on one grant in turn. `swap` alone is safe, but n racing checks would try n² times. */
  async inTurn<T>(id: string | undefined, step: () => Promise<T>): Promise<T> {
    const result = (this.queues.get(id) ?? Promise.resolve()).then(step, step);
    this.queues.set(id, result);
    try {
      return await result;
    } finally {
      if (this.queues.get(id) === result) this.queues.delete(id);
    }
  }

  async mintToken(row: Row): Promise<string> {
    const token = `rg_${random(32)}`;
    await this.swap(`token/${digestSync(token)}`, undefined, row.id, this.keepFor(row));
    return token;
  }

  async grantIdOf(token: string): Promise<string | undefined> {
    return this.read(`token/${digestSync(token)}`);
  }

  async wasContinued(recordId: string): Promise<boolean> {
    return (await this.read(`continued/${recordId}`)) !== undefined;
  }

  /** False if another check has continued that record. */
  markContinued(recordId: string, row: Row): Promise<boolean> {
    return this.swap(`continued/${recordId}`, undefined, row.id, this.keepFor(row));
  }

  /** The highest `version` that a source has given for a subject. */
  async counter(key: string): Promise<bigint | undefined> {
    const text = await this.read(`counter/${key}`);
    return text === undefined ? undefined : BigInt(text);
  }

  async raiseCounter(key: string, counter: bigint): Promise<void> {
    for (;;) {
      const known = await this.counter(key);
      if (known !== undefined && known >= counter) return;
      if (await this.swap(`counter/${key}`, known?.toString(), String(counter), COUNTER_RETENTION)) return;
    }
  }

  private keepFor(row: Row): number {
    return Math.ceil(Math.max(row.expiresAt - this.clock(), 0)) + RETENTION;
  }

  private async read(key: string): Promise<string | undefined> {
    return (await this.using((store) => store.get(key))) ?? undefined;
  }

  private swap(key: string, expected: string | undefined, next: string, keepFor: number): Promise<boolean> {
    return this.using(async (store) => {
      const swapped = await store.swap(key, expected, next, keepFor);
      // Callers try again on false, and would do so for ever on a store that returns nothing.
      if (typeof swapped !== "boolean") throw new TypeError("swap must return true or false");
      return swapped;
    });
  }

  private async using<T>(step: (store: GrantStore) => T | Promise<T>): Promise<T> {
    try {
      return await step(this.store);
    } catch (cause) {
      throw new RegrantError("store_unavailable", "the grant store failed", { cause });
    }
  }
}
