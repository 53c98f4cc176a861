//! What the records so far say of each grant, and whether the next one agrees.

use std::collections::{BTreeMap, btree_map::Entry};

use regrant_json::Value;

use super::{
    Checks, Contradiction, Fault,
    known::{DAY, HOUR, Known},
    shown::{Part, Shown, bad, given, justification, member, read},
};
use crate::{
    Error, Instant, Link, Status,
    chain::is_same_party,
    check_delegation,
    fields::{fields, instant, one_of, string},
    limits::MAX_TTL_HOURS,
};

/// The digest that an anchor has of the lines that follow it: `before`, which starts empty, with one more.
pub fn state_digest(before: &str, line: &str, checks: &impl Checks) -> String {
    checks.sha256(&[before, line])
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

/// Why a record is not taken.
enum Objection {
    Malformed(Fault),
    Contradicts(Contradiction),
}

impl From<Fault> for Objection {
    fn from(fault: Fault) -> Self {
        Self::Malformed(fault)
    }
}

fn object_to(contradiction: Option<Contradiction>) -> Result<(), Objection> {
    contradiction.map_or(Ok(()), |contradiction| Err(Objection::Contradicts(contradiction)))
}

fn require(holds: bool, otherwise: Contradiction) -> Result<(), Objection> {
    object_to((!holds).then_some(otherwise))
}

/// What a record with a verdict is about.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Decision,
    Approval,
    Delegation,
}

impl History {
    /// The log starts at an anchor that gives no state. A host's clock may be some hours out.
    pub fn start_unknown(&mut self, anchored_at: &str) -> Result<(), Fault> {
        let time = Instant::parse(anchored_at).and_then(|time| Instant::from_micros(time.as_micros() + DAY));
        self.unknown_before = Some(time.map_err(bad)?);
        Ok(())
    }

    pub fn take(
        &mut self,
        kind: &str,
        seq: u64,
        record: Part<'_>,
        checks: &impl Checks,
    ) -> Result<(), Fault> {
        let at = read(record.whole, "at", instant)?;
        let taken = match kind {
            "issue" => self.issue(record, checks),
            "decision" => self.verdict(Purpose::Decision, seq, record, checks),
            "approval" => self.verdict(Purpose::Approval, seq, record, checks),
            "delegation" => self.verdict(Purpose::Delegation, seq, record, checks),
            "renewal" => self.renew(record, checks),
            "revocation" => {
                self.revoke(&read(record.whole, "grant_id", string)?, at);
                Ok(())
            }
            "restore" => {
                self.grants.values_mut().for_each(|known| known.status = Status::Revoked);
                self.unknown_before = None;
                Ok(())
            }
            _ => Ok(()),
        };
        self.latest = self.latest.max(Some(at));
        self.last = Some(at);
        if self.grants.len() > self.sweep_at {
            self.forget_dead(at);
            self.sweep_at = 1024 + 2 * self.grants.len();
        }
        taken.map_err(|objection| match objection {
            Objection::Malformed(fault) => fault,
            Objection::Contradicts(contradiction) => Fault::Contradicts(seq, contradiction),
        })
    }

    fn forget_dead(&mut self, now: Instant) {
        self.grants.retain(|_, known| known.is_worth_keeping(now.as_micros()));
    }

    fn add(&mut self, Shown { id, known, .. }: Shown) -> Result<(), Objection> {
        require(self.grants.insert(id, known.issued()).is_none(), Contradiction::IssuedTwice)
    }

    fn issue(&mut self, record: Part<'_>, checks: &impl Checks) -> Result<(), Objection> {
        self.add(Shown::read(record.get("grant")?, record.whole, false, checks)?)?;
        object_to(justification(record.whole)?)
    }

    fn renew(&mut self, record: Part<'_>, checks: &impl Checks) -> Result<(), Objection> {
        let [before, after] =
            ["previous", "grant"].map(|name| Shown::read(record.get(name)?, record.whole, false, checks));
        let (before, after, record) = (before?, after?, record.whole);
        let is_kept = before.id == after.id && before.lasting == after.lasting;
        let old_expiry = before.known.expires_at;
        let Some(known) = self.known_or_taken(before, true)? else { return Ok(()) };
        require(is_kept, Contradiction::OtherTerms)?;

        let is_by_holder = read(record, "by", string)? != "issuer";
        let until = given(member(record, "grant")?, "renew_until").map(instant).transpose().map_err(bad)?;
        let is_in_time = until
            .map(Instant::as_micros)
            .is_some_and(|until| after.issued_at < until && after.known.expires_at <= until.max(old_expiry));
        let has_rule = ["require", "match", "ceiling"]
            .iter()
            .any(|name| given(record, name).is_some_and(|rule| !rule.is_empty()));
        require(known.is_live() && (!is_by_holder || (is_in_time && has_rule)), Contradiction::NotRenewable)?;
        known.fingerprint = after.known.fingerprint;
        known.shared = after.known.shared;
        known.expires_at = after.known.expires_at;
        object_to(justification(record)?)
    }

