//! Runs the vectors on any Rust runtime. The core's tests and the host's both include it.

use serde_json::{Value, value::RawValue};

/// A record as JSON text with the baseline's decision, or else an error's field and message.
pub type Outcome = Result<(String, String), (String, String)>;

#[derive(serde::Deserialize)]
struct Record {
    decision: Value,
    reason: Value,
    changed: Value,
    ttl_remaining_hours: Value,
    condition_delta: Option<Delta>,
    renewable: Option<bool>,
    via: Option<String>,
}

#[derive(serde::Deserialize)]
struct Delta {
    before: Box<RawValue>,
    after: Box<RawValue>,
}

pub fn run(evaluate: impl Fn(&str) -> Outcome) {
    let files = [
        include_str!("values.json"),
        include_str!("rules.json"),
        include_str!("grants.json"),
        include_str!("errors.json"),
        include_str!("match.json"),
        include_str!("limits.json"),
        include_str!("renewable.json"),
        include_str!("chains.json"),
    ];
    let vectors: Vec<Value> =
        files.iter().flat_map(|file| serde_json::from_str::<Vec<Value>>(file).unwrap()).collect();
    assert!(vectors.len() > 100);
    for vector in vectors {
        let name = &vector["name"];
        match (evaluate(vector["case"].as_str().unwrap()), vector.get("expect")) {
            (Ok((record, baseline)), Some(expected)) => {
                let Record {
                    decision,
                    reason,
                    changed,
                    ttl_remaining_hours,
                    condition_delta,
                    renewable,
                    via,
                } = serde_json::from_str(&record).unwrap();
                assert_eq!(condition_delta.is_some(), decision == "REFUSED_STALE", "{name}");
                let (before, after) =
                    condition_delta.as_ref().map(|delta| (delta.before.get(), delta.after.get())).unzip();
                let found = serde_json::json!({
                    "decision": decision, "reason": reason, "changed": changed, "ttl_remaining_hours": ttl_remaining_hours,
                    "before": before, "after": after, "expiry_only": baseline, "renewable": renewable, "via": via,
                });
                for key in vector["absent"].as_array().into_iter().flatten() {
                    assert!(found[key.as_str().unwrap()].is_null(), "{name}: {key} of {record}");
                }
                for (key, value) in expected.as_object().unwrap() {
                    assert_eq!(&found[key], value, "{name}: {key} of {record}");
                }
            }
            (Err((field, message)), None) => {
                assert_eq!(field, vector["error"]["field"], "{name}: {message}");
                assert!(
                    message.contains(vector["error"]["includes"].as_str().unwrap_or("")),
                    "{name}: {message}"
                );
            }
            (outcome, _) => panic!("{name}: {outcome:?}"),
        }
    }
}
