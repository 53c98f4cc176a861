//! Reading grants.

use super::{
    Store,
    database::{Row, Statement, damaged, sql},
};
use crate::{Error, GrantFilter, Status};

/// A page of grants stops growing at this many bytes.
const PAGE_BYTES: u64 = 8 << 20;

/// A grant's fixed terms, and its state now.
pub struct GrantRow {
    pub body: String,
    pub status: Status,
    pub used: u64,
    pub approved_by: Option<String>,
    pub approver: Option<String>,
    /// The highest `version` seen for its source and subject.
    pub highest_version: Option<u64>,
}

macro_rules! select_grants {
    ($($rest:expr),+) => {
        concat!(
            "SELECT body, status, used, approved_by, approver, (SELECT highest FROM counters WHERE counters.id = counter) FROM grants ",
            $($rest),+
        )
    };
}

impl GrantRow {
    fn new(mut row: Row) -> Result<Self, Error> {
        Ok(Self {
            body: row.text()?,
            status: row.text()?.parse().map_err(|_| damaged())?,
            used: row.number()?,
            approved_by: row.maybe_text(),
            approver: row.maybe_text(),
            highest_version: row.maybe_number(),
        })
    }
}

impl Store {
    async fn one(&self, statement: Statement) -> Result<Option<GrantRow>, Error> {
        self.database.query(statement).await?.pop().map(GrantRow::new).transpose()
    }

    pub(crate) async fn grant(&self, id: &str) -> Result<Option<GrantRow>, Error> {
        self.one(sql!(select_grants!("WHERE id = $1"), id)).await
    }

    pub(crate) async fn grant_for_token(&self, hash: &str) -> Result<Option<GrantRow>, Error> {
        self.one(sql!(select_grants!("WHERE id = (SELECT grant_id FROM tokens WHERE hash = $1)"), hash)).await
    }

    pub(crate) async fn grant_for_request(
        &self,
        key: &str,
        idempotency_key: &str,
    ) -> Result<Option<GrantRow>, Error> {
        self.one(sql!(
            select_grants!("WHERE idempotency_key = $1 AND requested_by = $2"),
            idempotency_key,
            key
        ))
        .await
    }

    /// At most `limit` grants, newest first, and the id to go on after if there are more.
    pub(crate) async fn grants(
        &self,
        filter: &GrantFilter,
        limit: u64,
    ) -> Result<(Vec<GrantRow>, Option<String>), Error> {
        // The first condition of each is one that an index serves.
        macro_rules! matching {
            ($indexed:literal) => {
                concat!(
                    "SELECT id, size FROM grants WHERE id < $1 AND status = coalesce($2, status) AND recipient = coalesce($3, recipient) \
                     AND (CAST($4 AS TEXT) IS NULL OR idempotency_key = $4) ", $indexed, " ORDER BY id DESC LIMIT $5"
                )
            };
        }
        let GrantFilter { after, status, recipient, idempotency_key, .. } = filter;
        let query = match (idempotency_key, recipient, status) {
            (Some(_), ..) => matching!("AND idempotency_key = $4"),
            (_, Some(_), _) => matching!("AND recipient = $3"),
            (.., Some(Status::Pending | Status::Revoked)) => {
                matching!("AND status = $2 AND status <> 'active'")
            }
            _ => matching!(""),
        };
        // Every id starts with "g".
        let after = after.as_deref().unwrap_or("h");
        let found = sql!(
            query,
            after,
            status.map(Status::code),
            recipient.as_ref(),
            idempotency_key.as_ref(),
            limit + 1
        );
        let (mut grants, mut bytes, mut last) = (Vec::new(), 0, None);
        for mut row in self.database.query(found).await? {
            if grants.len() as u64 == limit || bytes > PAGE_BYTES {
                return Ok((grants, last));
            }
            grants.extend(self.grant(last.insert(row.text()?)).await?);
            bytes += row.number()?;
        }
        Ok((grants, None))
    }

    pub(crate) async fn highest_version(&self, counter: &str) -> Result<Option<u64>, Error> {
        let mut rows =
            self.database.query(sql!("SELECT highest FROM counters WHERE id = $1", counter)).await?;
        Ok(rows.pop().and_then(|mut row| row.maybe_number()))
    }

    pub(crate) async fn session_owner(&self, id: &str) -> Result<Option<String>, Error> {
        let mut rows = self.database.query(sql!("SELECT recipient FROM sessions WHERE id = $1", id)).await?;
        rows.pop().map(|mut row| row.text()).transpose()
    }

    /// Whether the ALLOW numbered `seq` was for this call, and has not been continued.
    pub(crate) async fn is_open(&self, seq: u64, call: &str) -> Result<bool, Error> {
        Ok(!self
            .database
            .query(sql!("SELECT seq FROM evidence WHERE seq = $1 AND open_call = $2", seq, call))
            .await?
            .is_empty())
    }
}
