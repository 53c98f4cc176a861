//! The writes that a gate asks of its store.

use super::{Holder, Lifetime};
use crate::{Status, evidence::Evidence, memory::Lease};

/// A change, and the evidence of it.
#[derive(Clone)]
pub struct Entry {
    /// What to change, and on what condition.
    pub change: Change,
    /// What to append to the log.
    pub record: Option<Evidence>,
    /// For an ALLOW: the digest of the call, by which it can be continued.
    pub open_call: Option<String>,
    /// A `version` counter, and the value at which it was seen.
    pub counter: Option<(String, u64)>,
    /// It needs the log to bear no time past this grant's expiry.
    pub lifetime: Option<Lifetime>,
    /// The memory that it is charged to.
    pub lease: Option<Lease>,
}

impl From<Change> for Entry {
    fn from(change: Change) -> Self {
        Self { change, record: None, open_call: None, counter: None, lifetime: None, lease: None }
    }
}

/// A grant to keep: its body, and the parts of that which a store searches by or changes.
#[derive(Clone)]
pub struct NewGrant {
    /// Ids sort by the time of issue.
    pub id: String,
    /// Active or pending.
    pub status: Status,
    /// None if it may be used any number of times.
    pub uses: Option<u64>,
    /// Seconds since 1970.
    pub expires_at: u64,
    /// Who may use it.
    pub recipient: String,
    /// The key that asked for it.
    pub requested_by: String,
    /// The name that this key gave the request.
    pub idempotency_key: Option<String>,
    /// The name of the `version` counter of its source and subject.
    pub counter: Option<String>,
    /// To be given back as it is.
    pub body: String,
}

/// A change to the grants, with the condition on which it and its record are written.
#[derive(Clone)]
pub enum Change {
    /// Only the record is written.
    Nothing,
    /// Adds a grant. Its idempotency key must be new for the key that asked.
    Issue {
        /// The grant.
        grant: NewGrant,
        /// The hash of its first token.
        token_hash: String,
    },
    /// Adds a token to a grant, which must exist.
    Token {
        /// The grant.
        grant_id: String,
        /// The hash of the token.
        token_hash: String,
    },
    /// Makes a grant active. It must be pending.
    Approve {
        /// The grant.
        grant_id: String,
        /// The key that approves.
        key: String,
        /// The person that it names.
        approver: Option<String>,
    },
    /// Revokes a grant, which must not be revoked yet.
    Revoke {
        /// The grant.
        grant_id: String,
    },
    /// Changes nothing, but the grant must be active.
    RequireActive {
        /// The grant.
        grant_id: String,
    },
    /// Counts a use of a grant, which must be active and have one left.
    Spend {
        /// The grant.
        grant_id: String,
    },
    /// Closes an ALLOW, which must be open for this call. The grant must be active.
    Continue {
        /// The grant.
        grant_id: String,
        /// The number of the ALLOW's record.
        seq: u64,
        /// The digest of the call.
        call: String,
    },
    /// Gives a gateway's session to a holder.
    ClaimSession {
        /// A digest of the session's id.
        id: String,
        /// Whose it is to be.
        holder: Holder,
        /// If not, it must be nobody's, or already this recipient's.
        is_new: bool,
    },
    /// Forgets whose a session is.
    EndSession {
        /// A digest of the session's id.
        id: String,
    },
}
