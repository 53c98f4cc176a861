import type { Decision, Outage, Reason, Status } from "./generated.js";
import type { ExactNumber } from "./json/number.js";

/** A JSON value in which no number is rounded. */
export type Json = null | boolean | number | bigint | ExactNumber | string | Json[] | { [key: string]: Json };

/** What was decided, and why. */
export interface DecisionRecord {
  decision: Decision;
  reason: Reason;
  grant_id: string | null;
  decision_timestamp: string;
  /** Negative once the grant has expired; null without a dated grant. */
  ttl_remaining_hours: number | null;
  /** JSON Pointers to what differs. */
  changed: string[];
  /** The values compared. Null unless the decision is REFUSED_STALE, and for a key that sees no values. */
  condition_delta: { before: Json; after: Json } | null;
  /** What is wrong with a reading. */
  detail?: string;
  /** With `rolled_back`: the source's counter, and the least that it may be. */
  version?: { read: number | bigint; floor: number | bigint };
}

/** What to compare. Each rule lists JSON Pointers, in which `*` stands for every element or member. */
export interface CompareRules {
  /** Keep only these paths. */
  watch?: readonly string[];
  /** Drop these paths. */
  ignore?: readonly string[];
  /** These arrays compare as multisets. */
  unordered?: readonly string[];
  /** These watched paths may be absent at issue. */
  optional?: readonly string[];
  /** A counter that the source only raises. A lower one is REFUSED_UNREACHABLE `rolled_back`. */
  version?: string;
}

/** Every fact of one decision. */
export interface Case {
  /** The default is the system clock. */
  now?: string | Date;
  /** The latest time seen since the grant's issue. The grant has expired if this or `now` says so. */
  latest_time?: string | Date;
  grant: {
    grant_id: string;
    recipient: string;
    scope: string;
    issued_at?: string | Date;
    ttl_hours?: number;
    source_snapshot: unknown;
    /** JSON Pointers into the call's arguments, and the values that they must have. */
    bind?: Record<string, unknown>;
    compare?: CompareRules;
    status?: Status;
    uses?: number | null;
    used?: number;
  } | null;
  /** The default is the grant's own recipient and scope. */
  call?: { recipient: string; scope: string; arguments?: unknown };
  /** What the source says now; null if the subject is gone. */
  source_current?: unknown;
  source_reachable?: boolean;
  source_outage?: Outage;
}
