//! One group of writes, as one transaction.

use std::sync::{Arc, Mutex};

use super::{
    Entry, Evidence,
    chain::Chain,
    database::{Database, Statement, Transaction, sql},
    head_file::{HOW_TO_RESTORE, HeadFile, Noted},
    timeline::Timeline,
};
use crate::{
    Error,
    evidence::{Seal, SigningKey},
    mutex::lock,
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

/// An entry whose condition has been sent.
struct Pending {
    is_conditional: bool,
    effects: Vec<Statement>,
    record: Option<Evidence>,
    open_call: Option<String>,
    counter: Option<(String, u64)>,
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
    pub async fn commit(&mut self, entries: Vec<Entry>) -> Result<Vec<Option<u64>>, Error> {
        let (transaction, mut chain) = Chain::lock(&*self.database).await?;
        let mut transaction = self.check_log(transaction, &mut chain).await?;

        // Whether an earlier entry is recorded is not known yet, so its time counts as if it were.
        let mut times = chain.state.timeline.clone();
        let (mut conditions, mut pending) = (Vec::new(), Vec::with_capacity(entries.len()));
        // Held until the records are on disk, even if their callers have gone.
        let mut leases = Vec::with_capacity(entries.len());
        for Entry { change, record, open_call, counter, lifetime, lease } in entries {
            if lifetime.is_some_and(|lifetime| times.past_expiry(lifetime).is_some()) {
                pending.push(None);
                continue;
            }
            if let Some(record) = &record {
                times.push(u64::MAX, record.at);
            }
            let (condition, effects) = change.into_sql();
            pending.push(Some(Pending {
                is_conditional: condition.is_some(),
                effects,
                record,
                open_call,
                counter,
            }));
            leases.push(lease);
            conditions.extend(condition);
        }
        let mut answers = transaction.run(conditions).await?.into_iter();

        let (mut writes, mut numbers) = (Vec::new(), Vec::new());
        for entry in pending {
            let passed = entry
                .filter(|entry| !entry.is_conditional || answers.next().is_some_and(|rows| !rows.is_empty()));
            let Some(Pending { effects, record, open_call, counter, .. }) = passed else {
                numbers.push(None);
                continue;
            };
            writes.extend(effects);
            writes.extend(counter.map(|(id, seen)| {
                sql!("INSERT INTO counters VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET highest = $2 WHERE counters.highest < $2", id, seen)
            }));
            writes.extend(record.map(|record| chain.append(&record, open_call)));
            numbers.push(Some(chain.head.seq));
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
            Error::store(format_args!("{why}, so it may have lost revocations; {HOW_TO_RESTORE}"))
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
