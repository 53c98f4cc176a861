//! Exporting and pruning the evidence.

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use regrant_gate::{
    Error,
    evidence::{Seal, SealKind, hash_prefix, seal_line},
    store::{Evidence, Export},
};

use crate::{
    SqlStore,
    database::{Statement, damaged, sql},
    limits::{DELETE_ROWS, EXPORT_CHUNK_BYTES},
    write::Write,
};

/// An expired grant is kept this long, so that its tokens still say `expired` and its idempotency key still holds.
const KEEP_EXPIRED_SECONDS: u64 = regrant_core::limits::KEEP_EXPIRED_DAYS * 86_400;

impl SqlStore {
    async fn seal(&self, statement: Statement) -> Result<Option<Seal>, Error> {
        let row = self.database.query(statement).await?.pop();
        row.map(|mut row| serde_json::from_str(&row.text()?).map_err(|_| damaged())).transpose()
    }

    async fn anchor(&self) -> Result<Option<Seal>, Error> {
        self.seal(sql!("SELECT line FROM anchors ORDER BY seq DESC LIMIT 1")).await
    }

    /// The number of records, and the log in chunks of whole lines: the anchor if it was pruned,
    /// the records, and a checkpoint. With `before`, it ends at the last whole minute before then.
    pub(crate) async fn export_log(&self, before: Option<Timestamp>) -> Result<Export, Error> {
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
        let chunks = stream::iter(anchor.map(line)).chain(records).chain(stream::iter([line(end)]));
        Ok(Export { records: until - start, chunks: Box::pin(chunks) })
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
            if bytes < EXPORT_CHUNK_BYTES {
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
            return Err(Error::store(format!(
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
    pub(crate) async fn prune_log(&self, through: &Seal, record: Evidence) -> Result<(), Error> {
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
            let anchor = sql!(
                "INSERT INTO anchors SELECT CAST($1 AS BIGINT), CAST($2 AS TEXT) \
                 WHERE NOT EXISTS (SELECT 1 FROM anchors WHERE seq >= $1) RETURNING seq",
                through.seq,
                line,
            );
            self.writer.commit(Write { record: Some(record), ..Write::only_if(anchor).urgent() }).await?;
        }
        let oldest = self.database.query(sql!("SELECT seq FROM evidence ORDER BY seq LIMIT 1")).await?.pop();
        let mut seq = oldest.map_or(Ok(through.seq), |mut row| row.number())?.saturating_sub(1);
        while seq < through.seq {
            seq = through.seq.min(seq + DELETE_ROWS);
            let deletes = [
                "DELETE FROM evidence WHERE seq <= $1",
                "DELETE FROM checkpoints WHERE seq < $1",
                "DELETE FROM anchors WHERE seq < $1",
            ];
            self.writer.commit(Write::of(deletes.map(|delete| sql!(delete, seq)).into()).urgent()).await?;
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
            let deletes = grant_ids.iter().flat_map(|id| {
                [
                    sql!("DELETE FROM tokens WHERE grant_id = $1", id),
                    sql!("DELETE FROM sessions WHERE grant_id = $1", id),
                    sql!("DELETE FROM grants WHERE id = $1", id),
                ]
            });
            self.writer.commit(Write::of(deletes.collect()).urgent()).await?;
        }
    }
}
