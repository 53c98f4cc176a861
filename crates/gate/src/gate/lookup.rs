//! Finding a grant, and the memory to hold it. A snapshot can be 8 MiB, so the memory comes first.

use std::sync::Arc;

use super::{Inner, stored::StoredGrant};
use crate::{
    Error, Grant, State,
    engine::document,
    memory::Lease,
    source::scope::memory_needed,
    store::{Found, Lookup},
    support::digest,
};

/// A grant is held as its row, as its parsed form and as the answer.
const COPIES: usize = 3;

/// What a grant is wanted for. Each has its own share of the memory.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    /// Its source will be read.
    Checking,
    Showing,
    Revoking,
}

impl Inner {
    /// Waits for the memory that a grant of this size on this source is likely to need.
    pub(super) async fn lease(
        &self,
        purpose: Purpose,
        source: Option<&str>,
        size: usize,
    ) -> Result<Lease, Error> {
        let sources = self.sources();
        match (purpose, source.and_then(|source| sources.readers.get(source))) {
            (Purpose::Checking, Some(reader)) => reader.lease(size).await,
            (Purpose::Checking, None) => self.spare_memory.lease(memory_needed(0, size)).await,
            (Purpose::Showing, _) => self.spare_memory.lease(COPIES * size).await,
            (Purpose::Revoking, _) => self.revoking_memory.lease(COPIES * size).await,
        }
    }

    pub(super) async fn load(
        &self,
        purpose: Purpose,
        found: Option<Found>,
    ) -> Result<Option<(StoredGrant, Lease)>, Error> {
        match found {
            None => Ok(None),
            Some(Found::Small(row)) => {
                let stored = StoredGrant::load(row)?;
                let lease = self.lease(purpose, Some(&stored.grant.source), stored.size).await?;
                Ok(Some((stored, lease)))
            }
            Some(Found::Large { id, size, source }) => {
                let lease = self.lease(purpose, source.as_deref(), size).await?;
                self.store.load(&id, size).await?.map(|row| Ok((StoredGrant::load(row)?, lease))).transpose()
            }
        }
    }

    pub(super) async fn by_id(
        &self,
        purpose: Purpose,
        grant_id: &str,
    ) -> Result<(StoredGrant, Lease), Error> {
        self.load(purpose, self.store.find(Lookup::Id(grant_id)).await?).await?.ok_or(Error::NotFound)
    }

    /// A token's grant as the store has it, and not as the cache may.
    pub(super) async fn by_token_afresh(
        &self,
        purpose: Purpose,
        token: &str,
    ) -> Result<Option<(StoredGrant, Lease)>, Error> {
        self.load(purpose, self.store.find(Lookup::Token(&digest::sha256([token.as_bytes()]))).await?).await
    }

    /// What a grant is good for just now.
    pub(super) fn state(&self, stored: &StoredGrant) -> State {
        let grant = &stored.grant;
        let is_expired =
            grant.expires_at <= self.now() || self.store.time_past_expiry(stored.lifetime()).is_some();
        let is_used_up = grant.uses.is_some_and(|uses| grant.used >= uses);
        let is_redefined = self.sources().pinned(&grant.source, &stored.pin).is_none();
        State::of(grant.status, is_expired, is_used_up, is_redefined, stored.is_stale)
    }

    /// A grant as a caller is shown it.
    pub(super) fn shown(&self, stored: StoredGrant) -> Result<Grant, Error> {
        let source_snapshot = Some(document(stored.snapshot.text().to_owned())?);
        Ok(Grant { state: self.state(&stored), source_snapshot, ..stored.grant })
    }

    /// A call's grant, if it has one, and the memory for checking the call.
    pub(super) async fn by_token(
        &self,
        token: Option<&str>,
    ) -> Result<(Option<Arc<StoredGrant>>, Lease), Error> {
        if let Some(token_hash) = token.map(|token| digest::sha256([token.as_bytes()])) {
            if let Some(stored) = self.grant_cache.get(&token_hash) {
                let lease = self.lease(Purpose::Checking, Some(&stored.grant.source), stored.size).await?;
                return Ok((Some(stored), lease));
            }
            let found = self.store.find(Lookup::Token(&token_hash)).await?;
            if let Some((stored, lease)) = self.load(Purpose::Checking, found).await? {
                let stored = Arc::new(stored);
                self.grant_cache.offer(token_hash, &stored);
                return Ok((Some(stored), lease));
            }
        }
        Ok((None, self.lease(Purpose::Checking, None, 0).await?))
    }
}
