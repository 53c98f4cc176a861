// Generated from crates/core by `cargo xtask wasm`. Do not edit.

export type Decision =
  | "ALLOW"
  | "BLOCK"
  | "REFUSED_STALE"
  | "REFUSED_UNREACHABLE";

export type Reason =
  | "source_unchanged"
  | "no_grant"
  | "expired"
  | "not_yet_valid"
  | "undated"
  | "pending"
  | "revoked"
  | "used_up"
  | "wrong_recipient"
  | "wrong_scope"
  | "wrong_arguments"
  | "source_redefined"
  | "source_changed"
  | "subject_gone"
  | "no_answer"
  | "source_error"
  | "malformed"
  | "incomplete"
  | "not_fresh"
  | "rolled_back"
  | "agent_writable";

export type BlockReason =
  | "no_grant"
  | "expired"
  | "not_yet_valid"
  | "undated"
  | "pending"
  | "revoked"
  | "used_up"
  | "wrong_recipient"
  | "wrong_scope"
  | "wrong_arguments"
  | "source_redefined";

export type Outage =
  | "no_answer"
  | "source_error"
  | "malformed"
  | "incomplete"
  | "not_fresh"
  | "rolled_back"
  | "agent_writable";

export type Status =
  | "active"
  | "pending"
  | "revoked";

export type State =
  | "active"
  | "stale"
  | "redefined"
  | "pending"
  | "expired"
  | "used_up"
  | "revoked";

export type RenewalBar =
  | "revoked"
  | "pending"
  | "used_up"
  | "approved_once"
  | "delegated"
  | "issuer_only"
  | "too_late"
  | "no_rule";

export type Write =
  | "require_active"
  | "spend"
  | "continue";

export type Advice =
  | "retry"
  | "ask_again"
  | "renew"
  | "stop";

/** What to do about each refusal. */
export const ADVICE: Record<Exclude<Reason, "source_unchanged">, Advice> = {
  no_grant: "ask_again",
  expired: "ask_again",
  not_yet_valid: "retry",
  undated: "ask_again",
  pending: "retry",
  revoked: "stop",
  used_up: "ask_again",
  wrong_recipient: "ask_again",
  wrong_scope: "ask_again",
  wrong_arguments: "ask_again",
  source_redefined: "ask_again",
  source_changed: "ask_again",
  subject_gone: "ask_again",
  no_answer: "retry",
  source_error: "retry",
  malformed: "retry",
  incomplete: "retry",
  not_fresh: "retry",
  rolled_back: "retry",
  agent_writable: "retry",
};

/** The units of a duration, in milliseconds. */
export const DURATION_UNITS: Record<string, number> = {
  ms: 1,
  s: 1000,
  sec: 1000,
  second: 1000,
  seconds: 1000,
  m: 60000,
  min: 60000,
  minute: 60000,
  minutes: 60000,
  h: 3600000,
  hour: 3600000,
  hours: 3600000,
  d: 86400000,
  day: 86400000,
  days: 86400000,
};

export const MAX_READING = 8388608;
export const MAX_REQUEST = 1048576;
export const MAX_REFERENCE = 256;
export const MAX_CHAIN = 8;
export const MAX_PAGE = 1000;
export const MAX_DEPTH = 100;
export const MAX_TTL_HOURS = 87660;
export const KEEP_EXPIRED_DAYS = 30;
