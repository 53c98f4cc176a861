//! The parts of the core that only the playground needs, apart so that the npm package stays small.
//! Every failure is thrown as a sentence.
#![cfg(target_arch = "wasm32")]

use regrant_core::{
    Noise, Reason,
    evidence::{Checks, Seal, Verifier},
    packet,
};
use regrant_json::Document;
use sha2::{Digest, Sha256};
use wasm_bindgen::prelude::*;

/// The clock of a packet's cases and where it came from, or `undefined` if the packet gives none.
#[wasm_bindgen(js_name = packetClock)]
pub fn packet_clock(packet: &str) -> Result<Option<Vec<String>>, String> {
    let document = Document::parse_envelope(packet, 5).map_err(|error| error.to_string())?;
    let clock = packet::clock(document.root()).map_err(|error| error.to_string())?;
    Ok(clock.map(|(time, origin)| vec![time.to_string(), origin.to_string()]))
}

/// The rules that would quieten the differences between two documents: each rule's name, then its pointer.
/// `unordered` is the rule that they have already.
#[wasm_bindgen(js_name = suggestRules)]
pub fn suggest_rules(before: &str, after: &str, unordered: Vec<String>) -> Result<Vec<String>, String> {
    let mut noise = Noise::default();
    noise.compare(before, after, &unordered).map_err(|error| error.to_string())?;
    let mut rules = Vec::new();
    for (rule, pointers) in [("unordered", noise.unordered), ("ignore", noise.ignore)] {
        rules.extend(pointers.into_iter().flat_map(|pointer| [rule.to_owned(), pointer]));
    }
    Ok(rules)
}

/// A log's chain. The page checks the signatures once it has a key, and replays the verdicts that it shows.
#[wasm_bindgen]
#[derive(Default)]
pub struct LogChain(Verifier);

#[derive(Default)]
struct Deferred(Option<Seal>);

impl Checks for Deferred {
    fn sha256(&self, bytes: &[u8]) -> String {
        format!("{:x}", Sha256::digest(bytes))
    }

    fn is_signed(&mut self, seal: &Seal) -> bool {
        self.0 = Some(seal.clone());
        true
    }

    fn replay(&self, _: &str) -> Option<Result<(Reason, Vec<String>), String>> {
        None
    }
}

#[wasm_bindgen]
impl LogChain {
    /// Before the first line.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the next line. For a seal, it returns the text that must be signed, and then the signature in hex.
    pub fn take(&mut self, line: &str) -> Result<Option<Vec<String>>, String> {
        let mut deferred = Deferred::default();
        self.0.take(line, &mut deferred).map_err(|fault| fault.to_string())?;
        Ok(deferred.0.map(|seal| vec![seal.message(), seal.signature]))
    }

    /// There are no more lines. It returns the number of the record that the log starts after, and of its last.
    pub fn finish(self) -> Result<Vec<String>, String> {
        let verified = self.0.finish().map_err(|fault| fault.to_string())?;
        Ok(vec![verified.starts_after.to_string(), verified.checkpoint.seq.to_string()])
    }
}
