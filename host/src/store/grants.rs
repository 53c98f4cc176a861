//! Reading grants.

use super::{
    Store,
    change::active_grant,
    database::{Row, Statement, damaged, sql},
};
use crate::{Error, GrantFilter, Status, offload};

/// A page of grants stops growing at this many bytes.
const PAGE_BYTES: u64 = 8 << 20;

/// A larger grant is not loaded until there is memory for it.
const SMALL_GRANT: u64 = 16 << 10;

/// A grant, or what it takes to load it.
pub enum Found {
    Small(GrantRow),
    Large { id: String, size: usize, source: Option<String> },
}

/// A grant's fixed terms, and its state now.
pub struct GrantRow {
    pub body: String,
    pub status: Status,
    pub used: u64,
    pub approved_by: Option<String>,
    pub approver: Option<String>,
    /// The highest `version` seen for its source and subject.
    pub highest_version: Option<u64>,
    pub issued_after: u64,
}

/// The columns of a [`GrantRow`], and then the grant's id and size.
macro_rules! select_grants {
    ($body:literal, $rest:literal) => {
        concat!(
            "SELECT ", $body, ", status, used, approved_by, approver, (SELECT highest FROM counters WHERE counters.id = counter), \
             issued_after, id, size FROM grants ",
            $rest
        )
    };
}

/// The same with only the first `$1` characters of the body.
macro_rules! find_grants {
    ($rest:literal) => {
        select_grants!("substr(body, 1, CAST($1 AS INTEGER))", $rest)
    };
}

impl GrantRow {
    fn new(row: &mut Row) -> Result<Self, Error> {
        Ok(Self {
            body: row.text()?,
            status: row.text()?.parse().map_err(|_| damaged())?,
            used: row.number()?,
            approved_by: row.maybe_text(),
            approver: row.maybe_text(),
            highest_version: row.maybe_number(),
            issued_after: row.number()?,
        })
    }
}

impl Store {
    /// A whole grant, whose size is known.
    pub(crate) async fn grant(&self, id: &str, size: usize) -> Result<Option<GrantRow>, Error> {
        let statement = Statement {
            is_long: size >= offload::LARGE,
            ..sql!(select_grants!("body", "WHERE id = $1"), id)
        };
        let mut rows = self.database.query(statement).await?;
        rows.first_mut().map(GrantRow::new).transpose()
    }

    pub(crate) async fn find_by_id(&self, id: &str) -> Result<Option<Found>, Error> {
        self.find(sql!(find_grants!("WHERE id = $2"), SMALL_GRANT, id)).await
    }

    pub(crate) async fn find_by_token(&self, hash: &str) -> Result<Option<Found>, Error> {
        let query = find_grants!("WHERE id = (SELECT grant_id FROM tokens WHERE hash = $2)");
        self.find(sql!(query, SMALL_GRANT, hash)).await
    }

    pub(crate) async fn find_by_request(
        &self,
        key: &str,
        idempotency_key: &str,
    ) -> Result<Option<Found>, Error> {
        let query = find_grants!("WHERE idempotency_key = $2 AND requested_by = $3");
        self.find(sql!(query, SMALL_GRANT, idempotency_key, key)).await
    }

    async fn find(&self, statement: Statement) -> Result<Option<Found>, Error> {
        let Some(mut row) = self.database.query(statement).await?.pop() else { return Ok(None) };
        let grant = GrantRow::new(&mut row)?;
        let (id, size) = (row.text()?, row.number()?);
        if size <= SMALL_GRANT {
            return Ok(Some(Found::Small(grant)));
        }
        // The source's name comes before anything large, and no string can hold these quotes unescaped.
        let source = grant.body.split_once(r#"","source":""#).and_then(|(_, rest)| rest.split_once('"'));
        Ok(Some(Found::Large { id, size: size as usize, source: source.map(|(name, _)| name.to_owned()) }))
    }

    /// The id and the recipient of a token's grant.
    pub(crate) async fn holder_of_token(&self, hash: &str) -> Result<Option<(String, String)>, Error> {
        let query =
            "SELECT id, recipient FROM grants WHERE id = (SELECT grant_id FROM tokens WHERE hash = $1)";
        self.pair(sql!(query, hash)).await
    }

    /// The ids and the sizes of at most `limit` grants, newest first, and whether there are more.
    pub(crate) async fn page(
        &self,
        filter: &GrantFilter,
        limit: u64,
    ) -> Result<(Vec<(String, usize)>, bool), Error> {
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
        let (mut page, mut bytes) = (Vec::new(), 0);
        for mut row in self.database.query(found.long()).await? {
            if page.len() as u64 == limit || bytes > PAGE_BYTES {
                return Ok((page, true));
            }
            let (id, size) = (row.text()?, row.number()?);
            bytes += size;
            page.push((id, size as usize));
        }
        Ok((page, false))
    }

    pub(crate) async fn highest_version(&self, counter: &str) -> Result<Option<u64>, Error> {
        let mut rows =
            self.database.query(sql!("SELECT highest FROM counters WHERE id = $1", counter)).await?;
        Ok(rows.pop().and_then(|mut row| row.maybe_number()))
    }

    /// The id and the recipient of the newest grant that was shown in a session.
    pub(crate) async fn holder_of_session(&self, id: &str) -> Result<Option<(String, String)>, Error> {
        self.pair(sql!("SELECT grant_id, recipient FROM sessions WHERE id = $1", id)).await
    }

    async fn pair(&self, statement: Statement) -> Result<Option<(String, String)>, Error> {
        self.database.query(statement).await?.pop().map(|mut row| Ok((row.text()?, row.text()?))).transpose()
    }

    pub(crate) async fn is_active(&self, id: &str) -> Result<bool, Error> {
        Ok(!self.database.query(active_grant(id)).await?.is_empty())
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
