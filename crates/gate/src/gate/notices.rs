//! Making notices, and handing them to whoever sends them. Each is committed with the record of its event.

use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;

use super::{Gate, Inner, chain::Chain, judge::Judgement, stored::StoredGrant};
use crate::{
    Decision, Error, Notice, NoticeEvent, Reason, Record, State, Status,
    limits::{NAMED_PATHS, OUTAGE_PERIOD, RENEWAL_GRACE},
    store::{Change, Staleness},
    support::{digest, random},
};

impl Gate {
    /// Some of the notices that are due. Take one with [`Self::reschedule`] before you send it.
    pub async fn due_notices(&self) -> Result<Vec<Notice>, Error> {
        self.0.store.due_notices(self.0.now()).await
    }

    /// Makes a notice due at another time, or at none. False if another host has got there first.
    pub async fn reschedule(&self, notice: &mut Notice, to: Option<Timestamp>) -> Result<bool, Error> {
        let change = Change::Reschedule { id: notice.id.clone(), from: notice.due_at, to };
        let is_taken = self.0.store.commit(change.into()).await?.is_some();
        notice.due_at = to.filter(|_| is_taken).unwrap_or(notice.due_at);
        Ok(is_taken)
    }

    /// Whether a notice is of a stale grant that its holder has renewed since, so that nobody need hear of it.
    pub async fn is_mended(&self, notice: &Notice) -> Result<bool, Error> {
        let NoticeEvent::Stale { grant, .. } = &notice.event else { return Ok(false) };
        match self.grant(&grant.grant_id).await {
            Ok(grant) => Ok(grant.renew_until.is_some()
                && grant.renewed_at >= Some(notice.at)
                && grant.state == State::Active),
            Err(Error::NotFound) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

fn notice(at: Timestamp, event: NoticeEvent) -> Result<Notice, Error> {
    Ok(Notice { id: format!("msg_{}", hex::encode(random::bytes::<16>()?)), at, due_at: at, event })
}

/// Each grant of a chain that was compared, with its own verdict and whether a refusal of it is enforced.
fn compared<'a>(
    chain: &'a Chain,
    judgement: &'a Judgement,
) -> impl Iterator<Item = (&'a StoredGrant, &'a Record, bool)> {
    let findings = chain.grants().zip(&judgement.findings);
    let verdicts = findings
        .filter_map(|(stored, finding)| Some((stored, finding.verdict.as_ref()?, !finding.is_observed)));
    verdicts.filter(|(_, verdict, _)| verdict.decision != Decision::Block)
}

impl Inner {
    /// For a grant that has just been asked for.
    pub(super) fn waiting(&self, stored: &StoredGrant) -> Result<Option<Notice>, Error> {
        let grant = &stored.grant;
        (grant.status == Status::Pending && self.sources().is_notifying)
            .then(|| {
                notice(
                    grant.issued_at,
                    NoticeEvent::Pending { grant: stored.summary(), expires_at: grant.expires_at },
                )
            })
            .transpose()
    }

    /// What a check found of each grant whose source answered.
    pub(super) fn staleness(&self, chain: &Chain, judgement: &Judgement) -> Result<Vec<Staleness>, Error> {
        let answered = compared(chain, judgement)
            .filter(|(_, verdict, _)| verdict.decision != Decision::RefusedUnreachable);
        let staleness = answered.map(|(stored, verdict, is_enforced)| {
            let is_stale = verdict.decision == Decision::RefusedStale;
            let notice =
                (is_stale && is_enforced && self.sources().is_notifying).then(|| stale(stored, verdict));
            Ok(Staleness { grant: stored.loaded(), is_stale, notice: notice.transpose()? })
        });
        staleness.collect()
    }

    /// For each source that a check found unreachable, unless this host knew that.
    pub(super) fn outages(&self, chain: &Chain, judgement: &Judgement) -> Result<Vec<Notice>, Error> {
        let mut notices = Vec::new();
        for (stored, verdict, _) in compared(chain, judgement) {
            let Reason::Unreachable(reason) = verdict.reason else { continue };
            let (sources, source, at) = (self.sources(), &stored.grant.source, verdict.decision_timestamp);
            if sources.is_notifying
                && sources.readers.get(source).is_some_and(|reader| !reader.is_down.load(Relaxed))
            {
                let gate = self.store.public_key().to_string();
                let id = format!(
                    "msg_{}",
                    digest::fingerprint(&[&gate, source, &period(at).to_string()]).split_off(32)
                );
                notices.push(Notice {
                    id,
                    ..notice(at, NoticeEvent::SourceDown { source: source.clone(), reason })?
                });
            }
        }
        Ok(notices)
    }

    /// Once a check is committed, and its notices with it.
    pub(super) fn note_outages(&self, chain: &Chain, judgement: &Judgement) {
        let sources = self.sources();
        for (stored, verdict, _) in compared(chain, judgement).filter(|_| sources.is_notifying) {
            let Some(reader) = sources.readers.get(&stored.grant.source) else { continue };
            let period = period(verdict.decision_timestamp);
            if verdict.decision != Decision::RefusedUnreachable {
                reader.is_down.store(false, Relaxed);
            // A second outage in one period has no notice of its own, so it gets one if it lasts into the next.
            } else if !reader.is_down.load(Relaxed) && reader.down_in.swap(period, Relaxed) != period {
                reader.is_down.store(true, Relaxed);
            }
        }
    }
}

fn period(time: Timestamp) -> u64 {
    time.as_second().unsigned_abs() / OUTAGE_PERIOD.as_secs()
}

fn stale(stored: &StoredGrant, verdict: &Record) -> Result<Notice, Error> {
    let at = verdict.decision_timestamp;
    let changed = verdict.changed.iter().take(NAMED_PATHS).cloned().collect();
    let notice = notice(at, NoticeEvent::Stale { grant: stored.summary(), reason: verdict.reason, changed })?;
    let due_at =
        if verdict.renewable { at.saturating_add(RENEWAL_GRACE).map_err(Error::internal)? } else { at };
    Ok(Notice { due_at, ..notice })
}
