//! A check: look up, screen, read, decide, commit, and only then answer.

use jiff::Timestamp;
use regrant_core::{Write, check_reference, is_let_through, limits::MAX_REQUEST};

use super::{
    CheckedRead, Gate, Inner, NotRenewed,
    lookup::Purpose,
    records::{Case, CaseCall, CaseGrant, CaseReading, Event, Occasion, Values, Verdict},
    renewing,
    sources::Sources,
    stored::StoredGrant,
};
use crate::{
    CheckRequest, Coverage, Decision, Error, Reason, Record,
    engine::wit,
    evidence::{SharedValue, record_id, record_number},
    limits::MAX_ATTEMPTS,
    memory::Lease,
    store::{Change, Entry},
};

/// The core's verdict on a grant, with all that its evidence needs.
pub(super) struct Judgement {
    pub record: Record,
    pub read: Option<CheckedRead>,
    /// A `version` counter that was read higher than ever before.
    pub counter: Option<(String, u64)>,
    source_redefined: bool,
    /// A time in the log that has expired the grant, though the clock has not.
    latest_time: Option<Timestamp>,
    bound_arguments: Option<SharedValue>,
    reading: Option<SharedValue>,
    source_version: Option<u64>,
}

impl Gate {
    /// Decides a call. Every refusal is an `Ok` record, so ask it whether it [allows](Record::allows).
    /// The record is durable before this returns, and an ALLOW rests on a read that began after
    /// this was called.
    pub async fn check(&self, key: &str, request: &CheckRequest) -> Result<Record, Error> {
        let _admitted = self.0.admit_request()?;
        // A commit is turned down if the grant was used up, expired, revoked or renewed meanwhile.
        for _ in 0..MAX_ATTEMPTS {
            if let Some(record) = self.0.attempt(key, request).await? {
                return Ok(record);
            }
        }
        Err(Error::store("the grant's state keeps changing"))
    }

    /// As [`Self::check_without_key`], and if the refusal is renewable, it renews the grant once and checks again.
    pub async fn check_and_renew(&self, key: &str, request: &CheckRequest) -> Result<Record, Error> {
        let renew = async { self.renew_as_holder(key, request).await.map(drop).map_err(NotRenewed::from) };
        renewing(|| self.check_without_key(key, request), renew).await
    }

    /// Whether a grant's terms cover a call. Nothing is read, spent or recorded, so it permits nothing.
    pub async fn covers(&self, request: &CheckRequest) -> Result<Coverage, Error> {
        let _admitted = self.0.admit_request()?;
        let found =
            self.0.by_token_afresh(Purpose::Showing, request.token.as_deref().unwrap_or_default()).await?;
        let sources = self.0.sources();
        let stored = found.as_ref().map(|(stored, _)| stored);
        let terms = stored.map(|stored| {
            stored.terms(
                sources.pinned(&stored.grant.source, &stored.pin).is_none(),
                self.0.store.time_past_expiry(stored.lifetime()),
            )
        });
        let screening = self.0.engine.screen(
            self.0.now().as_microsecond(),
            terms.as_ref(),
            Some(&call(request, None)),
        )?;
        let block = screening.block.filter(|block| !(block.renewable && may_renew_on(&sources, stored)));
        Ok(Coverage { covered: block.is_none(), reason: block.map(|block| block.reason.into()) })
    }

    /// What a gate that never reads the source would answer. Nothing is recorded or spent.
    pub async fn expiry_only(&self, request: &CheckRequest) -> Result<Decision, Error> {
        let (stored, _lease) = self.0.by_token(request.token.as_deref()).await?;
        let terms = stored.map(|stored| stored.terms(false, None));
        let screening = self.0.engine.screen(
            self.0.now().as_microsecond(),
            terms.as_ref(),
            Some(&call(request, None)),
        )?;
        Ok(if screening.block.is_some() { Decision::Block } else { Decision::Allow })
    }
}

