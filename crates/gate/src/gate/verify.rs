//! Verifying an exported log, offline and a line at a time.

use std::io::{BufRead, Read};

use jiff::Timestamp;
use regrant_core::{
    evidence::{Checks, Fault, Verified, Verifier},
    limits::MAX_LINE,
};

use crate::{
    Engine, Error, Reason,
    evidence::{PublicKey, Seal},
    support::digest,
};

/// Checks the chain and the signatures, and recomputes every verdict. Each `kept` checkpoint, from
/// an earlier export, must lie on this log's chain. [`Error::Evidence`] names the first bad line.
pub fn verify(
    engine: &Engine,
    mut log: impl BufRead,
    key: &PublicKey,
    kept: &[Seal],
) -> Result<Verified, Error> {
    if !kept.iter().all(|seal| key.signed(seal)) {
        return Err(Error::invalid("the kept checkpoint", "it was not signed by this key"));
    }
    let mut verifier = Verifier::new(kept.iter().map(Seal::chain_head).collect());
    let mut auditor = Auditor { engine, key };
    let (mut line, mut number) = (String::new(), 0u64);
    loop {
        line.clear();
        number += 1;
        let at_line = |fault| Error::Evidence { line: number, fault };
        let read = log.by_ref().take(MAX_LINE as u64).read_line(&mut line);
        match read.map_err(|error| at_line(Fault::Unreadable(error.to_string())))? {
            0 => return verifier.finish().map_err(at_line),
            MAX_LINE => return Err(at_line(Fault::TooLong)),
            _ if line.trim().is_empty() => {}
            _ => verifier.take(line.trim_end_matches(['\r', '\n']), &mut auditor).map_err(at_line)?,
        }
    }
}

struct Auditor<'a> {
    engine: &'a Engine,
    key: &'a PublicKey,
}

impl Checks for Auditor<'_> {
    fn sha256(&self, bytes: &[u8]) -> String {
        digest::sha256([bytes])
    }

    fn is_signed(&mut self, seal: &Seal) -> bool {
        self.key.signed(seal)
    }

    fn replay(&self, case: &str) -> Option<Result<(Reason, Vec<String>), String>> {
        let record = self.engine.evaluate(case, Timestamp::UNIX_EPOCH);
        Some(record.map(|record| (record.reason, record.changed)).map_err(|error| error.to_string()))
    }
}
