//! What was refused, or would have been, for whom and why.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::{Noise, limits::RECORD_LEVELS};
use regrant_json::{Document, Pointer, Step};
use serde::{Deserialize, Serialize};

use super::{Gate, suggest::Findings};
use crate::{
    Decision, Error, Json,
    evidence::{RecordFilter, RecordPage, RecordSummary, RecordedDelta, typed_time},
    limits::{EXAMINED_RECORDS, REPORTED_RECORDS},
    support::offload,
};

/// Of one grant's refusals on the same paths, this many are looked at. Three readings that all differ show churn.
const EXAMINED_OF_EACH: usize = 3;

/// The refusals since some time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Report {
    /// Each source, by its name.
    pub sources: BTreeMap<String, SourceReport>,
    /// Only the newest 100,000 of some decision were counted.
    pub truncated: bool,
}

/// The refusals on one source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SourceReport {
    /// Whether it is only observed now.
    pub observed: bool,
    /// Calls that were refused.
    pub refused: u64,
    /// Calls that went ahead only because the source was observed.
    pub would_be_refused: u64,
    /// Those of both that the grant's holder could have tried to renew.
    pub renewable: u64,
    /// Both, by their reason.
    pub reasons: BTreeMap<String, u64>,
    /// Both, by who called.
    pub recipients: BTreeMap<String, u64>,
    /// Both, by each path that had changed. `*` stands for any index.
    pub paths: BTreeMap<String, u64>,
    /// Rules that would quieten what looks like noise, by their names. Each takes the place of the source's own.
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, Value>))]
    pub suggested: BTreeMap<String, Json>,
}

impl SourceReport {
    fn count(&mut self, record: &RecordSummary) {
        *if record.enforced { &mut self.refused } else { &mut self.would_be_refused } += 1;
        self.renewable += u64::from(record.renewable);
        *self.reasons.entry(record.reason.clone().unwrap_or_default()).or_default() += 1;
        *self.recipients.entry(record.recipient.clone().unwrap_or_default()).or_default() += 1;
        for path in record.changed.iter().map(|path| any_index(path)).collect::<BTreeSet<_>>() {
            *self.paths.entry(path).or_default() += 1;
        }
    }
}

fn any_index(path: &str) -> String {
    let Ok(Pointer(steps)) = Pointer::exact(path) else { return path.to_owned() };
    Pointer(
        steps
            .into_iter()
            .map(|step| if let Step::Name(_, Some(_)) = step { Step::Any } else { step })
            .collect(),
    )
    .to_string()
}

impl Gate {
    /// Counts the refusals in the log since a time, written as [`typed_time`] reads it, and suggests rules.
    pub async fn report(&self, since: Option<&str>) -> Result<Report, Error> {
        let since = since
            .map(|since| typed_time(since, self.0.now()))
            .transpose()
            .map_err(|error| error.within("since"))?;
        let mut report = Report::default();
        // Some refusals of each grant for each set of paths.
        let mut samples: BTreeMap<(Option<String>, Vec<String>), Vec<RecordSummary>> = BTreeMap::new();
        let mut sampled = 0;
        for decision in [Decision::RefusedStale, Decision::RefusedUnreachable, Decision::Block] {
            let mut filter = RecordFilter {
                decision: Some(decision),
                kind: Some("decision".to_owned()),
                since: since.map(|since| since.to_string()),
                limit: Some(regrant_core::limits::MAX_PAGE),
                ..RecordFilter::default()
            };
            let mut counted = 0;
            loop {
                let RecordPage { records, next } = self.records(&filter).await?;
                counted += records.len();
                for mut record in records {
                    // It counts against the grant that was refused.
                    record.source = record.via_source.take().or(record.source);
                    record.grant_id = record.via.take().or(record.grant_id);
                    let Some(source) = &record.source else { continue };
                    report.sources.entry(source.clone()).or_default().count(&record);
                    if sampled < EXAMINED_RECORDS && !record.changed.is_empty() {
                        let sample =
                            samples.entry((record.grant_id.clone(), record.changed.clone())).or_default();
                        sampled += usize::from(sample.len() < EXAMINED_OF_EACH);
                        sample.extend((sample.len() < EXAMINED_OF_EACH).then_some(record));
                    }
                }
                report.truncated |= next.is_some() && counted >= REPORTED_RECORDS;
                if next.is_none() || counted >= REPORTED_RECORDS {
                    break;
                }
                filter.after = next;
            }
        }
        let mut findings: BTreeMap<String, Findings> = BTreeMap::new();
        for sample in samples.into_values() {
            let source = sample.first().and_then(|record| record.source.clone()).unwrap_or_default();
            self.examine(&sample, findings.entry(source).or_default()).await?;
        }
        for (name, reader) in &self.0.sources().readers {
            let source = report.sources.entry(name.clone()).or_default();
            source.observed = reader.policy.observe;
            source.suggested = findings.remove(name).unwrap_or_default().suggest(reader)?;
        }
        Ok(report)
    }

    /// Adds what differs in some refusals of one grant, and what differs from each of them to the next.
    async fn examine(&self, sample: &[RecordSummary], findings: &mut Findings) -> Result<(), Error> {
        let mut moves: Vec<Noise> = Vec::new();
        let mut last: Option<String> = None;
        for record in sample {
            let whole = match self.record(&record.record_id).await {
                Err(Error::NoSuchRecord) => continue,
                whole => whole?,
            };
            offload::sized(whole.get().len(), || {
                let document = Document::parse_envelope(whole.get(), RECORD_LEVELS)?;
                let Some(RecordedDelta { before, after, .. }) = RecordedDelta::of(document.root()) else {
                    return Ok(());
                };
                findings.add(before, after)?;
                if let Some(last) = last.replace(after.to_owned()) {
                    let mut moved = Noise::default();
                    moved.compare(&last, after, &[])?;
                    moves.push(moved);
                }
                Ok::<_, regrant_json::SyntaxError>(())
            })
            .map_err(Error::internal)?;
        }
        if let [first, second] = moves.as_slice() {
            findings.churning.extend(first.ignore.intersection(&second.ignore).cloned());
        }
        Ok(())
    }
}