impl Inner {
    async fn attempt(&self, key: &str, request: &CheckRequest) -> Result<Option<Record>, Error> {
        let continues = request.continues.as_deref().map(|id| record_number("continues", id)).transpose()?;
        request.reference.as_deref().map(check_reference).transpose()?;
        let (stored, lease) = self.by_token(request.token.as_deref()).await?;
        let digest = request.digest()?;
        let stored = stored.as_deref();
        let continuation = match continues {
            Some(seq) if self.store.is_open(seq, &digest).await? => Some(wit::Continuation::Open),
            other => other.map(|_| wit::Continuation::Closed),
        };
        let call = call(request, continuation);
        let judgement = self.judge(stored, Some(&call), &lease).await?;

        let record = &judgement.record;
        let mut values = Values::default();
        let event = Event::Decision {
            continues: continues.map(record_id),
            case: judgement.case(stored, Some(&call), &mut values)?,
            verdict: Verdict::of(record, &mut values)?,
        };
        let occasion = Occasion {
            reference: request.reference.as_deref(),
            read: judgement.read.as_ref(),
            ..Occasion::new(key, record.decision_timestamp, stored)
        };
        let evidence = self.evidence(&event, values, occasion)?;
        let change = stored.map_or(Change::Nothing, |stored| change(stored, record, continues, &digest));
        let open_call = record.allows().then_some(digest);
        let entry = Entry {
            change,
            record: Some(evidence),
            open_call,
            counter: judgement.counter,
            is_stale: match record.decision {
                Decision::Allow => Some(false),
                Decision::RefusedStale => Some(true),
                Decision::Block | Decision::RefusedUnreachable => None,
            },
            lifetime: stored.and_then(|stored| stored.lifetime_behind(record)),
            lease: Some(lease.clone()),
        };
        let seq = self.store.commit(entry).await?;
        if let (None, Some(token)) = (seq, &request.token) {
            self.grant_cache.forget(token);
        }
        Ok(seq.map(|seq| Record { record_id: Some(record_id(seq)), ..judgement.record }))
    }

    /// Asks the core, reading the source if the core needs it.
    pub(super) async fn judge(
        &self,
        stored: Option<&StoredGrant>,
        call: Option<&wit::Call>,
        lease: &Lease,
    ) -> Result<Judgement, Error> {
        let sources = self.sources();
        let reader = stored.and_then(|stored| sources.pinned(&stored.grant.source, &stored.pin));
        let now = self.now();
        let latest_time = stored
            .filter(|stored| now < stored.grant.expires_at)
            .and_then(|stored| self.store.time_past_expiry(stored.lifetime()));
        let terms = stored.map(|stored| stored.terms(reader.is_none(), latest_time));
        let screening = self.engine.screen(now.as_microsecond(), terms.as_ref(), call)?;
        if screening.bound_arguments.as_ref().is_some_and(|bound| bound.len() > MAX_REQUEST) {
            return Err(Error::invalid(
                "arguments",
                "the part that the grant binds or limits is over the limit of 1 MiB",
            ));
        }
        let (mut verdict, read) = match (screening.block, stored, reader, &terms) {
            (Some(block), ..) => (block, None),
            (None, Some(stored), Some(reader), Some(terms)) => {
                let read = self.read(reader, &stored.grant.subject, lease, stored.size).await?;
                let (now, rules) = (self.now().as_microsecond(), stored.grant.compare.clone().into());
                let verdict = self.engine.decide(
                    now,
                    terms,
                    call,
                    &rules,
                    &stored.snapshot(&reader.error_pages),
                    &read.source.reading,
                );
                // The call passed the screen, so whatever is wrong now is not the caller's doing.
                (
                    verdict.map_err(|error| {
                        if let Error::Invalid { .. } = error { Error::internal(error) } else { error }
                    })?,
                    Some(read),
                )
            }
            _ => return Err(Error::internal("the core passed a call that has no grant or no source")),
        };
        let version = verdict.version;
        let reading = verdict
            .reading
            .take()
            .or_else(|| verdict.condition_delta.as_ref().map(|delta| delta.after.clone()));
        // Most readings are the snapshot byte for byte, and its digest is known.
        let reading = reading.map(|text| match stored {
            Some(stored) if stored.snapshot.text() == text => stored.snapshot.clone(),
            _ => SharedValue::new(text),
        });
        let mut record = Record::try_from(verdict)?;
        record.renewable &= may_renew_on(&sources, stored);
        // With no call, it is an approval.
        let is_approved = call.is_none() || stored.is_some_and(|stored| stored.grant.approved_by.is_some());
        record.enforced =
            !is_let_through(record.decision, reader.is_some_and(|reader| reader.policy.observe), is_approved);
        record.source = stored.map(|stored| stored.grant.source.clone());
        if let Some(CheckedRead { source, .. }) = read.as_ref().filter(|_| record.decision != Decision::Block)
        {
            record.boundary = source.boundary.clone();
            record.detail = record.detail.or_else(|| source.detail.clone());
        }
        let risen = version.filter(|version| version.read > version.floor).zip(stored.zip(reader));
        Ok(Judgement {
            record,
            read,
            counter: risen.and_then(|(version, (stored, reader))| {
                Some((reader.counter(&stored.grant.source, &stored.grant.subject)?, version.read))
            }),
            source_redefined: stored.is_some() && reader.is_none(),
            latest_time,
            bound_arguments: screening.bound_arguments.map(SharedValue::new),
            reading,
            source_version: version.map(|version| version.read),
        })
    }
}

