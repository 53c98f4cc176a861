//! A case: every fact of one decision, in one JSON object.

use regrant_json::{Document, Value};

use crate::{
    Binding, Call, Cleared, Continuation, Decision, Error, Grant, Instant, Limits, Outage, Reading, Record,
    Rules, Snapshot, Status, Ttl,
    fields::{
        Field, boolean, count, document, fields, instant, list, locate, number, object, one_of, string,
    },
    limits::MAX_CASE,
    screen,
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
    // The deepest document in a case is a matched value: case, grant, compare, match, its path, any_of.
    let document = Document::parse_envelope(text, 6)?;
    then(Case::read(document.root(), clock)?)
}

/// A case that has been parsed.
#[derive(Debug)]
pub struct Case<'a> {
    root: Value<'a>,
    now: Instant,
    grant: Option<(Grant<'a>, Snapshot<'a>)>,
    call: Option<Call<'a>>,
    reading: Option<Reading<'a>>,
}

impl<'a> Case<'a> {
    /// The BLOCK that needs no source, if there is one.
    pub fn screen(&self) -> Option<Record> {
        self.clearance().err()
    }

    /// The baseline: what a gate that never reads the source answers.
    pub fn expiry_only(&self) -> Decision {
        match self.clearance() {
            Ok(cleared) if cleared.in_date() => Decision::Allow,
            _ => Decision::Block,
        }
    }

    /// Decides on the case's own reading.
    pub fn decide(mut self) -> Result<Record, Error> {
        let Some(reading) = self.reading.take() else {
            let message = "is required: give what the source says now, null if the subject is gone, or \"source_reachable\": false";
            let missing = || Error::new("source_current", message).near(self.root);
            return self.screen().filter(|_| self.grant.is_none()).ok_or_else(missing);
        };
        self.decide_on(reading)
    }

    /// Decides on a reading taken apart from the case.
    pub fn decide_on<'r>(&'r self, reading: Reading<'r>) -> Result<Record, Error> {
        match (self.clearance(), &self.grant) {
            (Ok(cleared), Some((_, snapshot))) => cleared
                .decide(snapshot, reading, false)
                .map_err(|error| locate(self.root)(error.within("grant"))),
            (Ok(_), None) => Err(Error::new("grant", "is required")),
            (Err(block), _) => Ok(block),
        }
    }

    #[expect(clippy::result_large_err, reason = "both sides hold a record")]
    fn clearance(&self) -> Result<Cleared, Record> {
        screen(self.now, self.grant.as_ref().map(|(grant, _)| grant), self.call.as_ref())
    }

    fn read(root: Value<'a>, clock: Instant) -> Result<Self, Error> {
        let names = [
            "now",
            "grant",
            "call",
            "source_current",
            "source_reachable",
            "source_outage",
            "source_recorded",
            "source_version",
            "version_floor",
            "source_redefined",
            "latest_time",
        ];
        let [now, grant, call, current, reachable, outage, recorded, version, floor, redefined, latest] =
            fields(root, names, NOTES)?;
        if let Some(flaw) = root.flaw(current.value) {
            return Err(flaw.into());
        }
        if grant.value.is_none() && current.value.is_none() && reachable.value.is_none() {
            return Err(grant.blame(Error::new("", "is required; write null for no grant")));
        }
        let mut grant = grant.optional(read_grant)?;
        let (floor, redefined) = (floor.optional(count)?, redefined.optional(boolean)?);
        let latest = latest.optional(instant)?;
        if let Some((grant, snapshot)) = &mut grant {
            grant.latest_time = latest;
            grant.source_redefined = redefined == Some(true);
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
        Ok(Self {
            root,
            now: now.optional(instant)?.unwrap_or(clock),
            grant,
            call: call.optional(read_call)?,
            reading,
        })
    }
}

fn read_grant(value: Value<'_>) -> Result<(Grant<'_>, Snapshot<'_>), Error> {
    let names = [
        "grant_id",
        "recipient",
        "scope",
        "issued_at",
        "ttl_hours",
        "source_snapshot",
        "bind",
        "compare",
        "status",
        "uses",
        "used",
        "dropped_keys",
        "source_version",
        "limits",
        "renew_until",
    ];
    let [
        id,
        recipient,
        scope,
        issued_at,
        ttl,
        snapshot,
        bind,
        compare,
        status,
        uses,
        used,
        dropped_keys,
        version,
        limits,
        renew_until,
    ] = fields(value, names, &[])?;
    let read_ttl = |value| Ttl::from_hours(number(value)?);
    let dates = match issued_at.optional(instant)? {
        Some(issued_at) => Some((issued_at, ttl.required(read_ttl)?)),
        None => ttl.optional(read_ttl).map(|_| None)?,
    };
    let used = used.optional(count)?.unwrap_or(0);
    let grant = Grant {
        dates,
        bind: read_binding(bind)?,
        limits: limits.optional(Limits::read)?.unwrap_or_default(),
        renew_until: renew_until.optional(instant)?,
        status: status.optional(one_of(Status::CODES))?.unwrap_or(Status::Active),
        uses_left: uses.optional(count)?.map(|uses| uses.saturating_sub(used)),
        ..Grant::new(id.required(string)?, recipient.required(string)?, scope.required(string)?)
            .map_err(locate(value))?
    };
    let digest = |value| u32::try_from(count(value)?).map_err(|_| Error::new("", "expected a 32-bit number"));
    let snapshot = Snapshot {
        value: snapshot.required(document)?,
        rules: compare.optional(read_compare)?.unwrap_or_default(),
        dropped_keys: dropped_keys.optional(list(digest))?.unwrap_or_default(),
        part_keys: Vec::new(),
        version_floor: version.optional(count)?,
    };
    Ok((grant, snapshot))
}

pub(crate) fn read_binding(bind: Field<'_>) -> Result<Binding<'_>, Error> {
    let read = |value| {
        object(value)?.members().try_for_each(|(_, bound)| document(bound).map(drop))?;
        Binding::new(value.members())
    };
    Ok(bind.optional(read)?.unwrap_or_default())
}

pub(crate) const RULES: [&str; 6] = ["watch", "ignore", "unordered", "optional", "version", "match"];

pub(crate) fn read_compare(value: Value<'_>) -> Result<Rules, Error> {
    read_rules(value, fields(value, RULES, &[])?)
}

pub(crate) fn read_rules(
    parent: Value<'_>,
    [watch, ignore, unordered, optional, version, matching]: [Field<'_>; 6],
) -> Result<Rules, Error> {
    let [watch, ignore, unordered, optional] =
        [watch, ignore, unordered, optional].map(|field| field.optional(list(string)));
    let (ignore, unordered, optional) =
        (ignore?.unwrap_or_default(), unordered?.unwrap_or_default(), optional?.unwrap_or_default());
    let rules =
        Rules::new(watch?.as_deref(), &ignore, &unordered, &optional, version.optional(string)?.as_deref());
    let table = matching.optional(Ok)?;
    rules.and_then(|rules| table.into_iter().try_fold(rules, Rules::matching)).map_err(locate(parent))
}

fn read_call(value: Value<'_>) -> Result<Call<'_>, Error> {
    let [recipient, scope, arguments, continuation] =
        fields(value, ["recipient", "scope", "arguments", "continuation"], &[])?;
    Ok(Call {
        arguments: arguments.value.map(document).transpose().map_err(|error| arguments.blame(error))?,
        continuation: continuation.optional(one_of(Continuation::CODES))?,
        ..Call::new(recipient.required(string)?, scope.required(string)?).map_err(locate(value))?
    })
}
