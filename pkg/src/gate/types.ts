import type { Status } from "../generated.js";
import type { CompareRules, DecisionRecord, Json } from "../types.js";

/** Whom a source is asked about: one name, or several for a source with several placeholders. */
export type Subject = string | Record<string, string>;

/** Exactly one of the two. */
export type Lifetime = { ttl: string; ttl_hours?: never } | { ttl_hours: number; ttl?: never };

export type IssueRequest = Lifetime & {
  recipient: string;
  /** One or more scopes, separated by spaces. A last segment `*` covers what is below it. */
  scope: string;
  source: string;
  /** The default is the recipient. */
  subject?: Subject;
  /** JSON Pointers into a call's arguments, and the values that they must have. `""` binds them all. */
  bind?: Record<string, unknown>;
  /** The default is no limit, or 1 for a pending grant. */
  uses?: number | null;
  /** The grant allows nothing until it is approved. */
  pending?: boolean;
  /** Repeating it gives a further token for the same grant, snapshot and uses. */
  idempotency_key?: string;
  /** Your own name for the call, in at most 256 bytes. A request that is repeated may have another. */
  reference?: string;
  /**
   * Set by the adapters: the agent's side is asking, so `createGate` limits the request as a host limits a
   * checker key. A wrapper must pass it on. `connect` does not send it.
   */
  from_agent?: boolean;
};

export interface CheckRequest {
  /** With none, the answer is BLOCK `no_grant`. */
  token: string | null | undefined;
  recipient: string;
  scope: string;
  arguments?: unknown;
  /** The `record_id` of an ALLOW whose call paused. Checks that call again without spending a use. */
  continues?: string;
  /** Your own name for the call, in at most 256 bytes. A host's evidence can be searched for it. */
  reference?: string;
}

export interface Grant {
  grant_id: string;
  recipient: string;
  scope: string;
  source: string;
  subject: Subject;
  status: Status;
  issued_at: string;
  expires_at: string;
  ttl_hours: number;
  bind: Record<string, Json>;
  uses: number | null;
  /** Counted only if `uses` is set. */
  used: number;
  approver: string | null;
  idempotency_key: string | null;
  compare: CompareRules;
  /** Absent for a checker key. */
  source_snapshot?: Json;
  /** The names of the host's keys that asked for the grant and approved it. */
  requested_by?: string;
  approved_by?: string | null;
}

export interface GrantQuery {
  status?: Status;
  recipient?: string;
  idempotency_key?: string;
  limit?: number;
  /** The `next` of the page before. */
  after?: string | number;
}

export interface GrantPage {
  /** Newest first. */
  grants: Grant[];
  next: string | number | null;
}

export interface CheckRecord extends DecisionRecord {
  record_id: string;
  /** Whether it was checked, or only declared, that the agent cannot write the source. */
  boundary?: { finding: "verified" | "declared"; identity?: string };
}

/** What `connect` and `createGate` return. A failure is a `RegrantError`; a refusal is a record. */
export interface Gate {
  /** Takes a snapshot of the source, and gives a token for the grant that rests on it. */
  issue(request: IssueRequest): Promise<{ token: string; grant: Grant }>;
  /** Reads the source afresh and decides one call. Only `decision === "ALLOW"` permits it. */
  check(request: CheckRequest): Promise<CheckRecord>;
  /** Makes a pending grant active, if its source is still as it was. */
  approve(grantId: string, options?: { approver?: string }): Promise<Grant>;
  revoke(grantId: string): Promise<Grant>;
  get(grantId: string): Promise<Grant>;
  list(query?: GrantQuery): Promise<GrantPage>;
}
