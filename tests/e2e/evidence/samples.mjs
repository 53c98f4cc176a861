// Records for `forge`, each sound by itself. They are of one day, on which a grant lives from 20:00 to 21:00.
export const on = (time) => `2026-06-05T${time}Z`;

const AT = on("20:30:00");
const ALLOWED = { decision: "ALLOW", reason: "source_unchanged", changed: [] };
const OCCASION = {
  at: AT,
  key: "ops",
  read: { started_at: AT, ended_at: AT },
  source: "registry",
  subject: "agent:a",
};

export const aGrant = (terms) => ({
  grant_id: "g-1",
  recipient: "agent:a",
  scope: "read:logs",
  issued_at: on("20:00:00"),
  ttl_hours: 1,
  compare: {},
  source_snapshot: { role: "admin" },
  status: "active",
  ...(terms?.uses && { used: 0 }),
  ...terms,
});

export const issue = (grant, fields) => ({
  kind: "issue",
  grant,
  require: {},
  ceiling: null,
  ...OCCASION,
  ...fields,
});

/** An issue on this snapshot, by a source with these rules. */
export const withFacts = (source_snapshot, rules, terms) =>
  issue(aGrant({ source_snapshot, ...terms }), rules);

/** The grant as a renewal at 20:15 leaves it. */
export const renewed = (grant, terms) => ({ ...grant, issued_at: on("20:15:00"), ...terms });

export const renewal = (previous, grant = renewed(previous), fields) => ({
  ...issue(grant),
  kind: "renewal",
  previous,
  by: "issuer",
  changed: [],
  ...fields,
});

const unchanged = (grant) => ({
  now: AT,
  grant: { ...grant, status: "active" },
  source_current: grant.source_snapshot,
  source_version: grant.source_version,
  source_recorded: grant.parent ? undefined : true,
});

/** It shows the grant as active. `facts` go into the case, and `call` into its call. */
export const allow = (grant, { facts, call, ...fields } = {}) => ({
  kind: "decision",
  case: {
    ...unchanged(grant),
    call: { recipient: grant.recipient, scope: "read:logs", ...call },
    ...facts,
  },
  verdict: ALLOWED,
  ...OCCASION,
  ...fields,
});

export const continuation = (grant, continues) => allow(grant, { call: { continuation: "open" }, continues });

export const approval = ({ bind, limits, ...grant }, fields) => ({
  kind: "approval",
  approver: "on-call",
  bind: bind ?? {},
  limits,
  case: unchanged(grant),
  verdict: ALLOWED,
  ...OCCASION,
  ...fields,
});

/** The same decision or approval, on a reading whose role is another. */
export const stale = (record, role = "viewer") => ({
  ...record,
  case: { ...record.case, source_current: { role } },
  verdict: { decision: "REFUSED_STALE", reason: "source_changed", changed: ["/role"] },
});

/** The same record, on a source that gave no answer. */
export const unanswered = ({ case: { source_current, source_recorded, ...facts }, ...record }) => ({
  ...record,
  case: { ...facts, source_reachable: false },
  verdict: { decision: "REFUSED_UNREACHABLE", reason: "no_answer", changed: [] },
});

/** The same record, of a source that is only observed. */
export const unenforced = (record) => ({
  ...record,
  case: { ...record.case, observed: true },
  verdict: { ...record.verdict, enforced: false },
});

export const blocked = (record, reason) => ({
  ...record,
  verdict: { decision: "BLOCK", reason, changed: [] },
});

/** A grant that was delegated from `parent`. */
export const childOf = (parent, terms) =>
  aGrant({
    grant_id: "child",
    parent: parent.grant_id,
    compare: undefined,
    source_snapshot: undefined,
    ...terms,
  });

/** A link to a grant whose subject is its recipient, and whose facts are unchanged. */
export function link(link, grant, facts) {
  const { now, ...own } = unchanged(grant);
  return { link, source: OCCASION.source, subject: grant.recipient, boundary: null, ...own, ...facts };
}

/** The same record, with these links. */
export const restingOn = (record, ...rests_on) => ({ ...record, case: { ...record.case, rests_on } });

export const delegation = (grant, fields) => ({
  kind: "delegation",
  case: unchanged(grant),
  verdict: ALLOWED,
  ...OCCASION,
  ...fields,
});

export const revocation = ({ grant_id }) => ({ kind: "revocation", grant_id, ...OCCASION, read: null });
export const RESTORE = { kind: "restore", noted: null, at: AT, key: "restore" };
export const COUNT = { kind: "count", requests: 3, at: AT, key: "count" };
