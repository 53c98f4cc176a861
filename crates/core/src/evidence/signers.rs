//! The keys that have signed a log, one after another, and which of them an auditor has reason to trust.

use regrant_json::Value;

use super::{Checks, Fault, Seal, SealKind};
use crate::{
    Error,
    fields::{count, fields, string},
};

/// A new key takes over, from the record that says so.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct KeyChange {
    /// The number of that record.
    pub seq: u64,
    /// The hash of the record before it.
    pub prev: String,
    /// The public key until then.
    pub old_key: String,
    /// The public key from then on.
    pub new_key: String,
    /// None if the old key was lost.
    pub old_signature: Option<String>,
    /// The new key's word that it continues the old one's log.
    pub new_signature: String,
}

impl KeyChange {
    /// The text that both keys sign.
    pub fn message(&self) -> String {
        format!("regrant-key-change-v2\n{}\n{}\n{}\n{}", self.seq, self.prev, self.old_key, self.new_key)
    }

    /// From its record, or from the line that repeats that at the top of an export.
    pub(super) fn read(line: Value<'_>) -> Result<Self, Error> {
        let names = ["seq", "prev", "old_key", "new_key", "old_signature", "new_signature"];
        let [seq, prev, old_key, new_key, old_signature, new_signature] =
            fields(line, names, &["hash", "v", "kind", "at", "key"])?;
        let text = |value| string(value).map(String::from);
        Ok(Self {
            seq: seq.required(count)?,
            prev: prev.required(text)?,
            old_key: old_key.required(text)?,
            new_key: new_key.required(text)?,
            old_signature: old_signature.optional(text)?,
            new_signature: new_signature.required(text)?,
        })
    }
}

pub(super) struct Signers {
    /// The auditor's keys. With none, no signature of a seal is checked.
    given: Vec<String>,
    changes: Vec<KeyChange>,
}

impl Signers {
    pub fn new(given: Vec<String>) -> Self {
        Self { given, changes: Vec::new() }
    }

    pub fn take(&mut self, change: KeyChange, checks: &mut impl Checks) -> Result<(), Fault> {
        if self.changes.contains(&change) {
            return Ok(());
        }
        let message = change.message();
        let follows =
            self.changes.last().is_none_or(|last| last.seq < change.seq && last.new_key == change.old_key);
        let is_signed = checks.is_signed(&change.new_key, &message, &change.new_signature)
            && change
                .old_signature
                .as_ref()
                .is_none_or(|signature| checks.is_signed(&change.old_key, &message, signature));
        if !follows || !is_signed {
            return Err(Fault::BadKeyChange);
        }
        self.changes.push(change);
        Ok(())
    }

    /// Every key in order, with whether the auditor gave it or a trusted key handed over to it.
    fn keys(&self) -> Vec<(&str, bool)> {
        let first =
            self.changes.first().map(|first| (first.old_key.as_str(), self.given.contains(&first.old_key)));
        let mut keys = Vec::from_iter(first);
        for change in &self.changes {
            let is_handed_over =
                change.old_signature.is_some() && keys.last().is_some_and(|(_, is_trusted)| *is_trusted);
            keys.push((&change.new_key, is_handed_over || self.given.contains(&change.new_key)));
        }
        keys
    }

    /// A key that only a later one vouches for will do, unless the seal `is_last`: that later key has then
    /// signed nothing of this log.
    pub fn check(&self, seal: &Seal, is_last: bool, checks: &mut impl Checks) -> Result<(), Fault> {
        let mut signed_by = |key: &str| {
            seal.public_key.as_ref().is_none_or(|named| named == key)
                && checks.is_signed(key, &seal.message(), &seal.signature)
        };
        if self.given.is_empty() {
            return Ok(());
        }
        if self.changes.is_empty() {
            return if self.given.iter().any(|key| signed_by(key)) {
                Ok(())
            } else {
                Err(Fault::BadSignature(seal.kind))
            };
        }
        let keys = self.keys();
        let in_force = self.changes.iter().filter(|change| change.seq <= seal.seq).count();
        // An anchor is signed when the log is pruned, which may be under a later key.
        let place = match (seal.kind, &seal.public_key) {
            (SealKind::Anchor, Some(named)) => {
                keys.iter().rposition(|(key, _)| key == named).filter(|place| *place >= in_force)
            }
            _ => Some(in_force),
        };
        let Some([(key, is_trusted), later @ ..]) = place.and_then(|place| keys.get(place..)) else {
            return Err(Fault::BadSignature(seal.kind));
        };
        let is_vouched_for = later.iter().any(|(_, is_trusted)| *is_trusted);
        if !is_trusted && (is_last || !is_vouched_for) {
            let lost = self.lost(seal.seq).last().filter(|_| keys.iter().any(|(_, is_trusted)| *is_trusted));
            return Err(match lost {
                _ if is_vouched_for => Fault::EarlierKey,
                Some(seq) => Fault::LostKey(seq),
                None => Fault::BadSignature(seal.kind),
            });
        }
        if signed_by(key) { Ok(()) } else { Err(Fault::BadSignature(seal.kind)) }
    }

    /// The numbers of the records, up to `through`, at which a key took over from one that was lost.
    pub fn lost(&self, through: u64) -> impl Iterator<Item = u64> {
        self.changes
            .iter()
            .filter(move |change| change.old_signature.is_none() && change.seq <= through)
            .map(|change| change.seq)
    }
}
