//! What the records so far say of each grant, and whether the next one agrees.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fmt::Write,
};

use regrant_json::{Kind, Value, push_string};

use super::{Checks, Contradiction, Fault};
use crate::{
    Error, Grant, Instant, Policy, Rules, Status, Ttl,
    fields::{count, fields, instant, list, number, one_of, string},
    limits::{KEEP_EXPIRED_DAYS, MAX_TTL_HOURS},
    request::subject_name,
};

const HOUR: i64 = 3_600_000_000;
const DAY: i64 = 24 * HOUR;

/// Which ALLOWs can still be continued is followed for a grant with at most this many uses.
const FOLLOWED_USES: u64 = 100;

/// The members of a grant that not even a renewal changes.
const LASTING: [&str; 4] = ["recipient", "scope", "uses", "renew_until"];

/// Those that an approval has beside its case.
const ON_ARGUMENTS: [&str; 2] = ["bind", "limits"];

/// A SHA-256, in half the space of its hex.
type Digest = [u128; 2];

fn digest(hex: &str) -> Option<Digest> {
    let (high, low) = hex.split_at_checked(32)?;
    Some([u128::from_str_radix(high, 16).ok()?, u128::from_str_radix(low, 16).ok()?])
}

/// The digest that an anchor has of the lines that follow it: `before`, which starts empty, with one more.
pub fn state_digest(before: &str, line: &str, checks: &impl Checks) -> String {
    checks.sha256(&[before, line])
}

struct Known {
    /// Of its terms as they are in any format. None until a record in this log has shown them.
    fingerprint: Option<Digest>,
    /// Its `shared` value. None until a record of format 2 has shown that.
    shared: Option<Digest>,
    status: Status,
    expires_at: i64,
    uses: Option<u64>,
    used: u64,
    /// The ALLOWs that have not been continued. None if that is not followed.
    open: Option<Vec<u64>>,
}

impl Known {
    /// An expired grant may still be renewed, unless it could never allow anything again.
    fn is_worth_keeping(&self, now: i64) -> bool {
        let may_revive = self.status == Status::Active && self.uses.is_none_or(|uses| self.used < uses);
        now < self.expires_at + if may_revive { KEEP_EXPIRED_DAYS as i64 * DAY } else { HOUR }
    }
}

/// A record with its values in their places, and as it stands in the log.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub seq: u64,
    pub whole: Value<'a>,
    pub written: Value<'a>,
}

/// A grant as one record shows it.
struct Shown {
    id: String,
    known: Known,
    issued_at: i64,
    is_approval: bool,
    /// The terms that a renewal keeps, as one text.
    lasting: String,
}

#[derive(Default)]
pub(super) struct History {
    grants: BTreeMap<String, Known>,
    /// The latest time that any record bears.
    latest: Option<Instant>,
    /// The time of the last record.
    last: Option<Instant>,
    /// A grant issued before this time may be in a part of the log whose state is not known.
    unknown_before: Option<Instant>,
    /// Dead grants are forgotten when there are this many.
    sweep_at: usize,
    /// How many grants were taken as a record showed them, since nothing earlier in this log did.
    pub unchecked: u64,
}

fn bad(error: Error) -> Fault {
    Fault::BadRecord(Error { position: None, ..error })
}

fn member<'a>(object: Value<'a>, name: &str) -> Result<Value<'a>, Fault> {
    object.get(name).ok_or_else(|| bad(Error::new(name, "is required")))
}

fn read<'a, T>(
    object: Value<'a>,
    name: &str,
    read: impl FnOnce(Value<'a>) -> Result<T, Error>,
) -> Result<T, Fault> {
    read(member(object, name)?).map_err(|error| bad(error.within(name)))
}

fn given<'a>(object: Value<'a>, name: &str) -> Option<Value<'a>> {
    object.get(name).filter(|value| value.kind() != Kind::Null)
}

fn joined<'a>(terms: impl IntoIterator<Item = Option<Value<'a>>>) -> String {
    terms.into_iter().map(|term| format!("\n{}", term.map(Value::to_canonical).unwrap_or_default())).collect()
}

