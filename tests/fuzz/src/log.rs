//! No log makes the verifier panic, even one that is correctly hashed and signed. Each line is a record's own members.
#![no_main]

use regrant_core::{
    Instant, Reason, evaluate,
    evidence::{Checks, Head, Verifier, hash_prefix},
};

/// Every text has the same hash, so that a changed record gets past that check.
struct Credulous;

impl Checks for Credulous {
    fn sha256(&self, _: &[&str]) -> String {
        Head::default().hash
    }

    fn is_signed(&mut self, _: &str, _: &str, _: &str) -> bool {
        true
    }

    fn replay(&self, case: &str) -> Option<Result<(Reason, Vec<String>), String>> {
        let _ = evaluate(case, Instant::from_micros(0).unwrap());
        None
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let hash = Head::default().hash;
    let mut verifier = Verifier::new(vec![hash.clone()], Vec::new());
    for (seq, members) in (1..).zip(text.lines()) {
        let _ = Verifier::new(vec![hash.clone()], Vec::new()).take(members, &mut Credulous);
        let line = format!(r#"{}"v":2,"seq":{seq},"prev":"{hash}",{members}}}"#, hash_prefix(&hash));
        if verifier.take(&line, &mut Credulous).is_err() {
            return;
        }
    }
    for line in verifier.into_state_lines() {
        regrant_json::Document::parse(&line).unwrap();
    }
});
