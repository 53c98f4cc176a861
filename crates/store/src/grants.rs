//! Reading grants.

use regrant_gate::{
    Error,
    store::{Found, GrantRow, Holder, Lookup},
    support::offload,
};

use crate::{
    SqlStore,
    database::{Row, Statement, damaged, sql},
};

/// The columns of a [`GrantRow`], and then the grant's id and size.
macro_rules! select_grants {
    ($body:literal) => {
        concat!(
            "SELECT ",
            $body,
            ", status, used, approved_by, approver, CASE WHEN approved_by IS NOT NULL THEN rests_on END, \
             (SELECT highest FROM counters WHERE counters.id = counter), \
             issued_after, renewals, stale, id, size, source FROM grants "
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
        approved_with: row.maybe_text(),
        highest_version: row.maybe_number(),
        issued_after: row.number()?,
        renewals: row.number()?,
        is_stale: row.number()? == 1,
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
        Ok(Some(Found::Large { id, size: size as usize, source: row.maybe_text() }))
    }

    pub(crate) async fn find_holder(&self, lookup: Lookup<'_>) -> Result<Option<Holder>, Error> {
        let row = self.first(look_up!(lookup, "SELECT id, recipient FROM grants ")).await?;
        row.map(|mut row| Ok(Holder { grant_id: row.text()?, recipient: row.text()? })).transpose()
    }
}
