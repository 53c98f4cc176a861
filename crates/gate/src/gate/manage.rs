//! What an operator does: approve, revoke, list, export and prune.

use futures_util::{Stream, StreamExt};
use jiff::Timestamp;
use regrant_core::{check_label, limits::MAX_PAGE};
use tokio::time::timeout;

use super::{Gate, check::record_id, evidence::Event, lookup::Purpose, stored::StoredGrant};
use crate::{
    Error, Grant, GrantFilter, GrantPage, Status,
    evidence::{PublicKey, Seal},
    limits::EXPORT_WAIT,
    store::{Change, Entry, Export, Page},
};

impl Gate {
    /// A grant, with its snapshot.
    pub async fn grant(&self, grant_id: &str) -> Result<Grant, Error> {
        Ok(self.0.by_id(Purpose::Showing, grant_id).await?.0.grant)
    }

    /// A page of the grants that match, newest first.
    pub async fn grants(&self, filter: &GrantFilter) -> Result<GrantPage, Error> {
        let limit = filter.limit.unwrap_or(100);
        if !(1..=MAX_PAGE).contains(&limit) {
            return Err(Error::invalid("limit", format_args!("must be from 1 to {MAX_PAGE}")));
        }
        let Page { grants: page, has_more } = self.0.store.page(filter, limit).await?;
        let _lease = self.0.lease(Purpose::Showing, None, page.iter().map(|(_, size)| size).sum()).await?;
        let mut grants = Vec::with_capacity(page.len());
        for (id, size) in &page {
            grants.extend(
                self.0
                    .store
                    .load(id, *size)
                    .await?
                    .map(StoredGrant::load)
                    .transpose()?
                    .map(|stored| stored.grant),
            );
        }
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
                return Ok(stored.grant);
            }
            // The question is whether the grant would hold for the call that it binds, were it active.
            let bind = std::mem::take(&mut stored.grant.bind);
            if stored.grant.status == Status::Pending {
                stored.grant.status = Status::Active;
            }
            let judgement = self.0.judge(Some(&stored), None, &lease).await?;
            let (case, verdict, mut record) =
                (judgement.case(Some(&stored), None), judgement.verdict(), judgement.record.clone());
            let event = Event::Approval { approver, bind: &bind, case, verdict };
            let evidence = self.0.evidence(
                event,
                key,
                record.decision_timestamp,
                Some(&stored),
                judgement.read.as_ref(),
            )?;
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
        let evidence =
            self.0.evidence(Event::Revocation { grant_id }, key, self.0.now(), Some(&stored), None)?;
        self.0
            .store
            .commit(Entry {
                record: Some(evidence),
                ..Change::Revoke { grant_id: grant_id.to_owned() }.into()
            })
            .await?;
        self.0.grant_cache.forget(grant_id);
        drop((stored, lease));
        Ok(self.0.by_id(Purpose::Revoking, grant_id).await?.0.grant)
    }

    /// The key that verifies the evidence.
    pub fn public_key(&self) -> PublicKey {
        self.0.store.public_key()
    }

    /// The number of records, and the evidence as chunks of JSON Lines that end in a checkpoint.
    /// With `before`, it ends at the last whole minute before that time.
    pub async fn export(
        &self,
        before: Option<Timestamp>,
    ) -> Result<(u64, impl Stream<Item = Result<String, Error>> + use<>), Error> {
        let turn = timeout(EXPORT_WAIT, self.0.exports.clone().acquire_owned()).await;
        let turn = turn.ok().and_then(Result::ok).ok_or(Error::Overloaded)?;
        self.0.record_strangers().await;
        let Export { records: count, chunks } = self.0.store.export(before).await?;
        Ok((
            count,
            chunks.inspect(move |_| {
                let _held = &turn;
            }),
        ))
    }

    /// Deletes the evidence up to the checkpoint that ends an export. Keep that export first.
    pub async fn prune(&self, key: &str, through: &Seal) -> Result<(), Error> {
        let evidence =
            self.0.evidence(Event::Prune { through: through.seq }, key, self.0.now(), None, None)?;
        self.0.store.prune(through, evidence).await
    }
}
