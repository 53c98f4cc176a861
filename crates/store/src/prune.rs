//! Deleting the start of the log, and what only that needed.

use jiff::Timestamp;
use regrant_core::limits::KEEP_EXPIRED_DAYS;
use regrant_gate::{
    Error,
    evidence::{Evidence, Seal, seal_line},
};

use crate::{
    SqlStore,
    database::{Value, damaged, microseconds, sql},
    limits::DELETE_ROWS,
    packed::NewRecord,
    search,
    write::Write,
};

/// The lines of an anchor's state that one row holds: about a megabyte.
const STATE_LINES: usize = 4096;

impl SqlStore {
    /// Deletes the records up to a checkpoint of this log, the values that only those have, and the grants that
    /// expired long before the first of them. Pruning again finishes what a crash left.
    pub(crate) async fn prune_log(
        &self,
        through: &Seal,
        state: &[String],
        record: Evidence,
    ) -> Result<(), Error> {
        let start = self.anchor().await?.map_or(0, |anchor| anchor.seq);
        self.check_own(through, start).await?;
        // Not the time of the last record, nor the clock's alone: either may be far ahead.
        let first = self
            .seal(sql!("SELECT line FROM checkpoints ORDER BY position LIMIT 1"))
            .await?
            .ok_or_else(damaged)?;
        let time = |seal: &Seal| seal.at.parse::<Timestamp>().map_err(|_| damaged());
        let passed = time(&first)?.min(time(through)?).min(record.at);
        if through.seq > start {
            // This takes up the store's present key, if another has taken over.
            self.writer.commit(Write::default().urgent()).await?;
            // A full disk may have no room for the state, and pruning is how room is made.
            if self.add_anchor(through, state, record.clone()).await.is_err() {
                self.add_anchor(through, &[], record).await?;
            }
        }
        self.delete_records(through.seq).await?;
        let swept = self.writer.commit(Write { begins_sweep: true, ..Write::default().urgent() }).await?;
        self.delete_values(through.seq, swept.unwrap_or(0)).await?;
        self.delete_grants(microseconds(passed).saturating_sub(KEEP_EXPIRED_DAYS * 86_400_000_000)).await
    }

    async fn add_anchor(&self, through: &Seal, state: &[String], record: Evidence) -> Result<(), Error> {
        let anchor = self.keys.present().anchor(&through.chain_head(), state, Timestamp::now());
        let add = sql!(
            "INSERT INTO anchors SELECT CAST($1 AS BIGINT), CAST($2 AS TEXT) \
             WHERE NOT EXISTS (SELECT 1 FROM anchors WHERE seq >= $1) RETURNING seq",
            through.seq,
            seal_line(&anchor)?,
        );
        let parts = (0u64..).zip(state.chunks(STATE_LINES)).map(|(part, lines)| {
            sql!(
                "INSERT INTO anchor_states VALUES ($1, $2, $3)",
                through.seq,
                part,
                Value::Opaque(lines.join("\n") + "\n")
            )
        });
        let write = Write {
            effects: parts.collect(),
            record: Some(NewRecord::new(record, None)),
            ..Write::only_if(add).urgent()
        };
        self.writer.commit(write).await.map(drop)
    }

    async fn delete_records(&self, through: u64) -> Result<(), Error> {
        let oldest = self.first(sql!("SELECT seq FROM evidence ORDER BY seq LIMIT 1")).await?;
        let mut seq = oldest.map_or(Ok(through), |mut row| row.number())?.saturating_sub(1);
        while seq < through {
            seq = through.min(seq + DELETE_ROWS);
            let deletes = [
                "DELETE FROM evidence WHERE seq <= $1",
                "DELETE FROM checkpoints WHERE seq < $1",
                "DELETE FROM anchors WHERE seq < $1",
                "DELETE FROM anchor_states WHERE seq < $1",
            ];
            let deletes =
                deletes.into_iter().map(|delete| sql!(delete, seq)).chain(search::delete_through(seq));
            self.writer.commit(Write::of(deletes.collect()).urgent()).await?;
        }
        Ok(())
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
            // It may have been renewed since it was found. One that others rest on waits until they have gone.
            let deletes = grant_ids.iter().flat_map(|id| {
                [
                    sql!("DELETE FROM grants WHERE id = $1 AND expires_at < $2 AND NOT EXISTS (SELECT 1 FROM grants WHERE rests_on = $1)", id, expired_before),
                    sql!("DELETE FROM tokens WHERE grant_id = $1 AND NOT EXISTS (SELECT 1 FROM grants WHERE id = $1)", id),
                    sql!("DELETE FROM sessions WHERE grant_id = $1 AND NOT EXISTS (SELECT 1 FROM grants WHERE grants.id = $1)", id),
                    sql!("DELETE FROM subjects WHERE grant_id = $1 AND NOT EXISTS (SELECT 1 FROM grants WHERE id = $1)", id),
                ]
            });
            self.writer.commit(Write::of(deletes.collect()).urgent()).await?;
        }
    }
}