impl Shown {
    /// The grant at `path` in a record. An approval has the grant's `bind` beside its case.
    fn read(record: Record<'_>, path: &[&str], checks: &impl Checks) -> Result<Self, Fault> {
        let grant = path.iter().try_fold(record.whole, |value, name| member(value, name))?;
        let is_approval = read(record.whole, "kind", string)? == "approval";
        let issued_at = read(grant, "issued_at", instant)?.as_micros();
        let expires_at =
            issued_at + read(grant, "ttl_hours", |hours| Ttl::from_hours(number(hours)?))?.as_micros();

        let on_arguments = ON_ARGUMENTS.map(|name| {
            given(if is_approval { record.whole } else { grant }, name).filter(|term| !term.is_empty())
        });
        let about = ["source", "subject"].map(|name| given(record.whole, name));
        let lasting =
            joined(LASTING.map(|name| given(grant, name)).into_iter().chain(about).chain(on_arguments));
        let renewed = joined(["compare", "source_version"].map(|name| given(grant, name)));
        let terms = format!("{issued_at} {expires_at}{lasting}{renewed}");
        let fingerprint = checks.sha256(&[&terms, "\n", member(grant, "source_snapshot")?.raw()]);
        let shared = path.iter().chain(&["shared"]).try_fold(record.written, |value, name| value.get(name));
        let optional = |name| given(grant, name).map(count).transpose().map_err(bad);
        let known = Known {
            fingerprint: digest(&fingerprint),
            shared: shared.filter(|_| !is_approval).and_then(|shared| digest(&shared.as_str()?)),
            status: given(grant, "status").map_or(Ok(Status::Active), one_of(Status::CODES)).map_err(bad)?,
            expires_at,
            uses: optional("uses")?,
            used: optional("used")?.unwrap_or(0),
            open: None,
        };
        Ok(Self { id: read(grant, "grant_id", string)?.into_owned(), known, issued_at, is_approval, lasting })
    }
}

impl History {
    /// The log starts at an anchor that gives no state. A host's clock may be some hours out.
    pub fn start_unknown(&mut self, anchored_at: &str) -> Result<(), Fault> {
        let time = Instant::parse(anchored_at).and_then(|time| Instant::from_micros(time.as_micros() + DAY));
        self.unknown_before = Some(time.map_err(bad)?);
        Ok(())
    }

    pub fn take(&mut self, kind: &str, record: Record<'_>, checks: &impl Checks) -> Result<(), Fault> {
        let at = read(record.whole, "at", instant)?;
        let contradiction = match kind {
            "issue" => self.issue(record, checks)?,
            "decision" | "approval" => self.verdict(record, kind == "approval", checks)?,
            "renewal" => self.renew(record, checks)?,
            "revocation" => {
                self.revoke(&read(record.whole, "grant_id", string)?, at);
                None
            }
            "restore" => {
                self.grants.values_mut().for_each(|known| known.status = Status::Revoked);
                self.unknown_before = None;
                None
            }
            _ => None,
        };
        self.latest = self.latest.max(Some(at));
        self.last = Some(at);
        if self.grants.len() > self.sweep_at {
            self.forget_dead(at);
            self.sweep_at = 1024 + 2 * self.grants.len();
        }
        contradiction.map_or(Ok(()), |contradiction| Err(Fault::Contradicts(record.seq, contradiction)))
    }

    fn forget_dead(&mut self, now: Instant) {
        self.grants.retain(|_, known| known.is_worth_keeping(now.as_micros()));
    }

    fn issue(&mut self, record: Record<'_>, checks: &impl Checks) -> Result<Option<Contradiction>, Fault> {
        let Shown { id, known, .. } = Shown::read(record, &["grant"], checks)?;
        if self.grants.contains_key(&id) {
            return Ok(Some(Contradiction::IssuedTwice));
        }
        let open = known.uses.filter(|uses| *uses <= FOLLOWED_USES).map(|_| Vec::new());
        self.grants.insert(id, Known { used: 0, open, ..known });
        justification(record.whole)
    }

    fn renew(&mut self, record: Record<'_>, checks: &impl Checks) -> Result<Option<Contradiction>, Fault> {
        let (before, after) =
            (Shown::read(record, &["previous"], checks)?, Shown::read(record, &["grant"], checks)?);
        let is_kept = before.id == after.id && before.lasting == after.lasting;
        let old_expiry = before.known.expires_at;
        let known = match self.known_or_taken(before, true) {
            Ok(Some(known)) => known,
            other => return Ok(other.err()),
        };
        if !is_kept {
            return Ok(Some(Contradiction::OtherTerms));
        }
        let is_by_holder = read(record.whole, "by", string)? != "issuer";
        let renew_until =
            given(member(record.whole, "grant")?, "renew_until").map(instant).transpose().map_err(bad)?;
        let is_in_time = renew_until
            .map(Instant::as_micros)
            .is_some_and(|until| after.issued_at < until && after.known.expires_at <= until.max(old_expiry));
        let has_rule = ["require", "match", "ceiling"]
            .iter()
            .any(|name| given(record.whole, name).is_some_and(|rule| !rule.is_empty()));
        let is_live = known.status == Status::Active && known.uses.is_none_or(|uses| known.used < uses);
        if !is_live || (is_by_holder && !(is_in_time && has_rule)) {
            return Ok(Some(Contradiction::NotRenewable));
        }
        known.fingerprint = after.known.fingerprint;
        known.shared = after.known.shared;
        known.expires_at = after.known.expires_at;
        justification(record.whole)
    }

