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

const unchanged = (grant) => ({
  now: AT,
  grant: { ...grant, status: "active" },
  source_current: grant.source_snapshot,
  source_version: grant.source_version,
  source_recorded: true,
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

export const approval = ({ bind, ...grant }, fields) => ({
  kind: "approval",
  approver: "on-call",
  bind: bind ?? {},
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

export const revocation = ({ grant_id }) => ({ kind: "revocation", grant_id, ...OCCASION, read: null });
export const RESTORE = { kind: "restore", noted: null, at: AT, key: "restore" };
export const COUNT = { kind: "count", requests: 3, at: AT, key: "count" };
