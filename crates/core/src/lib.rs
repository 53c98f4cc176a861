//! Regrant's decisions. Time and facts go in, and a [`Record`] comes out; nothing here does I/O.
//!
//! - [`Policy::admit`] turns a reading into the snapshot of a new grant, or says why it cannot.
//! - [`screen`] decides what needs no source. If it passes, the caller reads the source.
//! - [`Cleared::decide`] compares the reading with the snapshot. It is the only way to an ALLOW.
//! - [`answer`] tells a service's whole answer from a page, an error or a cached copy.
//! - [`Case`] runs both steps on one JSON text that holds all the facts.
//!
//! ```
//! use regrant_core::{Decision, Instant, evaluate};
//!
//! let case = r#"{
//!   "grant": { "grant_id": "g-1", "recipient": "agent:a", "scope": "read:logs",
//!              "issued_at": "2026-06-04T20:00:00Z", "ttl_hours": 72, "source_snapshot": { "role": "admin" } },
//!   "source_current": { "role": "viewer" }
//! }"#;
//! let record = evaluate(case, Instant::parse("2026-06-05T21:00:00Z")?)?;
//! assert_eq!(record.decision(), Decision::RefusedStale);
//! assert_eq!(record.changed, ["/role"]);
//! # Ok::<(), regrant_core::Error>(())
//! ```
#![forbid(unsafe_code)]

pub mod answer;
mod case;
mod decide;
mod error;
mod fields;
mod grant;
mod issue;
mod record;
mod request;
mod rules;
mod scope;
mod time;

pub use case::{Case, evaluate, with_case};
pub use decide::{Cleared, Reading, screen};
pub use error::Error;
pub use grant::{Binding, Call, Continuation, Grant, Snapshot, Status};
pub use issue::{Admitted, Policy, Rejection};
pub use record::{Decision, Delta, Outage, Reason, Record, Version};
pub use request::{admit_request, check_policy, check_request, with_policy};
pub use rules::Rules;
pub use scope::{CallScope, Scopes};
pub use time::{Instant, Ttl};

/// The largest reading, in bytes: room for some 50,000 group members, and still compared in a
/// fraction of a second.
pub const MAX_READING: usize = 8 << 20;

/// The largest case, in bytes: a snapshot and a reading at their limit, and a request for each.
pub const MAX_CASE: usize = 2 * MAX_READING + (2 << 20);

/// The most pointers in one rule, in `require` or in `bind`. Each costs a walk over the document.
pub const MAX_POINTERS: usize = 256;