    /// What is known of a grant that a record shows. One that is not known is an error only if the record
    /// `gives_access`, and is taken as it is shown if an honest log could lack it.
    fn known_or_taken(
        &mut self,
        shown: Shown,
        gives_access: bool,
    ) -> Result<Option<&mut Known>, Contradiction> {
        let may_be_unknown = self.may_be_unknown(&shown);
        match self.grants.entry(shown.id) {
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                if known.agrees_with(&shown.known, shown.is_approval) {
                    Ok(Some(known))
                } else {
                    Err(Contradiction::OtherTerms)
                }
            }
            Entry::Vacant(_) if !gives_access => Ok(None),
            Entry::Vacant(_) if !may_be_unknown => Err(Contradiction::NeverIssued),
            Entry::Vacant(entry) => {
                self.unchecked += 1;
                Ok(Some(entry.insert(shown.known)))
            }
        }
    }

    fn revoke(&mut self, id: &str, at: Instant) {
        // One that this log has not shown yet must stay revoked for as long as any grant can last.
        let unseen = || Known {
            fingerprint: None,
            shared: None,
            status: Status::Revoked,
            expires_at: at.as_micros() + i64::from(MAX_TTL_HOURS) * HOUR,
            uses: None,
            used: 0,
            open: None,
        };
        if self.unknown_before.is_some() || self.grants.contains_key(id) {
            self.grants.entry(id.to_owned()).or_insert_with(unseen).status = Status::Revoked;
        }
    }

    /// Whether an honest log could show a grant that is not known: one from before it starts, or one that
    /// has been forgotten.
    fn may_be_unknown(&self, shown: &Shown) -> bool {
        self.unknown_before.is_some_and(|time| shown.issued_at <= time.as_micros())
            || self.latest.is_some_and(|latest| shown.known.expires_at + HOUR <= latest.as_micros())
    }

    fn verdict(
        &mut self,
        record: Record<'_>,
        is_approval: bool,
        checks: &impl Checks,
    ) -> Result<Option<Contradiction>, Fault> {
        let case = member(record.whole, "case")?;
        // With no call, a case is decided for its grant's own recipient and scope.
        if !is_approval && given(case, "call").is_none() {
            return Err(bad(Error::new("case.call", "is required")));
        }
        if given(case, "grant").is_none() {
            return Ok(None);
        }
        let verdict = member(record.whole, "verdict")?;
        let decision = read(verdict, "decision", string)?;
        // A refusal that was only observed let its call go ahead, as an ALLOW does.
        let is_observed = verdict.get("enforced").and_then(Value::as_bool) == Some(false);
        if is_observed && (is_approval || !decision.starts_with("REFUSED_")) {
            return Ok(Some(Contradiction::NotEnforced));
        }
        let is_allow = is_observed || decision == "ALLOW";
        let shown = Shown::read(record, &["case", "grant"], checks)?;
        if is_allow && given(record.whole, "read").is_none() {
            return Ok(Some(Contradiction::NoRead));
        }
        let known = match self.known_or_taken(shown, is_allow) {
            Ok(Some(known)) => known,
            other => return Ok(other.err()),
        };
        let continuation = case.get("call").and_then(|call| given(call, "continuation"));
        Ok(match known.status {
            _ if !is_allow => None,
            Status::Revoked => Some(Contradiction::AfterRevocation),
            _ if is_approval => {
                known.status = Status::Active;
                None
            }
            Status::Pending => Some(Contradiction::BeforeApproval),
            Status::Active if continuation.is_some() => known.continue_call(record),
            Status::Active => known.spend(record.seq),
        })
    }

    /// The lines that follow an anchor at the end of this log.
    pub fn state_lines(mut self) -> impl Iterator<Item = String> {
        let time = |time: Option<Instant>| time.map_or("null".to_owned(), |time| format!("\"{time}\""));
        let first = format!(
            r#"{{"v":2,"kind":"state","latest":{},"unknown_before":{}}}"#,
            time(self.latest),
            time(self.unknown_before)
        );
        // Not by the latest time, which a wrong clock may have put years ahead.
        if let Some(now) = self.last {
            self.forget_dead(now);
        }
        [first].into_iter().chain(self.grants.into_iter().map(|(id, known)| known.to_line(&id)))
    }

    /// Takes one of those lines.
    pub fn take_state(&mut self, kind: &str, line: Value<'_>) -> Result<(), Error> {
        if kind == "state" {
            let [latest, unknown_before] = fields(line, ["latest", "unknown_before"], &["v", "kind"])?;
            self.latest = latest.optional(instant)?;
            self.unknown_before = unknown_before.optional(instant)?;
            return Ok(());
        }
        let names = ["grant_id", "shared", "status", "expires_at", "uses", "used", "open"];
        let [id, shared, status, expires_at, uses, used, open] = fields(line, names, &["v", "kind"])?;
        let known = Known {
            fingerprint: None,
            shared: shared.optional(string)?.and_then(|hex| digest(&hex)),
            status: status.required(one_of(Status::CODES))?,
            expires_at: expires_at.required(instant)?.as_micros(),
            uses: uses.optional(count)?,
            used: used.optional(count)?.unwrap_or(0),
            open: open.optional(list(count))?,
        };
        self.grants.insert(id.required(string)?.into_owned(), known);
        Ok(())
    }
}

