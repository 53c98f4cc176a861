//! Writing the log out: the changes of key, the anchor and its state, the records with their values, and a checkpoint.

use futures_util::{StreamExt, stream};
use regrant_core::evidence::members;
use regrant_gate::{
    Error, Store,
    evidence::{Head, Seal, SealKind, ValueWindow, seal_line, value_line},
    store::{End, Export},
};

use crate::{
    SqlStore,
    database::{damaged, sql},
    limits::EXPORT_CHUNK_BYTES,
    log::{Loaded, digests},
};

/// The most records in one chunk.
const CHUNK_RECORDS: u64 = 1024;

impl SqlStore {
    pub(crate) async fn export_log(&self, end: End<'_>) -> Result<Export, Error> {
        let anchor = self.anchor().await?;
        let start = anchor.as_ref().map(Seal::chain_head).unwrap_or_default();
        let end = match end {
            End::Newest => self.newest_checkpoint().await?,
            End::Before(time) => {
                let last = "SELECT line FROM checkpoints WHERE minute < $1 AND seq >= $2 ORDER BY position DESC LIMIT 1";
                let last = self
                    .seal(sql!(last, time.as_second().max(60).unsigned_abs() / 60, start.seq).long())
                    .await?;
                last.ok_or_else(|| Error::invalid("before", "the log holds nothing that old"))?
            }
            End::At(checkpoint) => {
                self.check_own(checkpoint, start.seq).await.map(|()| checkpoint.clone())?
            }
        };
        let mut top = String::new();
        for change in self.key_changes().await? {
            let change = serde_json::to_string(&change).map_err(Error::internal)?;
            top.extend([r#"{"v":2,"kind":"signer","#, members(&change), "\n"]);
        }
        if let Some(anchor) = &anchor {
            top.extend([&seal_line(anchor)?, "\n"]);
        }
        let records = end.seq.saturating_sub(start.seq);
        let state_part = anchor.and_then(|anchor| anchor.state).map(|_| 0);
        let reader = Reader {
            store: self.clone(),
            state_part,
            head: start,
            until: end.seq,
            window: ValueWindow::default(),
        };
        let middle = stream::try_unfold(reader, async |mut reader| {
            Ok(reader.next_chunk().await?.map(|chunk| (chunk, reader)))
        });
        let chunks = stream::iter((!top.is_empty()).then_some(Ok(top)))
            .chain(middle)
            .chain(stream::iter([Ok(seal_line(&end)? + "\n")]));
        Ok(Export { records, chunks: Box::pin(chunks) })
    }

    /// Refuses a seal that is no checkpoint of this log, which starts after record `start`.
    pub(crate) async fn check_own(&self, seal: &Seal, start: u64) -> Result<(), Error> {
        let is_signed = self.public_keys().await?.iter().any(|key| key.signed(seal));
        let (Loaded { records, .. }, _) = self.load_records(&[seal.seq], 1).await?;
        let is_on_the_chain =
            seal.seq <= start || records.first().is_some_and(|record| record.hash == seal.head);
        if seal.kind == SealKind::Checkpoint && is_signed && is_on_the_chain {
            Ok(())
        } else {
            Err(Error::invalid("", "this is not a checkpoint of this host's log"))
        }
    }
}

struct Reader {
    store: SqlStore,
    /// The next part of the anchor's state, until there is no more.
    state_part: Option<u64>,
    /// The last record that has been read.
    head: Head,
    until: u64,
    window: ValueWindow,
}

enum Piece {
    Line(String),
    /// The line of the value with this digest.
    Value(String),
}

impl Reader {
    async fn next_chunk(&mut self) -> Result<Option<String>, Error> {
        if let Some(part) = self.state_part.take() {
            let query =
                sql!("SELECT lines FROM anchor_states WHERE seq = $1 AND part = $2", self.head.seq, part);
            if let Some(mut row) = self.store.first(query.long()).await? {
                self.state_part = Some(part + 1);
                return row.opaque().map(Some);
            }
        }
        if self.head.seq >= self.until {
            return Ok(None);
        }
        let after = self.head.seq;
        let missing = || {
            Error::store(format!(
                "records after number {after} are missing; if the log was just pruned, export again"
            ))
        };
        let pieces = self.next_pieces().await?.ok_or_else(missing)?;
        let wanted = pieces
            .iter()
            .filter_map(|piece| if let Piece::Value(digest) = piece { Some(digest.clone()) } else { None });
        let texts = self.store.load_values(&wanted.collect::<Vec<_>>()).await?;
        let mut chunk = String::new();
        for piece in pieces {
            match piece {
                Piece::Line(line) => chunk += &line,
                Piece::Value(digest) => {
                    chunk += &value_line(&digest, texts.get(&digest).ok_or_else(missing)?)
                }
            }
            chunk.push('\n');
        }
        Ok(Some(chunk))
    }

    /// Some records, each after the values that the reader lacks. None if a record or a value is gone.
    async fn next_pieces(&mut self) -> Result<Option<Vec<Piece>>, Error> {
        let numbers: Vec<u64> = (self.head.seq + 1..=self.until.min(self.head.seq + CHUNK_RECORDS)).collect();
        let (Loaded { records, values }, count) =
            self.store.load_records(&numbers, EXPORT_CHUNK_BYTES).await?;
        if records.len() != count {
            return Ok(None);
        }
        let (mut pieces, mut value_bytes) = (Vec::new(), 0);
        for record in records {
            let Some(digests) = digests(&record, &values) else { return Ok(None) };
            pieces.extend(self.window.make_room().map(|line| Piece::Line(line.to_owned())));
            for id in &record.value_ids {
                let value = values.get(id).ok_or_else(damaged)?;
                if self.window.is_needed(&value.digest, value.size) {
                    value_bytes += value.size as u64;
                    pieces.push(Piece::Value(value.digest.clone()));
                }
            }
            let head = Head { seq: record.seq, hash: record.hash.clone() };
            pieces.push(Piece::Line(record.into_line(Some(&self.head), &digests)?));
            self.head = head;
            if value_bytes >= EXPORT_CHUNK_BYTES {
                break;
            }
        }
        Ok(Some(pieces))
    }
}
