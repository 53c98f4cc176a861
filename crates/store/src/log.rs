//! Reading the log: its seals, its changes of key and its records.

use std::collections::HashMap;

use regrant_gate::{
    Error,
    evidence::{KeyChange, Seal},
};

use crate::{
    SqlStore,
    database::{Statement, Value, damaged, sql},
    packed::StoredRecord,
    values::Described,
};

/// Records in the order of their numbers, and the values that they refer to.
pub struct Loaded {
    pub records: Vec<StoredRecord>,
    pub values: HashMap<u64, Described>,
}

/// The digest of each of a record's values. None if one has been pruned.
pub fn digests<'a>(record: &StoredRecord, values: &'a HashMap<u64, Described>) -> Option<Vec<&'a str>> {
    record.value_ids.iter().map(|id| values.get(id).map(|value| value.digest.as_str())).collect()
}

impl SqlStore {
    pub(crate) async fn seal(&self, statement: Statement) -> Result<Option<Seal>, Error> {
        self.first(statement)
            .await?
            .map(|mut row| serde_json::from_str(&row.text()?).map_err(|_| damaged()))
            .transpose()
    }

    /// Where the log starts, if it has been pruned.
    pub(crate) async fn anchor(&self) -> Result<Option<Seal>, Error> {
        self.seal(sql!("SELECT line FROM anchors ORDER BY seq DESC LIMIT 1")).await
    }

    pub(crate) async fn newest_checkpoint(&self) -> Result<Seal, Error> {
        self.seal(sql!("SELECT line FROM checkpoints ORDER BY position DESC LIMIT 1"))
            .await?
            .ok_or_else(damaged)
    }

    pub(crate) async fn key_changes(&self) -> Result<Vec<KeyChange>, Error> {
        let rows = self.database.query(sql!("SELECT body FROM key_changes ORDER BY seq")).await?;
        rows.into_iter().map(|mut row| serde_json::from_str(&row.text()?).map_err(|_| damaged())).collect()
    }

    /// As many of the first of these records as fit in about `max_bytes`, and at least one. It returns how many
    /// of the numbers that accounts for: one whose record has been pruned is passed over.
    pub(crate) async fn load_records(
        &self,
        numbers: &[u64],
        max_bytes: u64,
    ) -> Result<(Loaded, usize), Error> {
        let any_of = |numbers: &[u64]| Value::any_of(numbers.iter().copied());
        let mut sizes = HashMap::new();
        for mut row in self
            .database
            .query(sql!("SELECT seq, size FROM evidence WHERE seq = ANY($1)", any_of(numbers)).long())
            .await?
        {
            sizes.insert(row.number()?, row.number()?);
        }
        let (mut bytes, mut taken) = (0, Vec::new());
        for seq in numbers {
            if bytes < max_bytes {
                bytes += sizes.get(seq).unwrap_or(&0);
                taken.push(*seq);
            }
        }
        let query =
            sql!("SELECT seq, line, packed FROM evidence WHERE seq = ANY($1) ORDER BY seq", any_of(&taken));
        let records: Vec<_> = self
            .database
            .query(query.long())
            .await?
            .iter_mut()
            .map(StoredRecord::read)
            .collect::<Result<_, _>>()?;
        let values = self
            .describe_values(records.iter().flat_map(|record| record.value_ids.iter().copied()).collect())
            .await?;
        Ok((Loaded { records, values }, taken.len()))
    }
}
