//! A case: every fact of one decision, in one JSON object.

use regrant_json::{Document, Value};

use crate::{
    Call, Cleared, Decision, Error, Grant, Instant, Link, Outage, Reading, Record, Snapshot, deciding_link,
    fields::{Field, boolean, count, document, fields, instant, list, locate, one_of},
    limits::{MAX_CASE, MAX_CHAIN, RECORD_LEVELS},
    screen,
    terms::{read_call, read_grant},
};

/// What a packet's row may say about a case. None of it bears on the verdict.
const NOTES: &[&str] = &["id", "name", "title", "description", "expected", "note", "notes", "comment"];

/// Decides a case. `clock` stands in for a `now` that the case leaves out.
pub fn evaluate(case: &str, clock: Instant) -> Result<Record, Error> {
    with_case(case, clock, |case| case.decide())
}

/// Parses a case and runs `then` on it.
pub fn with_case<T>(
    text: &str,
    clock: Instant,
    then: impl FnOnce(Case<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    if text.len() > MAX_CASE {
        return Err(Error::new("", "the case is over the limit of 18 MiB"));
    }
    let document = Document::parse_envelope(text, RECORD_LEVELS)?;
    then(Case::read(document.root(), clock)?)
}

/// A case that has been parsed.
#[derive(Debug)]
pub struct Case<'a> {
    now: Instant,
    call: Option<Call<'a>>,
    own: Facts<'a>,
    /// The grants that its own rests on, the nearest first.
    rests_on: Vec<Facts<'a>>,
}

/// One grant of a case, and what its source says.
#[derive(Debug)]
struct Facts<'a> {
    root: Value<'a>,
    grant: Option<Grant<'a>>,
    /// None for a grant that was delegated.
    snapshot: Option<Snapshot<'a>>,
    reading: Option<Reading<'a>>,
    is_observed: bool,
}

impl<'a> Case<'a> {
    /// The BLOCK that needs no source, if there is one.
    pub fn screen(&self) -> Option<Record> {
        if self.rests_on.is_empty() {
            return self.clearance(&self.own).err();
        }
        self.combine(self.chain().map(|facts| self.clearance(facts).err()).collect())
    }

    /// The baseline: what a gate that never reads the source answers.
    pub fn expiry_only(&self) -> Decision {
        let is_in_date = |facts| self.clearance(facts).is_ok_and(|cleared| cleared.in_date());
        if self.chain().all(is_in_date) { Decision::Allow } else { Decision::Block }
    }

    /// Decides on the case's own readings.
    pub fn decide(self) -> Result<Record, Error> {
        let unfinished =
            || Error::new("rests_on", "must lead to a grant that has a source").near(self.own.root);
        if self.rests_on.is_empty() {
            return self.verdict(&self.own)?.ok_or_else(unfinished);
        }
        if let Some(block) = self.screen() {
            return Ok(block);
        }
        self.combine(self.chain().map(|facts| self.verdict(facts)).collect::<Result<_, _>>()?)
            .ok_or_else(unfinished)
    }

