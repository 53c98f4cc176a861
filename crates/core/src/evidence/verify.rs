//! Verifying an exported log, a line at a time.

use std::fmt;

use regrant_json::{Document, Value};

use super::{Format, HASH_PREFIX, Head, Seal, SealKind, hash_prefix};
use crate::{
    Error, Reason,
    fields::{count, fields, one_of, string},
};

/// What verification needs of its platform.
pub trait Checks {
    /// SHA-256, in hex.
    fn sha256(&self, bytes: &[u8]) -> String;

    /// Whether the auditor's key signed a seal.
    fn is_signed(&mut self, seal: &Seal) -> bool;

    /// The reason and the changed paths that follow from a case. None if the caller replays verdicts itself.
    fn replay(&self, case: &str) -> Option<Result<(Reason, Vec<String>), String>>;
}

/// Why a log does not verify.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// A line cannot be read as text, for this reason.
    Unreadable(String),
    /// A line is over the limit.
    TooLong,
    /// A line is not JSON, or has a duplicate key.
    Syntax(regrant_json::Fault),
    /// A line has no `v`.
    NotEvidence,
    /// A line is in a format that this release does not know.
    UnknownFormat(u64),
    /// A line holds what its format does not have.
    WrongFormat(Format),
    /// A seal has other fields than a seal has.
    NotASeal(Error),
    /// The key did not sign a seal.
    BadSignature(SealKind),
    /// A seal is for a record with the last one's number, and another hash.
    OtherChain(SealKind),
    /// A seal of this kind is for the first number, and follows the record with the second.
    SealOutOfPlace(SealKind, u64, u64),
    /// A record does not match its hash.
    Edited,
    /// The record with the first number stands where the second belongs.
    OutOfOrder(u64, u64),
    /// A record's `prev` is not the hash of the one before it.
    BrokenLink,
    /// A record is of no known kind.
    UnknownKind,
    /// A decision or an approval has no dated case, or no verdict.
    NoCase,
    /// A record's case is not valid input.
    Undecidable(String),
    /// A record claims this decision and this reason, and its case gives another.
    WrongVerdict(String, String, Reason),
    /// A record's `changed` does not follow from its case.
    WrongPaths,
    /// The record with this number is not the one that a kept checkpoint is for.
    Rewritten(u64),
    /// The last line is not a checkpoint.
    NoCheckpoint,
    /// The log ends at the first number, before the second, which a kept checkpoint is for.
    EndsEarly(u64, u64),
    /// The log starts after the first number, and a kept checkpoint is for the second, which is lower.
    StartsLate(u64, u64),
}

/// What a log that verifies holds.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Verified {
    /// How many records.
    pub records: u64,
    /// How many verdicts were recomputed from their raw values.
    pub verdicts: u64,
    /// The number of the last record that was pruned before this log starts; 0 if none was.
    pub starts_after: u64,
    /// The checkpoint that ends the log. Keep it, to hold later logs to.
    pub checkpoint: Seal,
}

/// A log so far.
#[derive(Default)]
pub struct Verifier {
    kept: Vec<Head>,
    /// None before the first line.
    head: Option<Head>,
    starts_after: u64,
    verdicts: u64,
    /// The last line, if it was a seal.
    last_seal: Option<Seal>,
}

fn text_of(object: Value<'_>, name: &str) -> String {
    object.get(name).and_then(Value::as_str).unwrap_or_default().into_owned()
}

impl Verifier {
    /// Each of `kept`, the heads of earlier exports, must lie on this log's chain.
    pub fn new(kept: Vec<Head>) -> Self {
        Self { kept, ..Self::default() }
    }

