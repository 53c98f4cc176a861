//! Word of something that a person should act on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Outage, Reason, source::Subject};

/// An event that waits to be sent. It holds no value from a source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    /// The same at each attempt, and on each host.
    pub id: String,
    /// When the event was recorded.
    pub at: Timestamp,
    /// When it is next to be sent.
    pub due_at: Timestamp,
    /// What happened.
    pub event: NoticeEvent,
}

/// What a notice is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
pub enum NoticeEvent {
    /// A request waits for approval.
    #[serde(rename = "request.pending")]
    Pending {
        /// The grant that was asked for.
        #[serde(flatten)]
        grant: GrantSummary,
        /// It cannot be approved after this.
        expires_at: Timestamp,
    },
    /// A check found that a grant's source had changed, and the one before it had not.
    #[serde(rename = "grant.stale")]
    Stale {
        /// The grant.
        #[serde(flatten)]
        grant: GrantSummary,
        /// `source_changed` or `subject_gone`.
        reason: Reason,
        /// The first few pointers to what differs.
        changed: Vec<String>,
    },
    /// A check found a source unreachable, and the one before it had not.
    #[serde(rename = "source.down")]
    SourceDown {
        /// Its name.
        source: String,
        /// The kind of outage.
        reason: Outage,
    },
}

/// Whose a grant is, and for what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GrantSummary {
    /// Its id.
    pub grant_id: String,
    /// Who may use it.
    pub recipient: String,
    /// One or more scopes, separated by spaces.
    pub scope: String,
    /// The name of its source.
    pub source: String,
    /// Whom that is asked about.
    pub subject: Subject,
    /// The id of its parent, or of its approver's grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rests_on: Option<String>,
}
