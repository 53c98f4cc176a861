//! Revoking a grant, or all that someone holds, with every grant that rests on those.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{
    Gate, Inner,
    lookup::Purpose,
    records::{Event, Occasion, Values},
};
use crate::{
    Error, Grant, GrantSummary,
    limits::REVOKED_AT_ONCE,
    store::{Change, Entry, Selection},
};

/// How many grants are loaded at a time.
const LOADS: usize = 16;

/// Whose grants to revoke. Give `recipient` or `subject`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RevokeRequest {
    /// Every grant that this recipient holds.
    pub recipient: Option<String>,
    /// Every grant on this subject, or on one that has it among its names.
    pub subject: Option<String>,
    /// Only say what would be revoked.
    #[serde(default)]
    pub dry_run: bool,
}

/// What was revoked, or would be.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Revoked {
    /// How many grants, with those that rest on the ones that were named.
    pub count: u64,
    /// The oldest 10,000 of them.
    pub grants: Vec<GrantSummary>,
    /// If so, nothing has changed.
    pub dry_run: bool,
}

impl Gate {
    /// Once this has returned, no host commits another ALLOW for the grant, or for one that rests on it.
    pub async fn revoke(&self, key: &str, grant_id: &str) -> Result<Grant, Error> {
        self.0.revoke(key, Selection::Id(grant_id), false).await?;
        self.0.shown(self.0.by_id(Purpose::Revoking, grant_id).await?.0).await
    }

    /// The same for all of a recipient's or a subject's grants, whether pending, active or expired.
    pub async fn revoke_all(&self, key: &str, request: &RevokeRequest) -> Result<Revoked, Error> {
        let selection = match (request.recipient.as_deref(), request.subject.as_deref()) {
            (Some(""), None) => return Err(Error::invalid("recipient", "is empty")),
            (None, Some("")) => return Err(Error::invalid("subject", "is empty")),
            (Some(recipient), None) => Selection::Recipient(recipient),
            (None, Some(subject)) => Selection::Subject(subject),
            _ => return Err(Error::invalid("", "give recipient or subject, and not both")),
        };
        self.0.revoke(key, selection, request.dry_run).await
    }
}

impl Inner {
    async fn revoke(&self, key: &str, selection: Selection<'_>, dry_run: bool) -> Result<Revoked, Error> {
        let mut grant_ids = self.store.unrevoked(selection).await?;
        grant_ids.sort();
        let mut revoked = Revoked { count: grant_ids.len() as u64, grants: Vec::new(), dry_run };
        for batch in grant_ids.chunks(REVOKED_AT_ONCE).take(if dry_run { 1 } else { usize::MAX }) {
            let revocations: Vec<_> = batch.iter().map(|grant_id| self.revocation(key, grant_id)).collect();
            let (grants, entries): (Vec<_>, Vec<_>) =
                stream::iter(revocations).buffered(LOADS).try_collect().await?;
            if !dry_run {
                self.store.commit_all(entries).await?;
                self.grant_cache.forget_all(batch);
            }
            if revoked.grants.is_empty() {
                revoked.grants = grants;
            }
        }
        Ok(revoked)
    }

    async fn revocation(&self, key: &str, grant_id: &str) -> Result<(GrantSummary, Entry), Error> {
        let (stored, _lease) = self.by_id(Purpose::Revoking, grant_id).await?;
        let event = Event::Revocation { grant_id, recipient: &stored.grant.recipient };
        let record =
            Some(self.evidence(&event, Values::default(), Occasion::new(key, self.now(), Some(&stored)))?);
        Ok((stored.summary(), Entry { record, ..Change::Revoke { grant_id: grant_id.to_owned() }.into() }))
    }
}
