//! Whether a grant holds, apart from any call. A proxy asks that of whoever makes a call that is approved by itself.

use super::{
    Gate,
    case::CaseCall,
    chain::Member,
    lookup::Purpose,
    records::{Cause, Event, Occasion, Values},
};
use crate::{
    Error, Record,
    evidence::record_id,
    store::{Change, Entry},
};

impl Gate {
    /// Reads a grant's source, and gives the refusal that any call would get, if there is one. That is recorded.
    /// Nothing is spent and no call is named, so None permits nothing.
    pub async fn refusal_of(&self, key: &str, token: &str) -> Result<Option<Record>, Error> {
        let _admitted = self.0.admit_request()?;
        let (mut stored, lease) =
            self.0.by_token_afresh(Purpose::Checking, token).await?.ok_or(Error::NotFound)?;
        stored.grant.bind.clear();
        stored.grant.limits = None;
        let chain = self.0.complete(Purpose::Checking, vec![Member::new((stored, lease), None)]).await?;
        let judgement = self.0.judge(&chain, None).await?;
        let (record, Some(own)) = (&judgement.record, chain.own()) else { return Err(Error::NotFound) };
        if record.allows() {
            return Ok(None);
        }
        let grant = &own.grant;
        let mut values = Values::default();
        let detail = format!("the standing grant {} does not hold: {}", grant.grant_id, record.decision);
        let event = Event::IssueRefusal {
            request: CaseCall {
                recipient: &grant.recipient,
                scope: &grant.scope,
                arguments_digest: None,
                continuation: None,
            },
            cause: Cause::new(record.reason.code(), &detail, &mut values)?,
        };
        let occasion = Occasion {
            grant: None,
            asked: Some((&grant.source, &grant.subject)),
            ..Occasion::judged(key, &chain, &judgement)
        };
        let entry = Entry {
            record: Some(self.0.evidence(&event, values, occasion)?),
            lifetimes: Vec::new(),
            ..chain.entry(Change::Nothing, &judgement)
        };
        let seq = self.0.store.commit(entry).await?;
        Ok(Some(Record { record_id: seq.map(record_id), ..judgement.record }))
    }
}