    /// What is known of a grant that a record shows. One that is not known is an error only if the record
    /// `gives_access`, and is taken as it is shown if an honest log could lack it.
    fn known_or_taken(&mut self, shown: Shown, gives_access: bool) -> Result<Option<&mut Known>, Objection> {
        let may_be_unknown = self.may_be_unknown(&shown);
        match self.grants.entry(shown.id) {
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                if known.agrees_with(&shown.known, shown.is_approval) {
                    Ok(Some(known))
                } else {
                    Err(Objection::Contradicts(Contradiction::OtherTerms))
                }
            }
            Entry::Vacant(_) if !gives_access => Ok(None),
            Entry::Vacant(_) if !may_be_unknown => Err(Objection::Contradicts(Contradiction::NeverIssued)),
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
            approved_with: None,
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
        purpose: Purpose,
        seq: u64,
        record: Part<'_>,
        checks: &impl Checks,
    ) -> Result<(), Objection> {
        let (case, verdict) = (record.get("case")?, member(record.whole, "verdict")?);
        let decision = read(verdict, "decision", string)?;
        // A refusal that was only observed let its call go ahead, as an ALLOW does.
        let is_observed = verdict.get("enforced").and_then(Value::as_bool) == Some(false);
        require(
            !is_observed || (purpose != Purpose::Approval && decision.starts_with("REFUSED_")),
            Contradiction::NotEnforced,
        )?;
        if given(case.whole, "grant").is_none() {
            return Ok(());
        }
        let call = given(case.whole, "call");
        // With no call or with a link, a case is not decided for its caller.
        if call.is_some() != (purpose == Purpose::Decision) || given(case.whole, "link").is_some() {
            return Err(bad(Error::new(
                "case.call",
                "is required in a decision and in no other record, and with no link",
            ))
            .into());
        }
        let goes_ahead = is_observed || decision == "ALLOW";
        require(!goes_ahead || given(record.whole, "read").is_some(), Contradiction::NoRead)?;

        let links = case.list("rests_on");
        let continued = call.and_then(|call| given(call, "continuation")).map(|_| {
            let number =
                given(record.whole, "continues").and_then(|id| id.as_str()?.strip_prefix("r-")?.parse().ok());
            number.filter(|number| *number < seq)
        });
        let chain = [(case, record.whole)].into_iter().chain(links.iter().map(|link| (*link, link.whole)));
        for (place, (facts, about)) in chain.enumerate() {
            let own_purpose = if place == 0 { purpose } else { Purpose::Decision };
            let mut shown =
                Shown::read(facts.get("grant")?, about, own_purpose == Purpose::Approval, checks)?;
            let next = links.get(place).map(|next| next.whole);
            // An approver must be in date while approving, and only then.
            let link = next.map(|next| read(next, "link", one_of(Link::CODES))).transpose()?;
            if link.is_some_and(|link| (link == Link::Approving) != (own_purpose == Purpose::Approval)) {
                return Err(bad(Error::new(
                    "case.rests_on",
                    "has the link \"approving\" first in an approval, and nowhere else",
                ))
                .into());
            }
            if own_purpose == Purpose::Delegation {
                if goes_ahead {
                    check_narrower(facts.whole, next)?;
                    self.add(shown)?;
                }
                continue;
            }
            let approver = next.map(approver_of).transpose()?.flatten();
            shown.known.approved_with = approver.clone();
            let Some(known) = self.known_or_taken(shown, goes_ahead)?.filter(|_| goes_ahead) else {
                continue;
            };
            require(known.status != Status::Revoked, Contradiction::AfterRevocation)?;
            if own_purpose == Purpose::Approval {
                require(next.is_none_or(|next| !is_own(record.whole, next)), Contradiction::OwnApproval)?;
                require(
                    known.status == Status::Pending || known.approved_with == approver,
                    Contradiction::OtherChain,
                )?;
                known.status = Status::Active;
                known.approved_with = approver;
                continue;
            }
            require(known.status == Status::Active, Contradiction::BeforeApproval)?;
            require(known.approved_with == approver, Contradiction::OtherChain)?;
            object_to(match continued {
                _ if purpose != Purpose::Decision => None,
                Some(Some(continued)) => known.continue_call(continued, seq),
                Some(None) => Some(Contradiction::NothingToContinue),
                None => known.spend(seq),
            })?;
        }
        Ok(())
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
        let (id, known) = Known::from_line(line)?;
        self.grants.insert(id, known);
        Ok(())
    }
}

/// The id of a link's grant, if that is an approver's.
fn approver_of(link: Value<'_>) -> Result<Option<Box<str>>, Fault> {
    let is_approver = read(link, "link", one_of(Link::CODES))? != Link::Parent;
    is_approver.then(|| read(member(link, "grant")?, "grant_id", string).map(Into::into)).transpose()
}

/// Whether the request in an approval is the approver's own.
fn is_own<'a>(record: Value<'a>, approver: Value<'a>) -> bool {
    let parties = |about: Value<'a>, facts: Option<Value<'a>>| {
        [about.get("subject"), facts.and_then(|facts| facts.get("grant")?.get("recipient"))]
            .into_iter()
            .flatten()
    };
    parties(approver, Some(approver))
        .any(|own| parties(record, record.get("case")).any(|theirs| is_same_party(own, theirs)))
}

/// The grant of a delegation's case must have a parent, and no wider scope than that.
fn check_narrower(case: Value<'_>, parent: Option<Value<'_>>) -> Result<(), Objection> {
    let scope = |facts| read(member(facts, "grant")?, "scope", string);
    let parent = parent.filter(|_| case.get("grant").is_some_and(|child| given(child, "parent").is_some()));
    let is_narrower = parent
        .map(|parent| Ok::<_, Fault>(check_delegation(&scope(parent)?, &scope(case)?).is_ok()))
        .transpose()?;
    require(is_narrower == Some(true), Contradiction::Unjustified("parent".to_owned()))
}
