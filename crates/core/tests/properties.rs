//! The invariants, on generated documents. Set PROPTEST_CASES for a longer run.
#![cfg(test)]

mod oracle;

use oracle::{Tree, path, pointer, tree};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{RngAlgorithm, RngSeed, TestRng},
};
use regrant_core::{Decision, Instant, Record, admit_request, evaluate};
use regrant_json::Document;
use serde_json::json;

fn config() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(4000, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7468),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn rng() -> impl Strategy<Value = TestRng> {
    any::<[u8; 32]>().prop_map(|seed| TestRng::from_seed(RngAlgorithm::ChaCha, &seed))
}

fn now() -> Instant {
    Instant::parse("2026-06-05T21:00:00Z").unwrap()
}

fn reading(tree: &Tree, rng: &mut TestRng) -> String {
    format!(r#"{{"id":1,"doc":{}}}"#, tree.spell(rng))
}

fn issue(policy: &serde_json::Value, reading: &str) -> String {
    let request = r#"{"grant_id":"g","recipient":"r","scope":"a:*","ttl":"1h"}"#;
    admit_request(request, &policy.to_string(), reading, now()).unwrap().unwrap()
}

fn check(grant: &str, reading: &str, more: &str) -> Record {
    evaluate(&format!(r#"{{"grant":{grant},"source_current":{reading}{more}}}"#), now()).unwrap()
}

fn pointers(paths: &[Vec<String>]) -> Vec<String> {
    paths.iter().map(|path| pointer(path)).collect()
}

/// All the rules at once, with every watched path optional, or None if they contradict each other.
fn policy(
    watch: &[Vec<String>],
    ignore: &[Vec<String>],
    unordered: &[Vec<String>],
) -> Option<serde_json::Value> {
    let watched = [pointers(watch), vec!["/id".to_owned()]].concat();
    let policy = json!({ "watch": watched, "optional": pointers(watch), "ignore": pointers(ignore), "unordered": pointers(unordered) });
    regrant_core::with_policy(&policy.to_string(), |_| ()).ok().map(|_| policy)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_core_agrees_with_a_naive_oracle(before in tree(), other in tree(), ignore in vec(path(), 0..3), mut unordered in vec(path(), 0..3), whole: bool, mut rng in rng()) {
        unordered.extend(whole.then(Vec::new));
        let mut after = before.clone();
        after.mutate(other, &mut rng);
        let policy = json!({ "ignore": pointers(&ignore), "unordered": pointers(&unordered) });
        if let Err(error) = regrant_core::with_policy(&policy.to_string(), |_| ()) {
            prop_assert!(error.message.contains("picks by index"), "{}", error);
            return Ok(());
        }
        let grant = issue(&policy, &reading(&before, &mut rng));
        let same = before.normal(&[], &ignore, &unordered) == after.normal(&[], &ignore, &unordered);
        let record = check(&grant, &reading(&after, &mut rng), "");
        prop_assert_eq!(record.decision(), if same { Decision::Allow } else { Decision::RefusedStale });
        prop_assert_eq!(record.changed.is_empty(), same);
    }

    #[test]
    fn respelling_never_refuses(tree in tree(), watch in vec(path(), 0..3), ignore in vec(path(), 0..2), unordered in vec(path(), 0..2), mut rng in rng()) {
        if let Some(policy) = policy(&watch, &ignore, &unordered) {
            let grant = issue(&policy, &reading(&tree, &mut rng));
            prop_assert_eq!(check(&grant, &reading(&tree, &mut rng), "").decision(), Decision::Allow);
        }
    }

    #[test]
    fn any_change_to_a_watched_value_refuses(before in tree(), other in tree(), watch in vec(path(), 1..4), mut rng in rng()) {
        let mut after = before.clone();
        after.mutate(other, &mut rng);
        let grant = issue(&policy(&watch, &[], &[]).unwrap(), &reading(&before, &mut rng));
        if watch.iter().any(|path| before.find(path) != after.find(path)) {
            prop_assert_eq!(check(&grant, &reading(&after, &mut rng), "").decision(), Decision::RefusedStale);
        }
    }

    #[test]
    fn a_verdict_follows_from_its_own_evidence(before in tree(), other in tree(), watch in vec(path(), 1..3), ignore in vec(path(), 0..2), unordered in vec(path(), 0..2), mut rng in rng()) {
        let mut after = before.clone();
        after.mutate(other, &mut rng);
        if let Some(policy) = policy(&watch, &ignore, &unordered) {
            let grant = issue(&policy, &reading(&before, &mut rng));
            let record = check(&grant, &reading(&after, &mut rng), "");
            if let Some(delta) = &record.condition_delta {
                prop_assert_eq!(&check(&grant, &delta.after, r#","source_recorded":true"#), &record);
            }
        }
    }

    #[test]
    fn a_further_restriction_never_allows(before in tree(), after in tree(), bound in tree(), unchanged: bool, restriction in 0..5usize, mut rng in rng()) {
        let grant = issue(&json!({}), &reading(&before, &mut rng));
        let current = reading(if unchanged { &before } else { &after }, &mut rng);
        let call = format!(r#","call":{{"recipient":"r","scope":"a:b","arguments":{}}}"#, after.spell(&mut rng));
        let bind = format!(r#""bind":{{"":{}}}"#, bound.spell(&mut rng));
        let added = [&bind, r#""uses":1"#, r#""uses":1,"used":1"#, r#""status":"pending""#, r#""status":"revoked""#][restriction];
        if check(&grant.replacen('{', &format!("{{{added},"), 1), &current, &call).decision() == Decision::Allow {
            prop_assert_eq!(check(&grant, &current, &call).decision(), Decision::Allow);
            prop_assert!(restriction == 1 || (restriction == 0 && bound == after));
        }
    }

    #[test]
    fn the_parser_accepts_what_serde_json_does(tree in tree(), edits in vec((any::<prop::sample::Index>(), "[\\]\\[{}\",:\\\\0-9eE.+ \u{1}-]?"), 0..3), mut rng in rng()) {
        let mut text: Vec<String> = tree.spell(&mut rng).chars().map(String::from).collect();
        for (place, replacement) in edits {
            *place.get_mut(&mut text) = replacement;
        }
        let text = text.concat();
        let ours = Document::parse_envelope(&text, 0);
        prop_assert_eq!(ours.is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(), "{}", text);
        if let Ok(document) = Document::parse(&text) {
            for written in [document.root().to_json(), document.root().to_pretty(), document.root().to_canonical()] {
                prop_assert!(Document::parse(&written).unwrap().root() == document.root(), "{}", written);
            }
        }
    }
}
