//! Issuing: read the source, let the core take the snapshot, and store the grant with its evidence.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::{SignedDuration, Timestamp};
use regrant_core::normalise_request;
use regrant_json::Document;

use super::{Gate, Inner, evidence::Event, lookup::Purpose, stored::StoredGrant};
use crate::{
    Error, Grant, IssueRequest, Issued, Json, Status,
    engine::{document, pairs, wit},
    store::{Change, Entry, Lookup, NewGrant},
    support::{digest, offload, random},
};

impl Gate {
    /// Reads the source and issues a grant on what it says. A repeated `idempotency_key` reads
    /// nothing, and gives a further token for the first grant, whatever has become of that.
    pub async fn issue(&self, key: &str, request: IssueRequest) -> Result<Issued, Error> {
        let _admitted = self.0.admit_request()?;
        let asked = serde_json::to_string(&request).map_err(Error::internal)?;
        let normalised = offload::sized(asked.len(), || normalise_request(&asked))?;
        let IssueRequest { ttl, ttl_hours, .. } = request;
        let mut request: IssueRequest = serde_json::from_str(&normalised).map_err(Error::internal)?;
        let wanted = wit::Request {
            recipient: request.recipient.clone(),
            scope: request.scope.clone(),
            ttl,
            ttl_hours,
            bind: pairs(&request.bind),
        };
        // Stored digests of requests have the lifetime with all of its digits.
        request.ttl_hours = Some(self.0.engine.prepare(&wanted)?);

        if let Some(issued) = self.0.repeat(key, &request).await? {
            return Ok(issued);
        }
        let first = self.0.create(key, &request, &wanted).await;
        match first {
            Ok(Some(issued)) => Ok(issued),
            // Another request with the same idempotency key may have got there first.
            _ => self
                .0
                .repeat(key, &request)
                .await?
                .ok_or_else(|| first.err().unwrap_or_else(|| Error::store("the grant was not stored"))),
        }
    }

    /// Whether a request's grant would rest on its recipient's own record, or the source allows any. If
    /// not, the recipient could be demoted or deleted, and the grant would hold.
    pub fn may_choose_subject(&self, request: &IssueRequest) -> bool {
        let is_own =
            request.subject.as_ref().is_none_or(|subject| *subject == request.recipient.as_str().into());
        let reader = self.0.readers.get(&request.source);
        is_own || reader.is_some_and(|reader| reader.names_recipient || reader.policy.any_subject)
    }
}

impl Inner {
    async fn repeat(&self, key: &str, request: &IssueRequest) -> Result<Option<Issued>, Error> {
        let Some(idempotency_key) = &request.idempotency_key else { return Ok(None) };
        let found = self.store.find(Lookup::Request { key, idempotency_key }).await?;
        let Some((stored, _lease)) = self.load(Purpose::Showing, found).await? else { return Ok(None) };
        if stored.request != Some(request_digest(request)?) {
            return Err(Error::Conflict);
        }
        let ((token, token_hash), grant_id) = (new_token()?, &stored.grant.grant_id);
        let evidence = self.evidence(Event::Token { grant_id }, key, self.now(), Some(&stored), None)?;
        let entry = Entry {
            record: Some(evidence),
            ..Change::Token { grant_id: grant_id.clone(), token_hash }.into()
        };
        Ok(self.store.commit(entry).await?.map(|_| Issued { token, grant: stored.grant }))
    }

