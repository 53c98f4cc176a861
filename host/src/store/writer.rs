//! Group commit: whatever arrives during one transaction goes into the next.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use jiff::Timestamp;
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};

use super::{
    Entry,
    database::{Database, Row, Value, damaged, sql},
};
use crate::{
    Error,
    evidence::{Seal, SealKind, SigningKey},
};

/// Beyond this many waiting writes, the disk is the problem and waiting longer will not help.
const QUEUE: usize = 8192;
/// A group stops growing at either of these, so that no write waits long behind it.
const GROUP_ENTRIES: usize = 1024;
const GROUP_BYTES: usize = 16 << 20;

/// After a group of this size, the next waits a moment to fill. On a fast disk, a busy host would
/// otherwise spend more on the commits than on the records in them. A quiet one never waits.
const BUSY: usize = 12;
const GATHER: Duration = Duration::from_micros(250);

type Reply = oneshot::Sender<Result<Option<u64>, Error>>;

#[derive(Clone)]
pub struct Writer {
    queue: mpsc::Sender<(Entry, Reply)>,
    failing: Arc<AtomicBool>,
}

impl Writer {
    /// Starts a thread that ends with the last clone of the writer.
    pub fn start(database: Arc<dyn Database>, key: Arc<SigningKey>) -> Result<Self, Error> {
        let (queue, waiting) = mpsc::channel(QUEUE);
        let writer = Self { queue, failing: Arc::default() };
        let (runtime, failing) = (Handle::current(), writer.failing.clone());
        let work = move || Log { database, key, last: None }.serve(waiting, &runtime, &failing);
        thread::Builder::new().name("regrant-store".into()).spawn(work).map_err(Error::internal)?;
        Ok(writer)
    }

    pub async fn commit(&self, entry: Entry) -> Result<Option<u64>, Error> {
        let (reply, result) = oneshot::channel();
        let stopped = || Error::store("its writer has stopped");
        self.queue.try_send((entry, reply)).map_err(|error| match error {
            mpsc::error::TrySendError::Full(_) => Error::Overloaded,
            mpsc::error::TrySendError::Closed(_) => stopped(),
        })?;
        result.await.map_err(|_| stopped())?
    }

    pub fn is_failing(&self) -> bool {
        self.failing.load(Ordering::Relaxed) || self.queue.is_closed()
    }
}

struct Log {
    database: Arc<dyn Database>,
    key: Arc<SigningKey>,
    /// The newest checkpoint that this host has seen committed.
    last: Option<Seal>,
}

impl Log {
    fn serve(mut self, mut waiting: mpsc::Receiver<(Entry, Reply)>, runtime: &Handle, failing: &AtomicBool) {
        let mut last_size = 0;
        while let Some(first) = waiting.blocking_recv() {
            if last_size >= BUSY && waiting.len() < GROUP_ENTRIES {
                thread::sleep(GATHER);
            }
            let (mut entries, mut replies, mut bytes, mut next) = (Vec::new(), Vec::new(), 0, Some(first));
            while let Some((entry, reply)) = next {
                bytes += entry.record.as_ref().map_or(0, String::len);
                entries.push(entry);
                replies.push(reply);
                next = if entries.len() < GROUP_ENTRIES && bytes < GROUP_BYTES {
                    waiting.try_recv().ok()
                } else {
                    None
                };
            }
            last_size = entries.len();
            let result = runtime.block_on(self.commit(entries));
            failing.store(result.is_err(), Ordering::Relaxed);
            // From inside the runtime, so that waking them all takes one wake-up of a thread.
            runtime.spawn(async move {
                for (index, reply) in replies.into_iter().enumerate() {
                    let _ = reply.send(
                        result
                            .as_ref()
                            .map(|numbers| numbers.get(index).copied().flatten())
                            .map_err(Error::clone),
                    );
                }
            });
        }
    }

    /// One transaction. Conditions run in the order of the records, under the lock that orders the
    /// log, so no ALLOW can follow the revocation or the last use of its grant.
    async fn commit(&mut self, entries: Vec<Entry>) -> Result<Vec<Option<u64>>, Error> {
        let mut conditions = vec![sql!("SELECT minute, line FROM checkpoints ORDER BY minute DESC LIMIT 1")];
        let mut pending = Vec::with_capacity(entries.len());
        for Entry { change, record, open_call, counter } in entries {
            let (condition, effects) = change.into_sql();
            pending.push((condition.is_some(), effects, record, open_call, counter));
            conditions.extend(condition);
        }
        let mut transaction = self.database.begin().await?;
        let mut answers = transaction.run(conditions).await?.into_iter();
        let (minute, mut seal) =
            self.trusted(answers.next().and_then(|mut rows| rows.pop()).ok_or_else(damaged)?)?;

        let (mut head, mut writes, mut numbers) = (seal.chain_head(), Vec::new(), Vec::new());
        for (conditional, effects, record, open_call, counter) in pending {
            if conditional && answers.next().is_none_or(|rows| rows.is_empty()) {
                numbers.push(None);
                continue;
            }
            writes.extend(effects);
            writes.extend(counter.map(|(id, seen)| {
                sql!("INSERT INTO counters VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET highest = $2 WHERE counters.highest < $2", id, seen)
            }));
            if let Some(record) = record {
                let line = head.append(&record);
                writes.push(sql!(
                    "INSERT INTO evidence VALUES ($1, $2, $3, $4)",
                    head.seq,
                    line.len() as u64,
                    open_call,
                    Value::Opaque(line)
                ));
            }
            numbers.push(Some(head.seq));
        }
        if head.seq > seal.seq {
            let now = Timestamp::now();
            seal = self.key.seal(SealKind::Checkpoint, &head, now);
            writes.push(sql!(
                "INSERT INTO checkpoints VALUES ($1, $2, $3) ON CONFLICT (minute) DO UPDATE SET seq = $2, line = $3",
                minute.max(now.as_second().unsigned_abs() / 60), head.seq, seal.to_line()?,
            ));
        }
        transaction.run(writes).await?;
        transaction.commit().await?;
        self.last = Some(seal);
        Ok(numbers)
    }

    /// The chain is only ever extended from a signed head, so a rewritten log never gets a signature.
    fn trusted(&self, mut row: Row) -> Result<(u64, Seal), Error> {
        let (minute, seal) =
            (row.number()?, serde_json::from_str::<Seal>(&row.text()?).map_err(|_| damaged())?);
        match &self.last {
            Some(last) if *last == seal => Ok((minute, seal)),
            Some(last) if seal.seq < last.seq => Err(Error::store(format_args!(
                "it has gone back from record {} to {}, and may have lost revocations; restart the host to accept that",
                last.seq, seal.seq
            ))),
            _ if self.key.public_key().signed(&seal) => Ok((minute, seal)),
            _ => Err(Error::store("its newest checkpoint was not signed by this host's key")),
        }
    }
}
