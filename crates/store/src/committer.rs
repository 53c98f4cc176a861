//! One group of writes, as one transaction.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use regrant_gate::{
    Error, StoreError,
    evidence::Seal,
    store::{Staleness, Timeline},
    support::mutex::lock,
};

use crate::{
    SigningKeys,
    chain::Chain,
    database::{Database, Transaction, sql},
    head_file::{HOW_TO_RESTORE, HeadFile, Noted},
    notices,
    values::KnownValues,
    write::Write,
};

pub struct Committer {
    pub database: Arc<dyn Database>,
    keys: Arc<SigningKeys>,
    values: KnownValues,
    head_file: HeadFile,
    /// The id under which the store knows this host.
    host: u64,
    noted: Option<Noted>,
    /// The newest checkpoint that this host has seen committed since it started.
    last: Option<Seal>,
    /// The log's times, as of that checkpoint.
    pub timeline: Arc<Mutex<Timeline>>,
}

impl Committer {
    pub fn new(
        database: Arc<dyn Database>,
        keys: Arc<SigningKeys>,
        mut head_file: HeadFile,
    ) -> Result<Self, Error> {
        let noted = head_file.read()?;
        let host = Noted::host(noted.as_ref())?;
        Ok(Self {
            database,
            keys,
            values: KnownValues::default(),
            host,
            head_file,
            noted,
            last: None,
            timeline: Arc::default(),
        })
    }

    /// Conditions run in the order of the records, under the lock that orders the log, so no ALLOW
    /// can follow the revocation, the last use or the expiry of its grant.
    pub async fn commit(&mut self, mut group: Vec<Write>) -> Result<Vec<Option<u64>>, Error> {
        let (transaction, mut chain) = Chain::lock(&*self.database).await?;
        let mut transaction = self.check_log(transaction, &mut chain).await?;
        let passed = test_conditions(&mut *transaction, &chain, &mut group).await?;

        if group.iter().any(|write| write.begins_sweep) {
            chain.state.swept_at = chain.head.seq;
        }
        let records =
            group.iter().zip(&passed).filter_map(|(write, passed)| write.record.as_ref().filter(|_| *passed));
        let values = records.flat_map(|record| &record.evidence.values).collect();
        let (mut writes, added) = self.values.add(&mut *transaction, &mut chain, values).await?;

        let mut numbers = Vec::with_capacity(group.len());
        for (write, passed) in group.iter_mut().zip(passed) {
            if passed {
                writes.append(&mut write.effects);
                if let Some(record) = &write.record {
                    writes.push(chain.append(record, &self.values.ids(&added, &record.evidence.values)?));
                }
            }
            numbers.push(passed.then_some(chain.head.seq));
        }
        let noted = Noted::take(&mut chain, self.host);
        writes.extend(chain.save(&self.keys.present())?);
        transaction.run(writes).await?;
        transaction.commit().await?;
        self.values.learn(added);
        self.note(chain, noted)?;
        Ok(numbers)
    }

    /// Refuses a log that does not extend the one that this host knows.
    async fn check_log(
        &self,
        mut transaction: Box<dyn Transaction>,
        chain: &mut Chain,
    ) -> Result<Box<dyn Transaction>, Error> {
        let refuse = |why: &str| {
            Error::Store(StoreError::RolledBack(format!(
                "{why}, so it may have lost revocations; {HOW_TO_RESTORE}"
            )))
        };
        if self.last.as_ref() != Some(&chain.seal) {
            let key = chain.signer(&self.keys)?;
            if let Some(noted) = &self.noted
                && let Some(why) = noted.divergence(chain, &mut *transaction).await?
            {
                // A host that has only just started may have been given another store's folder. One that
                // has seen this very store go back warns the others, which may have nothing to compare.
                if self.last.is_some() && !chain.state.diverged {
                    chain.state.diverged = true;
                    transaction.run(Vec::from_iter(chain.save(&key)?)).await?;
                    transaction.commit().await?;
                }
                return Err(refuse(&why));
            }
        }
        if chain.state.diverged {
            return Err(refuse("a host has found that it was put back to an earlier state"));
        }
        Ok(transaction)
    }

    fn note(&mut self, chain: Chain, noted: Noted) -> Result<(), Error> {
        let has_moved = self.noted.as_ref() != Some(&noted);
        *lock(&self.timeline) = chain.state.timeline;
        self.last = Some(chain.seal);
        let noted = self.noted.insert(noted);
        if has_moved { self.head_file.write(noted) } else { Ok(()) }
    }
}

/// Whether each write of a group may go ahead.
async fn test_conditions(
    transaction: &mut dyn Transaction,
    chain: &Chain,
    group: &mut [Write],
) -> Result<Vec<bool>, Error> {
    // Whether an earlier write is recorded is not known yet, so its time counts as if it were.
    let mut times = chain.state.timeline.clone();
    // None where the database has yet to say.
    let mut known = Vec::with_capacity(group.len());
    let mut conditions = Vec::new();
    for write in group.iter_mut() {
        if write.lifetimes.iter().any(|lifetime| times.past_expiry(*lifetime).is_some()) {
            known.push(Some(false));
            continue;
        }
        if let Some(record) = &write.record {
            times.push(u64::MAX, record.evidence.at);
        }
        known.push(write.condition.is_none().then_some(true));
        conditions.extend(write.condition.take());
    }
    let mut answers = transaction.run(conditions).await?.into_iter();
    let mut passed = Vec::with_capacity(group.len());
    // What this group has made of each grant whose staleness it changes.
    let mut marked = HashMap::new();
    for (write, known) in group.iter_mut().zip(known) {
        let row = known.is_none().then(|| answers.next()?.pop()).flatten();
        passed.push(known.unwrap_or(row.is_some()));
        let Some(mut row) = row.filter(|_| !write.staleness.is_empty()) else { continue };
        let stale_ids = row.maybe_text().unwrap_or_default();
        for Staleness { grant, is_stale, notice } in std::mem::take(&mut write.staleness) {
            let was_stale =
                marked.get(&grant.id).copied().unwrap_or(stale_ids.split(' ').any(|id| id == grant.id));
            if is_stale != was_stale {
                let mark = "UPDATE grants SET stale = $1 WHERE id = $2 AND renewals = $3";
                write.effects.push(sql!(mark, u64::from(is_stale), &grant.id, grant.renewals));
                write.effects.extend(notice.as_ref().map(notices::add));
                marked.insert(grant.id, is_stale);
            }
        }
    }
    Ok(passed)
}
