//! Verifying an exported log, offline and a line at a time.

use std::io::{BufRead, Read};

use jiff::Timestamp;
use regrant_json::{Document, Value};

use crate::{
    Engine, Error,
    evidence::{Format, HASH_PREFIX, Head, PublicKey, Seal, SealKind, hash_prefix},
    text,
};

/// Twice the largest record that a host can write.
const MAX_LINE: u64 = 40 << 20;

/// What a log that verifies holds.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Verified {
    pub records: u64,
    /// How many verdicts were recomputed from their raw values.
    pub verdicts: u64,
    /// The number of the last record that was pruned before this log starts; 0 if none was.
    pub starts_after: u64,
    /// The checkpoint that ends the log. Keep it, to hold later logs to.
    pub checkpoint: Seal,
}

/// Checks the chain and the signatures, and recomputes every verdict. Each `kept` checkpoint, from
/// an earlier export, must lie on this log's chain. The error's field names the first bad line.
pub fn verify(
    engine: &Engine,
    mut log: impl BufRead,
    key: &PublicKey,
    kept: &[Seal],
) -> Result<Verified, Error> {
    if !kept.iter().all(|seal| key.signed(seal)) {
        return Err(Error::invalid("the kept checkpoint", "it was not signed by this key"));
    }
    let mut chain = Chain { engine, key, kept, head: None, starts_after: 0, verdicts: 0, last_seal: None };
    let (mut line, mut number) = (String::new(), 0u64);
    loop {
        line.clear();
        number += 1;
        let at_line = |why: String| Error::invalid(&format!("line {number}"), why);
        match log.by_ref().take(MAX_LINE).read_line(&mut line).map_err(|error| at_line(error.to_string()))?
            as u64
        {
            0 => return chain.finish().map_err(at_line),
            MAX_LINE => return Err(at_line("it is over the limit of 40 MiB".into())),
            _ if line.trim().is_empty() => {}
            _ => chain.take(line.trim_end_matches(['\r', '\n'])).map_err(at_line)?,
        }
    }
}

struct Chain<'a> {
    engine: &'a Engine,
    key: &'a PublicKey,
    kept: &'a [Seal],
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

impl Chain<'_> {
    fn take(&mut self, line: &str) -> Result<(), String> {
        let document = Document::parse_envelope(line, 4).map_err(|error| error.fault.to_string())?;
        let root = document.root();
        if let Some(flaw) = root.flaw(None) {
            return Err(flaw.fault.to_string());
        }
        let kind = text_of(root, "kind");
        let has_latest_time = root.get("case").is_some_and(|case| case.get("latest_time").is_some());
        let is_new = has_latest_time || kind == "restore" || kind == "count";
        let is_seal = kind == "checkpoint" || kind == "anchor";
        match root.get("v").and_then(Value::as_u64) {
            Some(1) if is_new => return Err("it holds what format 1 does not have".into()),
            Some(2) if is_seal => return Err("a seal is in format 1, and this one is in format 2".into()),
            Some(1 | 2) => {}
            Some(v) => {
                return Err(format!(
                    "it is in format {v}, and this Regrant knows only up to format {}",
                    Format::Two as u32
                ));
            }
            None => return Err("it is not a line of Regrant's evidence".into()),
        }
        let head = if is_seal { self.seal(line)? } else { self.record(line, root, &kind)? };
        if self.kept.iter().any(|seal| seal.seq == head.seq && seal.head != head.hash) {
            return Err(format!(
                "record {} is not the one in the kept checkpoint: the log was rewritten at or before it",
                head.seq
            ));
        }
        self.head = Some(head);
        Ok(())
    }

    fn seal(&mut self, line: &str) -> Result<Head, String> {
        let seal: Seal = serde_json::from_str(line).map_err(|error| format!("it is not a seal: {error}"))?;
        if !self.key.signed(&seal) {
            return Err(format!("the {}'s signature was not made by this key", seal.kind));
        }
        if self.head.is_none() && seal.kind == SealKind::Anchor {
            self.starts_after = seal.seq;
        } else if let Some(head) =
            Some(self.head.take().unwrap_or_else(Head::empty)).filter(|head| *head != seal.chain_head())
        {
            return Err(match head.seq == seal.seq {
                true => {
                    format!("the {} signs another chain: the records before it were rewritten", seal.kind)
                }
                false => format!(
                    "the {} is for record {}, but the last record before it is number {}",
                    seal.kind, seal.seq, head.seq
                ),
            });
        }
        Ok(self.last_seal.insert(seal).chain_head())
    }

    fn record(&mut self, line: &str, root: Value<'_>, kind: &str) -> Result<Head, String> {
        let previous = self.head.take().unwrap_or_else(Head::empty);
        let (prefix, hashed) = line.split_at_checked(HASH_PREFIX).unwrap_or_default();
        let hash = text::sha256([hashed.as_bytes()]);
        if prefix != hash_prefix(&hash) {
            return Err("the record does not match its hash: it was edited".into());
        }
        let (seq, expected) = (root.get("seq").and_then(Value::as_u64).unwrap_or(0), previous.seq + 1);
        if seq != expected {
            return Err(format!(
                "record {seq} stands where record {expected} belongs: a line was dropped, moved or inserted"
            ));
        }
        if text_of(root, "prev") != previous.hash {
            return Err("the record does not follow the one before it: one of the two was replaced".into());
        }
        match kind {
            "decision" | "approval" => self.recompute(root)?,
            "issue" | "token" | "revocation" | "prune" | "restore" | "count" => {}
            _ => return Err("the record is of no known kind".into()),
        }
        self.last_seal = None;
        Ok(Head { seq, hash })
    }

    fn recompute(&mut self, root: Value<'_>) -> Result<(), String> {
        let case = root.get("case").filter(|case| case.get("now").and_then(Value::as_str).is_some());
        let (case, claimed) =
            case.zip(root.get("verdict")).ok_or("the record has no dated case, or no verdict")?;
        let record = self
            .engine
            .evaluate(case.raw(), Timestamp::UNIX_EPOCH)
            .map_err(|error| format!("its case cannot be decided: {error}"))?;
        let (decision, reason) = (text_of(claimed, "decision"), text_of(claimed, "reason"));
        if decision != record.decision.code() || reason != record.reason.code() {
            return Err(format!(
                "the record says {decision} ({reason}), but its values give {} ({})",
                record.decision, record.reason
            ));
        }
        let changed = claimed.get("changed").into_iter().flat_map(Value::elements).map(Value::as_str);
        if !changed.eq(record.changed.iter().map(|path| Some(path.into()))) {
            return Err("the record's changed paths do not follow from its values".into());
        }
        self.verdicts += 1;
        Ok(())
    }

    fn finish(self) -> Result<Verified, String> {
        let checkpoint = self
            .last_seal
            .filter(|seal| seal.kind == SealKind::Checkpoint)
            .ok_or("the log does not end in a checkpoint: it was cut short")?;
        match self.kept.iter().find(|seal| !(self.starts_after..=checkpoint.seq).contains(&seal.seq)) {
            Some(Seal { seq, .. }) if *seq > checkpoint.seq => Err(format!(
                "the log ends at record {}, but the kept checkpoint is for record {seq}: it was cut short",
                checkpoint.seq
            )),
            Some(Seal { seq, .. }) => Err(format!(
                "the kept checkpoint is for record {seq}, but this log starts after record {}; put the archive in front of it",
                self.starts_after
            )),
            None => Ok(Verified {
                records: checkpoint.seq - self.starts_after,
                verdicts: self.verdicts,
                starts_after: self.starts_after,
                checkpoint,
            }),
        }
    }
}
