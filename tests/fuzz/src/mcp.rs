//! The MCP proxy reads a message as serde_json does, and answers in JSON. Events do not depend on
//! how their stream is cut.
#![no_main]

use regrant::fuzzing::{Events, Message, Need, Unchecked};
use serde_json::Value;

fn events(text: &str, size: usize) -> (Vec<u8>, Vec<String>) {
    let (mut events, mut seen) = (Events::default(), Vec::new());
    let mut note = |data: &str| {
        seen.push(data.to_owned());
        None
    };
    (text.as_bytes().chunks(size).flat_map(|chunk| events.push(chunk, &mut note).unwrap()).collect(), seen)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(events(text, 1 + text.len() % 7), events(text, usize::MAX));
    let is_json = |text: &str| regrant_json::Document::parse_envelope(text, 0).is_ok();
    match (Message::parse(text, &Default::default()), serde_json::from_str::<Value>(text)) {
        (Err(rejection), _) => assert!(is_json(&rejection.text)),
        (Ok(Message::Request(request)), Ok(theirs)) => {
            assert!(is_json(&request.refusal(&Err(Unchecked::ForNow))));
            assert_eq!(theirs["method"], request.method);
            if request.method == "tools/call" {
                assert_eq!(theirs["params"]["name"].as_str(), request.name.as_deref());
                let arguments = request.arguments.map(|json| serde_json::from_str(json.get()).unwrap());
                assert_eq!(theirs["params"].get("arguments"), arguments.as_ref());
                let [Need::Scope(scope)] = request.needs.as_slice() else { panic!("a call needs one scope") };
                assert!(scope.len() > 8192 || regrant_core::CallScope::parse(scope).is_ok());
            }
        }
        (Ok(Message::Notification { .. }), Ok(theirs)) => assert!(theirs.get("id").is_none()),
        (Ok(Message::Answer(_)), Ok(theirs)) => assert!(theirs.get("method").is_none()),
        // serde_json refuses a number that no double holds.
        (Ok(_), Err(_)) => {}
    }
});
