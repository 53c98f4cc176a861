//! What an operator does: list, approve and revoke.

use regrant_core::{check_label, limits::MAX_PAGE};

use super::{
    Gate,
    lookup::Purpose,
    records::{Event, Occasion, Values, Verdict},
    stored::StoredGrant,
};
use crate::{
    Error, Grant, GrantFilter, GrantPage, Status,
    evidence::record_id,
    store::{Change, Entry, Listing, Page},
};

impl Gate {
    /// A grant, with its snapshot.
    pub async fn grant(&self, grant_id: &str) -> Result<Grant, Error> {
        self.0.shown(self.0.by_id(Purpose::Showing, grant_id).await?.0)
    }

    /// The grant that a token names, if any, without its snapshot.
    pub async fn introspect(&self, token: &str) -> Result<Option<Grant>, Error> {
        let found = self.0.by_token_afresh(Purpose::Showing, token).await?;
        Ok(found.map(|(stored, _)| Grant { state: self.0.state(&stored), ..stored.grant }))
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
                grants.push(self.0.shown(StoredGrant::load(row)?)?);
            }
        }
        grants.retain(|grant| filter.status.is_none_or(|state| grant.state == state));
        Ok(GrantPage { grants, next: page.last().filter(|_| has_more).map(|(id, _)| id.clone()) })
    }

    /// Makes a pending grant active, if its source still says what it said when the grant was asked
    /// for. `approver` names the person. Approving an active grant changes nothing.
    pub async fn approve(&self, key: &str, grant_id: &str, approver: Option<&str>) -> Result<Grant, Error> {
        let _admitted = self.0.admit_request()?;
        approver.map(check_label).transpose().map_err(|error| Error::from(error).within("approver"))?;
        // It goes round again to read the grant as it now is: approved, or else revoked or expired meanwhile.
        loop {
            let (mut stored, lease) = self.0.by_id(Purpose::Checking, grant_id).await?;
            if stored.grant.status == Status::Active {
                return self.0.shown(stored);
            }
            // The question is whether the grant would hold for the call that it binds, were it active.
            let bind = std::mem::take(&mut stored.grant.bind);
            let limits = stored.grant.limits.take();
            if stored.grant.status == Status::Pending {
                stored.grant.status = Status::Active;
            }
            let judgement = self.0.judge(Some(&stored), None, &lease).await?;
            let mut record = judgement.record.clone();
            let mut values = Values::default();
            let event = Event::Approval {
                approver,
                bind_digest: values.add_json(&bind)?,
                limits_digest: limits.map(|limits| values.add_json(&limits)).transpose()?,
                case: judgement.case(Some(&stored), None, &mut values)?,
                verdict: Verdict::of(&record, &mut values)?,
            };
            let occasion = Occasion {
                read: judgement.read.as_ref(),
                ..Occasion::new(key, record.decision_timestamp, Some(&stored))
            };
            let evidence = self.0.evidence(&event, values, occasion)?;
            let change = if record.allows() {
                Change::Approve {
                    grant_id: grant_id.to_owned(),
                    key: key.to_owned(),
                    approver: approver.map(str::to_owned),
                }
            } else {
                Change::Nothing
            };
            let entry = Entry {
                record: Some(evidence),
                counter: judgement.counter,
                lifetime: stored.lifetime_behind(&record),
                lease: Some(lease.clone()),
                ..change.into()
            };
            let seq = self.0.store.commit(entry).await?;
            if seq.is_some() && !record.allows() {
                record.record_id = seq.map(record_id);
                return Err(Error::NotApprovable(Box::new(record)));
            }
        }
    }

    /// Once this has returned, no host commits another ALLOW for the grant.
    pub async fn revoke(&self, key: &str, grant_id: &str) -> Result<Grant, Error> {
        let (stored, lease) = self.0.by_id(Purpose::Revoking, grant_id).await?;
        let event = Event::Revocation { grant_id, recipient: &stored.grant.recipient };
        let evidence =
            self.0.evidence(&event, Values::default(), Occasion::new(key, self.0.now(), Some(&stored)))?;
        self.0
            .store
            .commit(Entry {
                record: Some(evidence),
                ..Change::Revoke { grant_id: grant_id.to_owned() }.into()
            })
            .await?;
        drop((stored, lease));
        self.0.shown(self.0.by_id(Purpose::Revoking, grant_id).await?.0)
    }
}

pub(super) fn page_size(limit: Option<u32>) -> Result<u32, Error> {
    match limit {
        None => Ok(100),
        Some(limit @ 1..=MAX_PAGE) => Ok(limit),
        Some(_) => Err(Error::invalid("limit", format_args!("must be from 1 to {MAX_PAGE}"))),
    }
}
