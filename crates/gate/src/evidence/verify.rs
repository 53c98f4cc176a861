//! Verifying an exported log, offline and a line at a time.

use std::io::{BufRead, Read};

use regrant_core::{
    evidence::{Checks, Fault, Seal, Verified, Verifier},
    limits::MAX_LINE,
};

use super::PublicKey;
use crate::{Engine, Error, Reason, support::digest};

/// Checks the chain and the signatures, recomputes every verdict, and holds each record to those before it.
/// Each `kept` checkpoint, from an earlier export, must lie on this log's chain. [`Error::Evidence`] names
/// the first bad line.
pub fn verify(engine: &Engine, log: impl BufRead, key: &PublicKey, kept: &[Seal]) -> Result<Verified, Error> {
    verify_with_keys(engine, log, key, &[], kept)
}

/// The same with further keys that the auditor trusts, as one that took over from a lost key.
pub fn verify_with_keys(
    engine: &Engine,
    mut log: impl BufRead,
    key: &PublicKey,
    more_keys: &[PublicKey],
    kept: &[Seal],
) -> Result<Verified, Error> {
    let keys = [key].into_iter().chain(more_keys).map(PublicKey::to_string);
    let mut verifier = Verifier::new(keys.collect(), kept.to_vec());
    let mut checks = Native { engine: Some(engine) };
    let mut line = String::new();
    let mut number = 0;
    loop {
        line.clear();
        number += 1;
        let at_line = |fault| Error::Evidence { line: number, fault };
        let read = log.by_ref().take(MAX_LINE as u64).read_line(&mut line);
        match read.map_err(|error| at_line(Fault::Unreadable(error.to_string())))? {
            0 => return verifier.finish(&mut checks).map_err(at_line),
            MAX_LINE => return Err(at_line(Fault::TooLong)),
            _ if line.trim().is_empty() => {}
            _ => verifier.take(line.trim_end_matches(['\r', '\n']), &mut checks).map_err(at_line)?,
        }
    }
}

/// This platform's hashing and signatures, and the component's verdicts.
pub(crate) struct Native<'a> {
    engine: Option<&'a Engine>,
}

impl Native<'_> {
    pub fn without_replay() -> Self {
        Self { engine: None }
    }
}

impl Checks for Native<'_> {
    fn sha256(&self, parts: &[&str]) -> String {
        digest::sha256(parts.iter().map(|part| part.as_bytes()))
    }

    fn is_signed(&mut self, key: &str, message: &str, signature: &str) -> bool {
        key.parse::<PublicKey>().is_ok_and(|key| key.has_signed(message, signature))
    }

    fn replay(&self, case: &str) -> Option<Result<(Reason, Vec<String>), String>> {
        Some(self.engine?.replay(case).map_err(|error| error.to_string()))
    }
}
