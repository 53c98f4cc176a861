//! The writes that the store knows, as SQL.

use jiff::Timestamp;

use super::{
    Lifetime,
    database::{Statement, sql},
    schema,
};
use crate::{Status, evidence::Format, memory::Lease};

/// A record on its way to the log.
#[derive(Clone)]
pub struct Evidence {
    /// An object, without the fields that chain it.
    pub json: String,
    /// The time that it bears.
    pub at: Timestamp,
    pub format: Format,
}

impl Evidence {
    /// A record that no caller asked for, with one field of its own.
    pub fn of_the_host(kind: &str, at: Timestamp, field: &str, value: serde_json::Value) -> Self {
        let json = format!(r#"{{"kind":"{kind}","at":"{at:.6}","key":"{kind}","{field}":{value}}}"#);
        Self { json, at, format: Format::Two }
    }
}

/// A change, and the evidence of it.
#[derive(Clone)]
pub struct Entry {
    pub change: Change,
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

#[derive(Clone)]
pub struct NewGrant {
    pub id: String,
    pub status: Status,
    pub uses: Option<u64>,
    /// Seconds since 1970.
    pub expires_at: u64,
    pub recipient: String,
    pub requested_by: String,
    pub idempotency_key: Option<String>,
    pub counter: Option<String>,
    pub body: String,
}

#[derive(Clone)]
pub enum Change {
    /// Only the record is written.
    Nothing,
    /// Tries whether the store takes a write of this size.
    Probe(String),
    /// Needs its idempotency key to be new.
    Issue {
        grant: NewGrant,
        token_hash: String,
    },
    Token {
        grant_id: String,
        token_hash: String,
    },
    Approve {
        grant_id: String,
        key: String,
        approver: Option<String>,
    },
    Revoke {
        grant_id: String,
    },
    /// Changes nothing, but needs the grant still to be active.
    RequireActive {
        grant_id: String,
    },
    Spend {
        grant_id: String,
    },
    /// Closes the ALLOW numbered `seq`, which must be open for this call.
    Continue {
        grant_id: String,
        seq: u64,
        call: String,
    },
    /// Unless the session `is_new`, it needs to be nobody's, or already the recipient's.
    ClaimSession {
        id: String,
        recipient: String,
        grant_id: String,
        is_new: bool,
    },
    EndSession {
        id: String,
    },
    /// Moves the start of the log forward.
    Anchor {
        seq: u64,
        line: String,
    },
    /// Deletes the records up to `seq`, and all but the last checkpoint and anchor among them.
    DeleteEvidence {
        seq: u64,
    },
    DeleteGrants {
        grant_ids: Vec<String>,
    },
}

/// Returns a row only if the grant is active.
pub(super) fn active_grant(id: &str) -> Statement {
    sql!("SELECT used FROM grants WHERE id = $1 AND status = 'active'", id)
}

impl Change {
    /// Whether it must go ahead on a full disk: it takes access away, or makes room.
    pub(super) fn is_urgent(&self) -> bool {
        matches!(
            self,
            Self::Revoke { .. }
                | Self::Anchor { .. }
                | Self::DeleteEvidence { .. }
                | Self::DeleteGrants { .. }
        )
    }

    /// A statement that returns a row only if the change may go ahead, and those to run if it does.
    pub(super) fn into_sql(self) -> (Option<Statement>, Vec<Statement>) {
        let token =
            |hash: String, grant_id: String| sql!("INSERT INTO tokens VALUES ($1, $2)", hash, grant_id);
        let condition = match self {
            Self::Nothing => return (None, Vec::new()),
            Self::Probe(filler) => return (None, vec![sql!(schema::SET, "probe", filler)]),
            Self::Issue { grant, token_hash } => {
                let NewGrant {
                    id,
                    status,
                    uses,
                    expires_at,
                    recipient,
                    requested_by,
                    idempotency_key,
                    counter,
                    body,
                } = grant;
                let insert = sql!(
                    "INSERT INTO grants VALUES ($1, $2, $3, 0, $4, $5, $6, $7, NULL, NULL, $8, $9, $10, \
                     (SELECT seq FROM checkpoints ORDER BY position DESC LIMIT 1)) ON CONFLICT DO NOTHING RETURNING used",
                    &id,
                    status.code(),
                    uses,
                    expires_at,
                    recipient,
                    requested_by,
                    idempotency_key,
                    counter,
                    body.len() as u64,
                    body,
                );
                return (Some(insert), vec![token(token_hash, id)]);
            }
            Self::Token { grant_id, token_hash } => {
                return (
                    Some(sql!("SELECT used FROM grants WHERE id = $1", &grant_id)),
                    vec![token(token_hash, grant_id)],
                );
            }
            Self::Approve { grant_id, key, approver } => sql!(
                "UPDATE grants SET status = 'active', approved_by = $1, approver = $2 WHERE id = $3 AND status = 'pending' RETURNING used",
                key,
                approver,
                grant_id,
            ),
            Self::Revoke { grant_id } => {
                sql!(
                    "UPDATE grants SET status = 'revoked' WHERE id = $1 AND status <> 'revoked' RETURNING used",
                    grant_id
                )
            }
            Self::RequireActive { grant_id } => active_grant(&grant_id),
            Self::Spend { grant_id } => {
                sql!(
                    "UPDATE grants SET used = used + 1 WHERE id = $1 AND status = 'active' AND used < uses RETURNING used",
                    grant_id
                )
            }
            Self::Continue { grant_id, seq, call } => sql!(
                "UPDATE evidence SET open_call = NULL WHERE seq = $1 AND open_call = $2 \
                 AND EXISTS (SELECT 1 FROM grants WHERE id = $3 AND status = 'active') RETURNING seq",
                seq,
                call,
                grant_id,
            ),
            Self::ClaimSession { id, recipient, grant_id, is_new } => sql!(
                "INSERT INTO sessions VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET recipient = $2, grant_id = $3 \
                 WHERE sessions.recipient = $2 OR CAST($4 AS BIGINT) = 1 RETURNING id",
                id,
                recipient,
                grant_id,
                u64::from(is_new),
            ),
            Self::EndSession { id } => return (None, vec![sql!("DELETE FROM sessions WHERE id = $1", id)]),
            Self::Anchor { seq, line } => sql!(
                "INSERT INTO anchors SELECT CAST($1 AS BIGINT), CAST($2 AS TEXT) \
                 WHERE NOT EXISTS (SELECT 1 FROM anchors WHERE seq >= $1) RETURNING seq",
                seq,
                line,
            ),
            Self::DeleteEvidence { seq } => {
                let deletes = [
                    "DELETE FROM evidence WHERE seq <= $1",
                    "DELETE FROM checkpoints WHERE seq < $1",
                    "DELETE FROM anchors WHERE seq < $1",
                ];
                return (None, deletes.map(|delete| sql!(delete, seq)).into());
            }
            Self::DeleteGrants { grant_ids } => {
                let deletes = |id: &String| {
                    [
                        sql!("DELETE FROM tokens WHERE grant_id = $1", id),
                        sql!("DELETE FROM sessions WHERE grant_id = $1", id),
                        sql!("DELETE FROM grants WHERE id = $1", id),
                    ]
                };
                return (None, grant_ids.iter().flat_map(deletes).collect());
            }
        };
        (Some(condition), Vec::new())
    }
}
