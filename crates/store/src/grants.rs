//! Reading grants.

use regrant_gate::{
    Error, GrantFilter, Status,
    store::{Found, GrantRow, Holder, Lookup, Page},
    support::offload,
};

use crate::{
    SqlStore,
    database::{Row, Statement, damaged, sql},
    limits::PAGE_BYTES,
};

/// The columns of a [`GrantRow`], and then the grant's id and size.
macro_rules! select_grants {
    ($body:literal) => {
        concat!(
            "SELECT ", $body, ", status, used, approved_by, approver, (SELECT highest FROM counters WHERE counters.id = counter), \
             issued_after, id, size FROM grants "
        )
    };
}

fn grant_row(row: &mut Row) -> Result<GrantRow, Error> {
    Ok(GrantRow {
        body: row.text()?,
        status: row.text()?.parse().map_err(|_| damaged())?,
        used: row.number()?,
        approved_by: row.maybe_text(),
        approver: row.maybe_text(),
        highest_version: row.maybe_number(),
        issued_after: row.number()?,
    })
}

/// The statement that selects `$columns` of the grant that a lookup names.
macro_rules! look_up {
    ($lookup:expr, $columns:expr) => {
        match $lookup {
            Lookup::Id(id) => sql!(concat!($columns, "WHERE id = $1"), id),
            Lookup::Token(hash) => {
                sql!(concat!($columns, "WHERE id = (SELECT grant_id FROM tokens WHERE hash = $1)"), hash)
            }
            Lookup::Session(id) => sql!(
                concat!($columns, "WHERE id = (SELECT grant_id FROM sessions WHERE sessions.id = $1)"),
                id
            ),
            Lookup::Request { key, idempotency_key } => {
                sql!(
                    concat!($columns, "WHERE idempotency_key = $1 AND requested_by = $2"),
                    idempotency_key,
                    key
                )
            }
        }
    };
}

impl SqlStore {
    pub(crate) async fn load_grant(&self, id: &str, size: usize) -> Result<Option<GrantRow>, Error> {
        let statement =
            Statement { is_long: size >= offload::LARGE, ..look_up!(Lookup::Id(id), select_grants!("body")) };
        self.first(statement).await?.as_mut().map(grant_row).transpose()
    }

    /// A grant of over 16 KiB is not loaded until there is memory for it.
    pub(crate) async fn find_grant(&self, lookup: Lookup<'_>) -> Result<Option<Found>, Error> {
        let statement = look_up!(lookup, select_grants!("substr(body, 1, 16384)"));
        let Some(mut row) = self.first(statement).await? else { return Ok(None) };
        let grant = grant_row(&mut row)?;
        let (id, size) = (row.text()?, row.number()?);
        if size == grant.body.len() as u64 {
            return Ok(Some(Found::Small(grant)));
        }
        // The source's name comes before anything large, and no string can hold these quotes unescaped.
        let source = grant.body.split_once(r#"","source":""#).and_then(|(_, rest)| rest.split_once('"'));
        Ok(Some(Found::Large { id, size: size as usize, source: source.map(|(name, _)| name.to_owned()) }))
    }

    pub(crate) async fn find_holder(&self, lookup: Lookup<'_>) -> Result<Option<Holder>, Error> {
        let row = self.first(look_up!(lookup, "SELECT id, recipient FROM grants ")).await?;
        row.map(|mut row| Ok(Holder { grant_id: row.text()?, recipient: row.text()? })).transpose()
    }

    pub(crate) async fn list_grants(&self, filter: &GrantFilter, limit: u64) -> Result<Page, Error> {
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
                return Ok(Page { grants: page, has_more: true });
            }
            let (id, size) = (row.text()?, row.number()?);
            bytes += size;
            page.push((id, size as usize));
        }
        Ok(Page { grants: page, has_more: false })
    }
}