    async fn create(
        &self,
        key: &str,
        request: &IssueRequest,
        wanted: &wit::Request,
    ) -> Result<Option<Issued>, Error> {
        let IssueRequest {
            recipient,
            scope,
            source,
            subject,
            ttl_hours,
            bind,
            uses,
            pending,
            idempotency_key,
            ..
        } = request.clone();
        let (subject, ttl_hours) =
            subject.zip(ttl_hours).ok_or_else(|| Error::internal("a request has no subject or lifetime"))?;
        let reader =
            self.readers.get(&source).ok_or_else(|| Error::no_such_source(&source, self.readers.keys()))?;
        reader.source.accepts(&subject)?;
        let counter = reader.counter(&source, &subject);
        let floor = match &counter {
            Some(counter) => self.store.highest_version(counter).await?,
            None => None,
        };
        let lease = self.lease(Purpose::Checking, Some(&source), 0).await?;
        let read = self.read(reader, &subject, &lease, 0).await?;
        let snapshot = self.engine.admit(wanted, &reader.wit_policy, &read.source.reading, floor);
        let snapshot = snapshot.map_err(|error| match read.source.explain(error) {
            // It may have been left to default to the recipient.
            Error::Unjustified { field, message } if field == "subject" => {
                Error::Unjustified { field, message: format!("{message} ({source} was asked for {subject})") }
            }
            error => error,
        })?;

        let issued_at = self.now();
        let lifetime = SignedDuration::from_micros((ttl_hours * 3.6e9).round() as i64);
        let grant = Grant {
            grant_id: new_id(issued_at)?,
            status: if pending { Status::Pending } else { Status::Active },
            expires_at: issued_at.checked_add(lifetime).map_err(Error::internal)?,
            used: 0,
            requested_by: key.to_owned(),
            approved_by: None,
            approver: None,
            compare: reader.policy.compare.clone(),
            source_snapshot: None,
            recipient,
            scope,
            source,
            subject,
            issued_at,
            ttl_hours,
            bind,
            uses,
            idempotency_key,
        };
        let digest = grant.idempotency_key.as_ref().map(|_| request_digest(request)).transpose()?;
        let stored = StoredGrant::new(grant, reader.pin.clone(), snapshot, digest)?;
        let event = Event::Issue {
            grant: (&stored).into(),
            require: &reader.policy.require,
            ceiling: reader.policy.ceiling.as_deref(),
        };
        let evidence = self.evidence(event, key, issued_at, Some(&stored), Some(&read))?;

        let (token, token_hash) = new_token()?;
        let grant = offload::sized(evidence.json.len(), || row(&stored, counter.clone()))?;
        let change = Change::Issue { grant, token_hash };
        let entry = Entry {
            record: Some(evidence),
            counter: counter.zip(stored.source_version),
            lease: Some(lease.clone()),
            ..change.into()
        };
        Ok(self.store.commit(entry).await?.map(|_| Issued { token, grant: stored.grant }))
    }
}

fn row(stored: &StoredGrant, counter: Option<String>) -> Result<NewGrant, Error> {
    let grant = &stored.grant;
    Ok(NewGrant {
        id: grant.grant_id.clone(),
        status: grant.status,
        uses: grant.uses.map(Into::into),
        expires_at: grant.expires_at.as_second().unsigned_abs(),
        recipient: grant.recipient.clone(),
        requested_by: grant.requested_by.clone(),
        idempotency_key: grant.idempotency_key.clone(),
        counter,
        body: serde_json::to_string(stored).map_err(Error::internal)?,
    })
}

/// A token of 256 random bits, and the hash that is stored in its place.
fn new_token() -> Result<(String, String), Error> {
    let token = format!("rg_{}", BASE64_URL_SAFE_NO_PAD.encode(random::bytes::<32>()?));
    Ok((token.clone(), digest::sha256([token.as_bytes()])))
}

/// Ids sort by the time of issue.
fn new_id(now: Timestamp) -> Result<String, Error> {
    Ok(format!("g-{:014x}{}", now.as_microsecond(), hex::encode(random::bytes::<4>()?)))
}

fn request_digest(request: &IssueRequest) -> Result<String, Error> {
    let json = serde_json::to_string(request).map_err(Error::internal)?;
    Ok(digest::fingerprint(&[&Document::parse_envelope(&json, 2)
        .map_err(Error::internal)?
        .root()
        .to_canonical()]))
}

/// Evidence is one record to a line, so what goes into it must have no line break.
pub(super) fn on_one_line(
    values: BTreeMap<String, Json>,
    field: &str,
) -> Result<BTreeMap<String, Json>, Error> {
    let minify = |(pointer, value): (String, Json)| match Document::parse(value.get()) {
        Ok(parsed) => Ok((pointer, document(parsed.root().to_json())?)),
        Err(error) => Err(Error::invalid(field, error.fault)),
    };
    values.into_iter().map(minify).collect()
}