impl Known {
    /// Whether a record shows the terms that are known. It learns those that are not.
    fn agrees_with(&mut self, shown: &Self, is_approval: bool) -> bool {
        let agrees = match (self.fingerprint, self.shared.zip(shown.shared)) {
            (Some(_), _) => self.fingerprint == shown.fingerprint,
            (None, Some((known, shown))) => known == shown,
            (None, None) if self.shared.is_some() && !is_approval => false,
            (None, None) => {
                self.status == Status::Revoked
                    || (self.expires_at, self.uses) == (shown.expires_at, shown.uses)
            }
        };
        // An approval shows no `shared`, so it must not settle the terms of a grant that has one.
        if self.shared.is_none() || shown.shared.is_some() {
            self.fingerprint = shown.fingerprint;
            self.shared = shown.shared;
            self.expires_at = shown.expires_at;
        }
        agrees
    }

    fn spend(&mut self, seq: u64) -> Option<Contradiction> {
        let uses = self.uses?;
        self.used += 1;
        if let Some(open) = &mut self.open {
            open.push(seq);
        }
        (self.used > uses).then_some(Contradiction::BeyondUses)
    }

    fn continue_call(&mut self, record: Record<'_>) -> Option<Contradiction> {
        let continued =
            given(record.whole, "continues").and_then(|id| id.as_str()?.strip_prefix("r-")?.parse().ok());
        let Some(continued) = continued.filter(|continued: &u64| *continued < record.seq) else {
            return Some(Contradiction::NothingToContinue);
        };
        match self.open.as_mut()?.iter_mut().find(|open| **open == continued) {
            Some(open) => *open = record.seq,
            None => return Some(Contradiction::NothingToContinue),
        }
        None
    }

    fn to_line(&self, id: &str) -> String {
        let mut line = String::from(r#"{"v":2,"kind":"grant","grant_id":"#);
        push_string(&mut line, id);
        if let Ok(expires_at) = Instant::from_micros(self.expires_at) {
            let _ = write!(line, r#","status":"{}","expires_at":"{expires_at}""#, self.status);
        }
        if let Some([high, low]) = self.shared {
            let _ = write!(line, r#","shared":"{high:032x}{low:032x}""#);
        }
        if let Some(uses) = self.uses {
            let _ = write!(line, r#","uses":{uses},"used":{}"#, self.used);
        }
        if let Some(open) = &self.open {
            let _ = write!(line, r#","open":{open:?}"#);
        }
        line + "}"
    }
}

/// Whether the snapshot in a record meets the source's rules that the record gives.
fn justification(record: Value<'_>) -> Result<Option<Contradiction>, Fault> {
    if given(record, "read").is_none() {
        return Ok(Some(Contradiction::NoRead));
    }
    let grant = member(record, "grant")?;
    let require = given(record, "require").into_iter().flat_map(Value::members);
    let ceiling = given(record, "ceiling").and_then(Value::as_str);
    let rules =
        given(record, "match").into_iter().try_fold(Rules::default(), Rules::matching).map_err(bad)?;
    let policy = Policy::new(rules, require, ceiling.as_deref()).map_err(bad)?;
    let terms = Grant::new("".into(), read(grant, "recipient", string)?, read(grant, "scope", string)?)
        .map_err(bad)?;
    let snapshot = member(grant, "source_snapshot")?;
    if snapshot.kind() == Kind::Null {
        return Ok(Some(Contradiction::Unjustified("subject".to_owned())));
    }
    Ok(policy
        .justifies(&terms, given(record, "subject").and_then(subject_name).as_deref(), snapshot)
        .err()
        .map(|error| Contradiction::Unjustified(error.field)))
}