/// Whether a grant's source, as it is defined now, is one on which a holder may renew.
fn may_renew_on(sources: &Sources, stored: Option<&StoredGrant>) -> bool {
    stored
        .and_then(|stored| sources.readers.get(&stored.grant.source))
        .is_some_and(|reader| reader.is_selective)
}

/// What the store must do for a record to count. `call` is the call's digest.
fn change(stored: &StoredGrant, record: &Record, continues: Option<u64>, call: &str) -> Change {
    let grant = stored.loaded();
    let write =
        Write::needed(record.decision, record.allows(), continues.is_some(), stored.grant.uses.is_some());
    match (write, continues) {
        (Some(Write::Continue), Some(seq)) => Change::Continue { grant, seq, call: call.to_owned() },
        (Some(Write::Spend), _) => Change::Spend(grant),
        (None, _) if !stored.is_cacheable() => Change::RequireSame(grant),
        // A cached grant may have been revoked, so a BLOCK on one is confirmed in the store too.
        _ => Change::RequireActive(grant),
    }
}

impl Judgement {
    pub fn case<'a>(
        &self,
        stored: Option<&'a StoredGrant>,
        call: Option<&'a wit::Call>,
        values: &mut Values,
    ) -> Result<Case<'a>, Error> {
        let source_outage =
            if let Reason::Unreachable(outage) = self.record.reason { Some(outage) } else { None };
        Ok(Case {
            now: self.record.decision_timestamp,
            latest_time: self.latest_time,
            grant: stored.map(|stored| CaseGrant::of(stored, values)).transpose()?,
            call: call.map(|call| CaseCall {
                recipient: &call.recipient,
                scope: &call.scope,
                arguments_digest: self.bound_arguments.as_ref().map(|arguments| values.add(arguments)),
                continuation: call.continuation.map(|continuation| {
                    if continuation == wit::Continuation::Open { "open" } else { "closed" }
                }),
            }),
            source_redefined: self.source_redefined,
            version_floor: stored.and_then(|stored| stored.highest_version),
            reading: match &self.reading {
                Some(reading) => CaseReading::Read {
                    source_current_digest: values.add(reading),
                    source_recorded: true,
                    source_version: self.source_version,
                },
                None => CaseReading::None { source_reachable: false, source_outage },
            },
        })
    }
}

pub(super) fn call(request: &CheckRequest, continuation: Option<wit::Continuation>) -> wit::Call {
    let arguments = request.arguments.as_ref().map(|arguments| arguments.get().to_owned());
    wit::Call { recipient: request.recipient.clone(), scope: request.scope.clone(), arguments, continuation }
}
