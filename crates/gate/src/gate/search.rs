//! Finding records, and showing one whole.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use regrant_core::{
    changes_to_json, describe_changes,
    evidence::{Fault, KINDS, expand, members},
    limits::RECORD_LEVELS,
};
use regrant_json::{Document, Value};

use super::{Gate, archive::take_turn, list::page_size};
use crate::{
    Error, Json, StoreError,
    engine::document,
    evidence::{
        RecordFilter, RecordPage, RecordSummary, RecordedDelta, record_id, record_number, typed_time,
    },
    store::{Matches, Search},
    support::offload,
};

impl Gate {
    /// A page of the records that match, newest first.
    pub async fn records(&self, filter: &RecordFilter) -> Result<RecordPage, Error> {
        let time = |field, text: &Option<String>| {
            text.as_deref()
                .map(|text| typed_time(text, self.0.now()))
                .transpose()
                .map_err(|error| error.within(field))
        };
        if filter.kind.as_deref().is_some_and(|kind| !KINDS.contains(&kind)) {
            return Err(Error::invalid("kind", format_args!("expected one of {}", KINDS.join(", "))));
        }
        let search = Search {
            keys: filter.search_keys(),
            since: time("since", &filter.since)?.unwrap_or(Timestamp::MIN),
            until: time("until", &filter.until)?.unwrap_or(Timestamp::MAX),
            below: filter.after.as_deref().map_or(Ok(u64::MAX), |after| record_number("after", after))?,
            limit: page_size(filter.limit)? as usize,
        };
        let _turn = take_turn(&self.0.searches).await?;
        let Matches { records, next } = self.0.store.search(&search).await?;
        let records = self.with_values(records, |name| RecordSummary::NEEDS.contains(&name)).await?;
        let size = records.iter().map(String::len).sum();
        let summaries: Result<Vec<_>, _> =
            offload::sized(size, || records.iter().map(|record| RecordSummary::of(record)).collect());
        Ok(RecordPage {
            records: summaries?.into_iter().filter(|record| filter.matches(record)).collect(),
            next: next.map(record_id),
        })
    }

    /// A record with its values in their places, and its `record_id`. That of a REFUSED_STALE or a renewal also has
    /// `changes`, which describes its delta.
    pub async fn record(&self, id: &str) -> Result<Json, Error> {
        let seq = record_number("record_id", id)?;
        let search = Search {
            keys: Vec::new(),
            since: Timestamp::MIN,
            until: Timestamp::MAX,
            below: seq.saturating_add(1),
            limit: 1,
        };
        let _turn = take_turn(&self.0.searches).await?;
        let found = self.0.store.search(&search).await?.records;
        let record = self.with_values(found, |_| true).await?.pop().ok_or(Error::NoSuchRecord)?;
        let changes = offload::sized(record.len(), || {
            let parsed = parse(&record)?;
            if parsed.root().get("seq").and_then(Value::as_u64) != Some(seq) {
                return Err(Error::NoSuchRecord);
            }
            Ok(changes(parsed.root()).map(|changes| format!(r#""changes":{changes},"#)).unwrap_or_default())
        })?;
        document(format!(r#"{{"record_id":"{}",{changes}{}"#, record_id(seq), members(&record)))
    }

    /// Puts in their places the values of the members that `is_wanted` names, and leaves the others out.
    async fn with_values(
        &self,
        records: Vec<String>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, Error> {
        let mut values = HashMap::new();
        // A shared value names further ones, so it can take three rounds.
        for _ in 0..3 {
            let mut missing = BTreeSet::new();
            let mut find = |name: &str, digest: &str| {
                let text = values.get(digest).map(String::as_str).filter(|_| is_wanted(name));
                if text.is_none() && is_wanted(name) {
                    missing.insert(digest.to_owned());
                }
                Ok::<_, Fault>(text)
            };
            let expanded = records.iter().map(|record| {
                let parsed = parse(record)?;
                if parsed.root().get("v").and_then(Value::as_u64) == Some(1) {
                    return Ok(record.clone());
                }
                expand(parsed.root(), &mut find).map_err(|_| StoreError::Damaged.into())
            });
            let expanded = offload::sized(records.iter().map(String::len).sum(), || {
                expanded.collect::<Result<Vec<_>, Error>>()
            })?;
            if missing.is_empty() {
                return Ok(expanded);
            }
            let found = self.0.store.values(&Vec::from_iter(missing)).await?;
            values.extend(found);
        }
        Err(Error::store("a record's values are missing; if the log was just pruned, ask again"))
    }
}

fn parse(record: &str) -> Result<Document<'_>, Error> {
    Ok(Document::parse_envelope(record, RECORD_LEVELS).map_err(|_| StoreError::Damaged)?)
}

/// None unless the record is of a REFUSED_STALE, or of a renewal that accepted a change.
fn changes(record: Value<'_>) -> Option<String> {
    let delta = RecordedDelta::of(record)?;
    describe_changes(delta.before, delta.after, &delta.changed).ok().map(|changes| changes_to_json(&changes))
}
