//! One group of writes, as one transaction.

use std::sync::{Arc, Mutex};

use regrant_gate::{
    Error, StoreError,
    evidence::{Seal, SigningKey},
    store::Timeline,
    support::mutex::lock,
};

use crate::{
    chain::Chain,
    database::{Database, Transaction},
    head_file::{HOW_TO_RESTORE, HeadFile, Noted},
    write::Write,
};

pub struct Committer {
    pub database: Arc<dyn Database>,
    key: Arc<SigningKey>,
    head_file: HeadFile,
    noted: Option<Noted>,
    /// The newest checkpoint that this host has seen committed since it started.
    last: Option<Seal>,
    /// The log's times, as of that checkpoint.
    pub timeline: Arc<Mutex<Timeline>>,
}

impl Committer {
    pub fn new(
        database: Arc<dyn Database>,
        key: Arc<SigningKey>,
        mut head_file: HeadFile,
    ) -> Result<Self, Error> {
        let noted = head_file.read()?;
        Ok(Self { database, key, head_file, noted, last: None, timeline: Arc::default() })
    }

    /// Conditions run in the order of the records, under the lock that orders the log, so no ALLOW
    /// can follow the revocation, the last use or the expiry of its grant.
    pub async fn commit(&mut self, mut group: Vec<Write>) -> Result<Vec<Option<u64>>, Error> {
        let (transaction, mut chain) = Chain::lock(&*self.database).await?;
        let mut transaction = self.check_log(transaction, &mut chain).await?;
        let passed = test_conditions(&mut *transaction, &chain, &mut group).await?;

        let (mut writes, mut numbers) = (Vec::new(), Vec::new());
        for (write, passed) in group.iter_mut().zip(passed) {
            if passed {
                writes.append(&mut write.effects);
                writes
                    .extend(write.record.take().map(|record| chain.append(&record, write.open_call.take())));
            }
            numbers.push(passed.then_some(chain.head.seq));
        }
        writes.extend(chain.checkpoint(&self.key)?);
        transaction.run(writes).await?;
        transaction.commit().await?;
        self.note(chain)?;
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
            chain.check_signature(&self.key)?;
            if let Some(noted) = &self.noted
                && let Some(why) = noted.divergence(chain, &mut *transaction).await?
            {
                // A host that has only just started may have been given another store's folder. One that
                // has seen this very store go back warns the others, which may have nothing to compare.
                if self.last.is_some() && !chain.state.diverged {
                    chain.state.diverged = true;
                    transaction.run(vec![chain.save()?]).await?;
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

    fn note(&mut self, chain: Chain) -> Result<(), Error> {
        let noted = Noted::of(&chain);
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
    for write in group {
        if write.lifetime.is_some_and(|lifetime| times.past_expiry(lifetime).is_some()) {
            known.push(Some(false));
            continue;
        }
        if let Some(record) = &write.record {
            times.push(u64::MAX, record.at);
        }
        known.push(write.condition.is_none().then_some(true));
        conditions.extend(write.condition.take());
    }
    let mut answers = transaction.run(conditions).await?.into_iter();
    Ok(known
        .into_iter()
        .map(|known| known.unwrap_or_else(|| answers.next().is_some_and(|rows| !rows.is_empty())))
        .collect())
}
