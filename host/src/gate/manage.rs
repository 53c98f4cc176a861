//! What an operator does: approve, revoke, list, export and prune.

use futures_util::Stream;
use jiff::Timestamp;

use super::{Gate, check::record_id, evidence::Event, issue::check_label, stored::Stored};
use crate::{
    Error, Grant, GrantFilter, GrantPage, Status,
    evidence::{PublicKey, Seal},
    store::{Change, Entry},
};

impl Gate {
    async fn stored(&self, grant_id: &str) -> Result<Stored, Error> {
        Stored::load(self.0.store.grant(grant_id).await?.ok_or(Error::NotFound)?)
    }

    pub async fn grant(&self, grant_id: &str) -> Result<Grant, Error> {
        Ok(self.stored(grant_id).await?.grant)
    }

    pub async fn grants(&self, filter: &GrantFilter) -> Result<GrantPage, Error> {
        let limit = filter.limit.unwrap_or(100);
        if !(1..=1000).contains(&limit) {
            return Err(Error::invalid("limit", "must be from 1 to 1000"));
        }
        let (rows, next) = self.0.store.grants(filter, limit.into()).await?;
        Ok(GrantPage {
            grants: rows.into_iter().map(|row| Ok(Stored::load(row)?.grant)).collect::<Result<_, Error>>()?,
            next,
        })
    }

    /// Makes a pending grant active, if its source still says what it said when the grant was asked
    /// for. `approver` names the person. Approving an active grant changes nothing.
    pub async fn approve(&self, key: &str, grant_id: &str, approver: Option<&str>) -> Result<Grant, Error> {
        let _admitted = self.0.admit_request()?;
        check_label("approver", approver)?;
        let mut stored = self.stored(grant_id).await?;
        let lease = self.0.lease(Some(&stored.grant.source), stored.size).await?;
        // It goes round again only if the grant was approved, revoked or found expired meanwhile.
        while stored.grant.status != Status::Active {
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
                judgement.sighting.as_ref(),
            )?;
            let change = match record.allows() {
                true => Change::Approve {
                    grant_id: grant_id.to_owned(),
                    key: key.to_owned(),
                    approver: approver.map(str::to_owned),
                },
                false => Change::Nothing,
            };
            let entry = Entry {
                record: Some(evidence),
                counter: judgement.counter,
                lifetime: record.allows().then(|| stored.lifetime()),
                lease: Some(lease.clone()),
                ..change.into()
            };
            let seq = self.0.store.commit(entry).await?;
            if !record.allows() {
                record.record_id = seq.map(record_id);
                return Err(Error::NotApprovable(Box::new(record)));
            }
            stored = self.stored(grant_id).await?;
        }
        Ok(stored.grant)
    }

    /// Once this has returned, no host commits another ALLOW for the grant.
    pub async fn revoke(&self, key: &str, grant_id: &str) -> Result<Grant, Error> {
        let stored = self.stored(grant_id).await?;
        let evidence =
            self.0.evidence(Event::Revocation { grant_id }, key, self.0.now(), Some(&stored), None)?;
        self.0
            .store
            .commit(Entry {
                record: Some(evidence),
                ..Change::Revoke { grant_id: grant_id.to_owned() }.into()
            })
            .await?;
        self.0.steady.forget(grant_id);
        self.grant(grant_id).await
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
        self.0.record_strangers().await;
        self.0.store.export(before).await
    }

    /// Deletes the evidence up to the checkpoint that ends an export. Keep that export first.
    pub async fn prune(&self, key: &str, through: &Seal) -> Result<(), Error> {
        let evidence =
            self.0.evidence(Event::Prune { through: through.seq }, key, self.0.now(), None, None)?;
        self.0.store.prune(through, evidence).await
    }
}