    /// Takes the next line, without its end.
    pub fn take(&mut self, line: &str, checks: &mut impl Checks) -> Result<(), Fault> {
        let document = Document::parse_envelope(line, 4).map_err(|error| Fault::Syntax(error.fault))?;
        let root = document.root();
        if let Some(flaw) = root.flaw(None) {
            return Err(Fault::Syntax(flaw.fault));
        }
        let kind = text_of(root, "kind");
        let has_latest_time = root.get("case").is_some_and(|case| case.get("latest_time").is_some());
        let is_seal = kind.parse::<SealKind>().is_ok();
        match root.get("v").and_then(Value::as_u64) {
            Some(1) if has_latest_time || kind == "restore" || kind == "count" => {
                return Err(Fault::WrongFormat(Format::One));
            }
            Some(2) if is_seal => return Err(Fault::WrongFormat(Format::Two)),
            Some(1 | 2) => {}
            Some(v) => return Err(Fault::UnknownFormat(v)),
            None => return Err(Fault::NotEvidence),
        }
        let head = if is_seal { self.seal(root, checks)? } else { self.record(line, root, &kind, checks)? };
        if self.kept.iter().any(|kept| kept.seq == head.seq && *kept != head) {
            return Err(Fault::Rewritten(head.seq));
        }
        self.head = Some(head);
        Ok(())
    }

    fn seal(&mut self, root: Value<'_>, checks: &mut impl Checks) -> Result<Head, Fault> {
        let seal = read_seal(root).map_err(|error| Fault::NotASeal(Error { position: None, ..error }))?;
        if !checks.is_signed(&seal) {
            return Err(Fault::BadSignature(seal.kind));
        }
        if self.head.is_none() && seal.kind == SealKind::Anchor {
            self.starts_after = seal.seq;
        } else {
            let head = self.head.take().unwrap_or_default();
            if head.seq != seal.seq {
                return Err(Fault::SealOutOfPlace(seal.kind, seal.seq, head.seq));
            } else if head.hash != seal.head {
                return Err(Fault::OtherChain(seal.kind));
            }
        }
        Ok(self.last_seal.insert(seal).chain_head())
    }

    fn record(
        &mut self,
        line: &str,
        root: Value<'_>,
        kind: &str,
        checks: &impl Checks,
    ) -> Result<Head, Fault> {
        let previous = self.head.take().unwrap_or_default();
        let (prefix, hashed) = line.split_at_checked(HASH_PREFIX).unwrap_or_default();
        let hash = checks.sha256(hashed.as_bytes());
        if prefix != hash_prefix(&hash) {
            return Err(Fault::Edited);
        }
        let seq = root.get("seq").and_then(Value::as_u64).unwrap_or(0);
        if seq.checked_sub(1) != Some(previous.seq) {
            return Err(Fault::OutOfOrder(seq, previous.seq.saturating_add(1)));
        }
        if text_of(root, "prev") != previous.hash {
            return Err(Fault::BrokenLink);
        }
        match kind {
            "decision" | "approval" => self.replay(root, checks)?,
            "issue" | "token" | "revocation" | "prune" | "restore" | "count" => {}
            _ => return Err(Fault::UnknownKind),
        }
        self.last_seal = None;
        Ok(Head { seq, hash })
    }

    fn replay(&mut self, root: Value<'_>, checks: &impl Checks) -> Result<(), Fault> {
        let case = root.get("case").filter(|case| case.get("now").and_then(Value::as_str).is_some());
        let (case, claimed) = case.zip(root.get("verdict")).ok_or(Fault::NoCase)?;
        let Some(replayed) = checks.replay(case.raw()) else { return Ok(()) };
        let (reason, changed) = replayed.map_err(Fault::Undecidable)?;
        let (claimed_decision, claimed_reason) = (text_of(claimed, "decision"), text_of(claimed, "reason"));
        if claimed_decision != reason.decision().code() || claimed_reason != reason.code() {
            return Err(Fault::WrongVerdict(claimed_decision, claimed_reason, reason));
        }
        let claimed_paths = claimed.get("changed").into_iter().flat_map(Value::elements).map(Value::as_str);
        if !claimed_paths.eq(changed.iter().map(|path| Some(path.into()))) {
            return Err(Fault::WrongPaths);
        }
        self.verdicts += 1;
        Ok(())
    }

