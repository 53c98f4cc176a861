//! Why a log does not verify.

use std::fmt;

use super::{FORMAT, SealKind};
use crate::{Error, Reason};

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
    /// A line of format 1 holds what only format 2 has.
    WrongFormat,
    /// A value does not match its digest.
    EditedValue,
    /// No line has given the value with this digest.
    MissingValue(String),
    /// A record refers to a value in a way that the format does not have.
    BadReference,
    /// There are more values than a reader need hold, with no line that says to forget them.
    TooManyValues,
    /// The lines after an anchor are not those that it signs.
    EditedState,
    /// A change of key is not signed by its keys, or does not follow the one before.
    BadKeyChange,
    /// The key was lost at this record, and the auditor did not give the one that took over.
    LostKey(u64),
    /// The log ends before the auditor's key took over.
    EarlierKey,
    /// A kept checkpoint was not signed by the log's key.
    ForeignCheckpoint,
    /// A record lacks a field, or has one of another type.
    BadRecord(Error),
    /// The record with this number disagrees with earlier ones.
    Contradicts(u64, Contradiction),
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

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(why) => write!(f, "{why}"),
            Self::TooLong => write!(f, "it is over the limit of 40 MiB"),
            Self::Syntax(fault) => write!(f, "{fault}"),
            Self::NotEvidence => write!(f, "it is not a line of Regrant's evidence"),
            Self::UnknownFormat(v) => {
                write!(f, "it is in format {v}, and this Regrant knows only up to format {}", FORMAT)
            }
            Self::WrongFormat => write!(f, "it holds what format 1 does not have"),
            Self::EditedValue => write!(f, "the value does not match its digest: it was edited"),
            Self::MissingValue(digest) => {
                write!(f, "the record needs the value {digest}, which no line before it gives")
            }
            Self::BadReference => {
                write!(f, "the record refers to a value in a way that the format does not have")
            }
            Self::TooManyValues => write!(f, "the values so far are over the limit of 72 MiB"),
            Self::EditedState => {
                write!(f, "the grants' state is not the one that its anchor signs: it was edited")
            }
            Self::BadKeyChange => {
                write!(f, "the change of key is not signed by its keys, or does not follow the one before")
            }
            Self::LostKey(seq) => write!(
                f,
                "the signing key was lost, and another began a new chain at record {seq}; get that key by a way that you trust, and give it too"
            ),
            Self::EarlierKey => write!(f, "the log ends before this key took over; give an earlier key"),
            Self::ForeignCheckpoint => write!(f, "the kept checkpoint was not signed by this key"),
            Self::BadRecord(error) => write!(f, "it is not as a gate writes it: {error}"),
            Self::Contradicts(seq, how) => write!(f, "record {seq} {how}"),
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

/// How a record disagrees with those before it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contradiction {
    /// It allows or approves on a grant that was revoked.
    AfterRevocation,
    /// It allows on a grant that is pending.
    BeforeApproval,
    /// It allows once more than the grant's uses.
    BeyondUses,
    /// It continues what is no open ALLOW of its grant.
    NothingToContinue,
    /// It allows on a grant that no record issued.
    NeverIssued,
    /// It allows or issues, and made no read.
    NoRead,
    /// Its grant is not as that was issued.
    OtherTerms,
    /// It renews a grant that is revoked, pending or used up, or that its holder may not.
    NotRenewable,
    /// It lets a BLOCK or an approval through as only observed.
    NotEnforced,
    /// It leaves out the approver's grant on which its own rests, or has another.
    OtherChain,
    /// It approves a request whose recipient or subject is the approver's own.
    OwnApproval,
    /// It issues a grant whose id is taken.
    IssuedTwice,
    /// It issues a grant whose snapshot does not meet this rule.
    Unjustified(String),
}

impl fmt::Display for Contradiction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AfterRevocation => write!(f, "is an ALLOW after its grant's revocation"),
            Self::BeforeApproval => write!(f, "is an ALLOW before its grant's approval"),
            Self::BeyondUses => write!(f, "is an ALLOW beyond its grant's uses"),
            Self::NothingToContinue => {
                write!(f, "continues a call that was not allowed, or was continued already")
            }
            Self::NeverIssued => write!(f, "is an ALLOW on a grant that has no issue record"),
            Self::NoRead => write!(f, "rests on no read of the source"),
            Self::OtherTerms => write!(f, "has a grant that differs from its issue record"),
            Self::NotRenewable => write!(f, "renews a grant that could not be renewed"),
            Self::NotEnforced => write!(f, "does not enforce what is always enforced"),
            Self::OtherChain => write!(f, "does not rest on the grant that its own was approved with"),
            Self::OwnApproval => write!(f, "approves the approver's own request"),
            Self::IssuedTwice => write!(f, "issues a grant that was issued before"),
            Self::Unjustified(rule) => write!(f, "issues a grant that its source did not justify ({rule})"),
        }
    }
}
