//! Exporting and pruning the evidence.

use futures_util::{Stream, StreamExt, stream};
use jiff::Timestamp;

use super::{
    Change, Entry, Evidence, Store,
    database::{Statement, damaged, sql},
};
use crate::{
    Error,
    evidence::{Seal, SealKind, hash_prefix, seal_line},
};

/// An export holds about this much in memory at a time.
const CHUNK_BYTES: u64 = 1 << 20;
/// Pruning deletes this many rows in a transaction, so that checks do not wait long behind it.
const DELETE_ROWS: u64 = 2000;
/// An expired grant is kept this long, so that its tokens still say `expired` and its idempotency key still holds.
const KEEP_EXPIRED_SECONDS: u64 = regrant_core::limits::KEEP_EXPIRED_DAYS * 86_400;

impl Store {
    async fn seal(&self, statement: Statement) -> Result<Option<Seal>, Error> {
        let row = self.database.query(statement).await?.pop();
        row.map(|mut row| serde_json::from_str(&row.text()?).map_err(|_| damaged())).transpose()
    }

    async fn anchor(&self) -> Result<Option<Seal>, Error> {
        self.seal(sql!("SELECT line FROM anchors ORDER BY seq DESC LIMIT 1")).await
    }

    /// The number of records, and the log in chunks of whole lines: the anchor if it was pruned,
    /// the records, and a checkpoint. With `before`, it ends at the last whole minute before then.
    pub(crate) async fn export(
        &self,
        before: Option<Timestamp>,
    ) -> Result<(u64, impl Stream<Item = Result<String, Error>> + use<>), Error> {
        let anchor = self.anchor().await?;
        let start = anchor.as_ref().map_or(0, |anchor| anchor.seq);
        let minute = before.map_or(u64::MAX, |time| time.as_second().max(60).unsigned_abs() / 60);
        let last = sql!(
            "SELECT line FROM checkpoints WHERE minute < $1 AND seq >= $2 ORDER BY position DESC LIMIT 1",
            minute,
            start
        );
        let end = self
            .seal(last.long())
            .await?
            .ok_or_else(|| Error::invalid("before", "the log holds nothing that old"))?;

        let (store, until) = (self.clone(), end.seq);
        let records = stream::try_unfold(start, move |after| {
            let store = store.clone();
            async move { if after < until { store.chunk(after, until).await.map(Some) } else { Ok(None) } }
        });
        let line = |seal: Seal| Ok(seal_line(&seal)? + "\n");
        Ok((until - start, stream::iter(anchor.map(line)).chain(records).chain(stream::iter([line(end)]))))
    }

    /// Some lines that follow record `after`, and the number of the last of them.
    async fn chunk(&self, after: u64, until: u64) -> Result<(String, u64), Error> {
        let sizes = sql!(
            "SELECT size FROM evidence WHERE seq > $1 AND seq <= $2 ORDER BY seq",
            after,
            until.min(after + 1024)
        );
        let (mut bytes, mut last) = (0, after);
        for mut row in self.database.query(sizes).await? {
            if bytes < CHUNK_BYTES {
                (bytes, last) = (bytes + row.number()? + 1, last + 1);
            }
        }
        let lines = self
            .database
            .query(
                sql!("SELECT line FROM evidence WHERE seq > $1 AND seq <= $2 ORDER BY seq", after, last)
                    .long(),
            )
            .await?;
        if last == after || lines.len() as u64 != last - after {
            return Err(Error::store(format_args!(
                "records after number {after} are missing; if the log was just pruned, export again"
            )));
        }
        let mut text = String::with_capacity(bytes as usize);
        for mut row in lines {
            text.extend([row.text()?.as_str(), "\n"]);
        }
        Ok((text, last))
    }

    /// Deletes the records up to a checkpoint of this log, and the grants that expired long before
    /// the first of them. `record` is the evidence of doing so. Pruning again finishes what a crash left.
    pub(crate) async fn prune(&self, through: &Seal, record: Evidence) -> Result<(), Error> {
        let start = self.anchor().await?.map_or(0, |anchor| anchor.seq);
        let is_signed = through.kind == SealKind::Checkpoint && self.public_key().signed(through);
        if !is_signed || (through.seq > start && !self.has_head(through).await?) {
            return Err(Error::invalid("", "this is not a checkpoint of this host's log"));
        }
        // Not the time of the last record, nor the clock's alone: either may be far ahead.
        let first = self
            .seal(sql!("SELECT line FROM checkpoints ORDER BY position LIMIT 1"))
            .await?
            .ok_or_else(damaged)?;
        let time = |seal: &Seal| seal.at.parse::<Timestamp>().map_err(|_| damaged());
        let passed = time(&first)?.min(time(through)?).min(record.at);
        if through.seq > start {
            let line = seal_line(&self.key.seal(SealKind::Anchor, &through.chain_head(), Timestamp::now()))?;
            self.commit(Entry { record: Some(record), ..Change::Anchor { seq: through.seq, line }.into() })
                .await?;
        }
        let oldest = self.database.query(sql!("SELECT seq FROM evidence ORDER BY seq LIMIT 1")).await?.pop();
        let mut seq = oldest.map_or(Ok(through.seq), |mut row| row.number())?.saturating_sub(1);
        while seq < through.seq {
            seq = through.seq.min(seq + DELETE_ROWS);
            self.commit(Change::DeleteEvidence { seq }.into()).await?;
        }
        self.delete_grants(passed.as_second().unsigned_abs().saturating_sub(KEEP_EXPIRED_SECONDS)).await
    }

    async fn has_head(&self, seal: &Seal) -> Result<bool, Error> {
        let row =
            self.database.query(sql!("SELECT line FROM evidence WHERE seq = $1", seal.seq)).await?.pop();
        let line = row.map(|mut row| row.text()).transpose()?;
        Ok(line.is_some_and(|line| line.starts_with(&hash_prefix(&seal.head))))
    }

    async fn delete_grants(&self, expired_before: u64) -> Result<(), Error> {
        let mut after = String::new();
        loop {
            let expired = sql!(
                "SELECT id FROM grants WHERE id > $1 AND expires_at < $2 ORDER BY id LIMIT $3",
                after,
                expired_before,
                DELETE_ROWS
            );
            let grant_ids: Vec<String> = self
                .database
                .query(expired.long())
                .await?
                .iter_mut()
                .map(|row| row.text())
                .collect::<Result<_, _>>()?;
            let Some(last) = grant_ids.last() else { return Ok(()) };
            after = last.clone();
            self.commit(Change::DeleteGrants { grant_ids }.into()).await?;
        }
    }
}