    /// There are no more lines.
    pub fn finish(self) -> Result<Verified, Fault> {
        let checkpoint =
            self.last_seal.filter(|seal| seal.kind == SealKind::Checkpoint).ok_or(Fault::NoCheckpoint)?;
        let Self { starts_after, verdicts, .. } = self;
        match self.kept.iter().find(|kept| !(starts_after..=checkpoint.seq).contains(&kept.seq)) {
            Some(kept) if kept.seq > checkpoint.seq => Err(Fault::EndsEarly(checkpoint.seq, kept.seq)),
            Some(kept) => Err(Fault::StartsLate(starts_after, kept.seq)),
            None => {
                Ok(Verified { records: checkpoint.seq - starts_after, verdicts, starts_after, checkpoint })
            }
        }
    }
}

/// The signature covers all but itself, so any further field could have been added by anyone.
fn read_seal(root: Value<'_>) -> Result<Seal, Error> {
    let [_, kind, seq, head, at, signature] =
        fields(root, ["v", "kind", "seq", "head", "at", "signature"], &[])?;
    Ok(Seal {
        v: Format::One as u32,
        kind: kind.required(one_of(SealKind::CODES))?,
        seq: seq.required(count)?,
        head: head.required(string)?.into_owned(),
        at: at.required(string)?.into_owned(),
        signature: signature.required(string)?.into_owned(),
    })
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(why) => write!(f, "{why}"),
            Self::TooLong => write!(f, "it is over the limit of 40 MiB"),
            Self::Syntax(fault) => write!(f, "{fault}"),
            Self::NotEvidence => write!(f, "it is not a line of Regrant's evidence"),
            Self::UnknownFormat(v) => write!(
                f,
                "it is in format {v}, and this Regrant knows only up to format {}",
                Format::Two as u32
            ),
            Self::WrongFormat(Format::One) => write!(f, "it holds what format 1 does not have"),
            Self::WrongFormat(Format::Two) => write!(f, "a seal is in format 1, and this one is in format 2"),
            Self::NotASeal(error) => write!(f, "it is not a seal: {error}"),
            Self::BadSignature(kind) => write!(f, "the {kind}'s signature was not made by this key"),
            Self::OtherChain(kind) => {
                write!(f, "the {kind} signs another chain: the records before it were rewritten")
            }
            Self::SealOutOfPlace(kind, sealed, last) => {
                write!(f, "the {kind} is for record {sealed}, but the last record before it is number {last}")
            }
            Self::Edited => write!(f, "the record does not match its hash: it was edited"),
            Self::OutOfOrder(found, expected) => {
                write!(
                    f,
                    "record {found} stands where record {expected} belongs: a line was dropped, moved or inserted"
                )
            }
            Self::BrokenLink => {
                write!(f, "the record does not follow the one before it: one of the two was replaced")
            }
            Self::UnknownKind => write!(f, "the record is of no known kind"),
            Self::NoCase => write!(f, "the record has no dated case, or no verdict"),
            Self::Undecidable(why) => write!(f, "its case cannot be decided: {why}"),
            Self::WrongVerdict(decision, reason, found) => {
                write!(
                    f,
                    "the record says {decision} ({reason}), but its values give {} ({found})",
                    found.decision()
                )
            }
            Self::WrongPaths => write!(f, "the record's changed paths do not follow from its values"),
            Self::Rewritten(seq) => {
                write!(
                    f,
                    "record {seq} is not the one in the kept checkpoint: the log was rewritten at or before it"
                )
            }
            Self::NoCheckpoint => write!(f, "the log does not end in a checkpoint: it was cut short"),
            Self::EndsEarly(last, kept) => {
                write!(
                    f,
                    "the log ends at record {last}, but the kept checkpoint is for record {kept}: it was cut short"
                )
            }
            Self::StartsLate(start, kept) => write!(
                f,
                "the kept checkpoint is for record {kept}, but this log starts after record {start}; put the archive in front of it"
            ),
        }
    }
}

impl std::error::Error for Fault {}