    /// Decides for the case's own grant alone, on a reading taken apart from the case.
    pub fn decide_on<'r>(&'r self, reading: Reading<'r>) -> Result<Record, Error> {
        if !self.rests_on.is_empty() {
            return Err(Error::new("rests_on", "cannot be decided on one reading"));
        }
        self.compare(&self.own, reading)
    }

    fn chain(&self) -> impl Iterator<Item = &Facts<'a>> {
        [&self.own].into_iter().chain(&self.rests_on)
    }

    /// None for a delegated grant that has nothing against it.
    fn verdict(&self, facts: &Facts<'a>) -> Result<Option<Record>, Error> {
        match (&facts.grant, &facts.snapshot, facts.reading.clone()) {
            (Some(_), None, _) | (None, _, None) => {
                Ok(self.clearance(facts).map_or_else(Some, Cleared::undated))
            }
            (.., Some(reading)) => self.compare(facts, reading).map(Some),
            (.., None) => {
                let message = "is required: give what the source says now, null if the subject is gone, or \"source_reachable\": false";
                Err(Error::new("source_current", message).near(facts.root))
            }
        }
    }

    fn compare<'r>(&'r self, facts: &'r Facts<'a>, reading: Reading<'r>) -> Result<Record, Error> {
        match (self.clearance(facts), &facts.snapshot) {
            (Ok(cleared), Some(snapshot)) => cleared
                .decide(snapshot, reading, false)
                .map_err(|error| locate(facts.root)(error.within("grant"))),
            (Ok(_), None) => Err(Error::new("grant.source_snapshot", "is required")),
            (Err(block), _) => Ok(block),
        }
    }

    /// The chain's verdict, from each grant's.
    fn combine(&self, records: Vec<Option<Record>>) -> Option<Record> {
        let verdicts: Vec<_> = records
            .iter()
            .zip(self.chain())
            .map(|(record, facts)| Some((record.as_ref()?.reason(), !facts.is_observed)))
            .collect();
        let place = deciding_link(&verdicts)?;
        let mut record = records.into_iter().nth(place)??;
        // No grant outlives one that it was delegated from.
        let lineage = self.chain().take_while(|facts| {
            facts.grant.as_ref().is_some_and(|grant| matches!(grant.link, None | Some(Link::Parent)))
        });
        let remaining = lineage.filter_map(|facts| facts.grant.as_ref()?.remaining(self.now)).min();
        record.ttl_remaining_hours = remaining.map(crate::time::hours);
        let own_id = self.own.grant.as_ref().map(|grant| grant.id.as_ref().to_owned());
        record.via = std::mem::replace(&mut record.grant_id, own_id)
            .filter(|_| place > 0 && record.decision() != Decision::Allow);
        Some(record)
    }

    #[expect(clippy::result_large_err, reason = "both sides hold a record")]
    fn clearance(&self, facts: &Facts<'a>) -> Result<Cleared, Record> {
        screen(self.now, facts.grant.as_ref(), self.call.as_ref())
    }

    fn read(root: Value<'a>, clock: Instant) -> Result<Self, Error> {
        let (own, [now, call, rests_on]) = Facts::read(root, NOTES)?;
        let read_link = |link| match Facts::read(link, &["source", "subject", "boundary"])? {
            (facts, others)
                if facts.grant.as_ref().is_some_and(|grant| grant.link.is_some())
                    && others.iter().all(|field| field.value.is_none()) =>
            {
                Ok(facts)
            }
            _ => Err(Error::new(
                "",
                "each needs a grant and a link, and has no now, call or rests_on of its own",
            )),
        };
        let case = Self {
            now: now.optional(instant)?.unwrap_or(clock),
            call: call.optional(read_call)?,
            rests_on: rests_on.optional(list(read_link))?.unwrap_or_default(),
            own,
        };
        if !case.rests_on.is_empty() {
            case.check_chain().map_err(|error| rests_on.blame(error))?;
        }
        Ok(case)
    }

    /// A delegated grant must be followed by its parent, and no other by one.
    fn check_chain(&self) -> Result<(), Error> {
        if self.rests_on.len() >= MAX_CHAIN {
            return Err(Error::new(
                "",
                format_args!("makes a chain that is over the limit of {MAX_CHAIN} grants"),
            ));
        }
        let parents = self.chain().map(|facts| facts.grant.as_ref().and_then(|grant| grant.parent.as_ref()));
        let next = self.rests_on.iter().map(|facts| {
            facts.grant.as_ref().filter(|grant| grant.link == Some(Link::Parent)).map(|grant| &grant.id)
        });
        if parents.eq(next.chain([None])) {
            Ok(())
        } else {
            Err(Error::new("", "must have each delegated grant's parent next, with the link \"parent\""))
        }
    }
}

impl<'a> Facts<'a> {
    /// It also returns `now`, `call` and `rests_on`, which only a case's top level has.
    fn read(root: Value<'a>, unused: &[&str]) -> Result<(Self, [Field<'a>; 3]), Error> {
        let names = [
            "grant",
            "source_current",
            "source_reachable",
            "source_outage",
            "source_recorded",
            "source_version",
            "version_floor",
            "source_redefined",
            "latest_time",
            "link",
            "observed",
            "now",
            "call",
            "rests_on",
        ];
        let [
            grant,
            current,
            reachable,
            outage,
            recorded,
            version,
            floor,
            redefined,
            latest,
            link,
            observed,
            others @ ..,
        ] = fields(root, names, unused)?;
        if let Some(flaw) = root.flaw(current.value) {
            return Err(flaw.into());
        }
        if grant.value.is_none() && current.value.is_none() && reachable.value.is_none() {
            return Err(grant.blame(Error::new("", "is required; write null for no grant")));
        }
        let (mut grant, snapshot) = grant.optional(read_grant)?.unzip();
        let mut snapshot = snapshot.flatten();
        let (floor, redefined) = (floor.optional(count)?, redefined.optional(boolean)?);
        let (latest, link) = (latest.optional(instant)?, link.optional(one_of(Link::CODES))?);
        if let Some(grant) = &mut grant {
            grant.latest_time = latest;
            grant.source_redefined = redefined == Some(true);
            grant.link = link;
        }
        if let Some(snapshot) = &mut snapshot {
            snapshot.version_floor = snapshot.version_floor.max(floor);
        }
        let (recorded, version) = (recorded.optional(boolean)? == Some(true), version.optional(count)?);
        let reading =
            match (reachable.optional(boolean)?, outage.optional(one_of(Outage::CODES))?, current.value) {
                (Some(false), outage, _) => {
                    Some(Reading::Unreachable(outage.unwrap_or(Outage::NoAnswer), None))
                }
                (_, Some(_), _) => {
                    return Err(outage.blame(Error::new("", "needs \"source_reachable\": false")));
                }
                (_, _, None) => None,
                (_, _, Some(value)) => {
                    Some(match document(value).map_err(|error| current.blame(error))?.flaw(None) {
                        Some(flaw) => Reading::Unreachable(Outage::Malformed, Some(flaw.to_string())),
                        None if recorded => Reading::Recorded(value, version),
                        None => Reading::Document(value),
                    })
                }
            };
        Ok((
            Self { root, grant, snapshot, reading, is_observed: observed.optional(boolean)? == Some(true) },
            others,
        ))
    }
}
