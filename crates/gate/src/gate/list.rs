//! Showing and listing grants.

use regrant_core::limits::MAX_PAGE;

use super::{Gate, lookup::Purpose, stored::StoredGrant};
use crate::{
    Error, Grant, GrantFilter, GrantPage,
    store::{Listing, Page},
};

impl Gate {
    /// A grant, with its snapshot.
    pub async fn grant(&self, grant_id: &str) -> Result<Grant, Error> {
        self.0.shown(self.0.by_id(Purpose::Showing, grant_id).await?.0).await
    }

    /// The grant that a token names, if any, without its snapshot.
    pub async fn introspect(&self, token: &str) -> Result<Option<Grant>, Error> {
        let Some((stored, _lease)) = self.0.by_token_afresh(Purpose::Showing, token).await? else {
            return Ok(None);
        };
        Ok(Some(self.0.shown(stored).await?.without_values()))
    }

    /// A page of the grants that match, newest first.
    pub async fn grants(&self, filter: &GrantFilter) -> Result<GrantPage, Error> {
        let listing = Listing {
            filter,
            limit: page_size(filter.limit)?,
            now: self.0.now(),
            definitions: self.0.sources().definitions(),
        };
        let Page { grants: page, has_more } = self.0.store.page(&listing).await?;
        let _lease = self.0.lease(Purpose::Showing, None, page.iter().map(|(_, size)| size).sum()).await?;
        let mut grants = Vec::with_capacity(page.len());
        for (id, size) in &page {
            if let Some(row) = self.0.store.load(id, *size).await? {
                grants.push(self.0.shown(StoredGrant::load(row)?).await?);
            }
        }
        grants.retain(|grant| filter.status.is_none_or(|state| grant.state == state));
        Ok(GrantPage { grants, next: page.last().filter(|_| has_more).map(|(id, _)| id.clone()) })
    }
}

pub(super) fn page_size(limit: Option<u32>) -> Result<u32, Error> {
    match limit {
        None => Ok(100),
        Some(limit @ 1..=MAX_PAGE) => Ok(limit),
        Some(_) => Err(Error::invalid("limit", format_args!("must be from 1 to {MAX_PAGE}"))),
    }
}
