//! A write, as SQL.

use regrant_gate::{
    memory::Lease,
    store::{Change, Entry, Lifetime, Loaded, NewGrant},
    support::digest,
};

use crate::{
    database::{Statement, microseconds, sql},
    packed::NewRecord,
};

/// What the writer commits as one.
#[derive(Clone, Default)]
pub struct Write {
    /// It returns a row only if the write may go ahead.
    pub condition: Option<Statement>,
    /// What to run if it does.
    pub effects: Vec<Statement>,
    pub record: Option<NewRecord>,
    pub lifetime: Option<Lifetime>,
    /// It must go ahead on a full disk, since it takes access away or makes room.
    pub is_urgent: bool,
    /// A grant, and whether it is stale. The condition gives what its row says, and only a difference is written.
    pub staleness: Option<(Loaded, bool)>,
    /// It sets `swept_at`: see values.rs.
    pub begins_sweep: bool,
    /// Held until the record is on disk, even if its caller has gone.
    pub _lease: Option<Lease>,
}

impl Write {
    pub fn of(effects: Vec<Statement>) -> Self {
        Self { effects, ..Self::default() }
    }

    pub fn only_if(condition: Statement) -> Self {
        Self { condition: Some(condition), ..Self::default() }
    }

    /// The most bytes that it adds to the store.
    pub fn size(&self) -> usize {
        let Some(NewRecord { evidence, .. }) = &self.record else { return 0 };
        evidence.json.len() + evidence.values.iter().map(|value| value.text().len()).sum::<usize>()
    }

    pub fn urgent(self) -> Self {
        Self { is_urgent: true, ..self }
    }
}

impl From<Entry> for Write {
    fn from(Entry { change, record, open_call, counter, is_stale, lifetime, lease }: Entry) -> Self {
        let staleness = match &change {
            Change::RequireActive(grant) | Change::Spend(grant) | Change::Continue { grant, .. } => {
                is_stale.map(|is_stale| (grant.clone(), is_stale))
            }
            _ => None,
        };
        let record = record.map(|record| NewRecord::new(record, open_call));
        let mut write = Self { record, staleness, lifetime, _lease: lease, ..change.into() };
        write.effects.extend(counter.map(|(id, seen)| {
            sql!("INSERT INTO counters VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET highest = $2 WHERE counters.highest < $2", id, seen)
        }));
        write
    }
}

impl From<Change> for Write {
    fn from(change: Change) -> Self {
        match change {
            Change::Nothing => Self::default(),
            Change::Issue { grant, token_hash } => Self {
                effects: add_subject(&grant).chain([add_token(token_hash, &grant.id)]).collect(),
                ..Self::only_if(add_grant(grant))
            },
            Change::Token { grant_id, token_hash } => Self {
                effects: vec![add_token(token_hash, &grant_id)],
                ..Self::only_if(sql!("SELECT used FROM grants WHERE id = $1", grant_id))
            },
            Change::Approve { grant_id, key, approver } => Self::only_if(sql!(
                "UPDATE grants SET status = 'active', approved_by = $1, approver = $2 WHERE id = $3 AND status = 'pending' RETURNING used",
                key,
                approver,
                grant_id,
            )),
            Change::Revoke { grant_id } => Self::only_if(sql!(
                "UPDATE grants SET status = 'revoked' WHERE id = $1 AND status <> 'revoked' RETURNING used",
                grant_id
            ))
            .urgent(),
            Change::Renew { old, grant } => Self::only_if(sql!(
                "UPDATE grants SET expires_at = $1, definition = $2, counter = $3, size = $4, body = $5, renewals = renewals + 1, stale = 0, \
                 issued_after = (SELECT seq FROM checkpoints ORDER BY position DESC LIMIT 1) \
                 WHERE id = $6 AND renewals = $7 AND status = 'active' AND (uses IS NULL OR used < uses) RETURNING used",
                microseconds(grant.expires_at),
                grant.definition,
                grant.counter,
                grant.body.len() as u64,
                grant.body,
                old.id,
                old.renewals,
            )),
            Change::RequireSame(Loaded { id, renewals }) => {
                Self::only_if(sql!("SELECT stale FROM grants WHERE id = $1 AND renewals = $2", id, renewals))
            }
            Change::RequireActive(Loaded { id, renewals }) => Self::only_if(sql!(
                "SELECT stale FROM grants WHERE id = $1 AND renewals = $2 AND status = 'active'",
                id,
                renewals
            )),
            Change::Spend(Loaded { id, renewals }) => Self::only_if(sql!(
                "UPDATE grants SET used = used + 1 WHERE id = $1 AND renewals = $2 AND status = 'active' AND used < uses RETURNING stale",
                id,
                renewals,
            )),
            Change::Continue { grant, seq, call } => Self::only_if(sql!(
                "UPDATE evidence SET open_call = NULL WHERE seq = $1 AND substr(open_call, 1, 32) = substr($2, 1, 32) \
                 AND EXISTS (SELECT 1 FROM grants WHERE id = $3 AND renewals = $4 AND status = 'active') \
                 RETURNING (SELECT stale FROM grants WHERE id = $3)",
                seq,
                call,
                grant.id,
                grant.renewals,
            )),
            Change::ClaimSession { id, holder, is_new } => Self::only_if(sql!(
                "INSERT INTO sessions VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET recipient = $2, grant_id = $3 \
                 WHERE sessions.recipient = $2 OR CAST($4 AS BIGINT) = 1 RETURNING id",
                id,
                holder.recipient,
                holder.grant_id,
                u64::from(is_new),
            )),
            Change::EndSession { id } => Self::of(vec![sql!("DELETE FROM sessions WHERE id = $1", id)]),
        }
    }
}

fn add_token(hash: String, grant_id: &str) -> Statement {
    sql!("INSERT INTO tokens VALUES ($1, $2)", hash, grant_id)
}

/// What `subjects` has for a name, which may be of any length.
pub fn subject_key(name: &str) -> String {
    digest::fingerprint(&[name]).split_off(32)
}

pub fn add_subject(grant: &NewGrant) -> impl Iterator<Item = Statement> {
    let add = |name| {
        sql!("INSERT INTO subjects VALUES ($1, $2) ON CONFLICT DO NOTHING", subject_key(name), &grant.id)
    };
    grant.subject.names().into_iter().map(add)
}

fn add_grant(grant: NewGrant) -> Statement {
    sql!(
        "INSERT INTO grants (id, status, uses, expires_at, recipient, source, definition, requested_by, idempotency_key, counter, size, body, used, issued_after) \
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 0, (SELECT seq FROM checkpoints ORDER BY position DESC LIMIT 1)) \
         ON CONFLICT DO NOTHING RETURNING used",
        grant.id,
        grant.status.code(),
        grant.uses,
        microseconds(grant.expires_at),
        grant.recipient,
        grant.source,
        grant.definition,
        grant.requested_by,
        grant.idempotency_key,
        grant.counter,
        grant.body.len() as u64,
        grant.body,
    )
}
