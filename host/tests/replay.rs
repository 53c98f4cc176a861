//! Whatever an embedded gate is given, every record that it commits can be verified.
#![cfg(test)]

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use proptest::{
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use regrant::{
    CheckRequest, Engine, Error, Gate, IssueRequest, Json, Policy, Rules, Source, async_trait,
    evidence::SigningKey,
    source::{ErrorPages, Reading, Subject, Unreachable},
    store::Store,
};

const MIB: usize = 1 << 20;

struct Record {
    text: Arc<Mutex<String>>,
    error_pages: ErrorPages,
}

#[async_trait]
impl Source for Record {
    fn address(&self) -> String {
        "record".to_owned()
    }

    fn error_pages(&self) -> ErrorPages {
        self.error_pages.clone()
    }

    async fn read(&self, _: &Subject) -> Result<Reading, Unreachable> {
        Ok(Reading::Document(self.text.lock().unwrap().clone()))
    }
}

/// A gate with a source for each set of rules. All of them read `text`.
struct Setting {
    gate: Gate,
    text: Arc<Mutex<String>>,
    sources: Vec<String>,
    _folder: tempfile::TempDir,
}

impl Setting {
    async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let key = SigningKey::load_or_create(&folder.path().join("key")).unwrap();
        let store = Store::sqlite(&folder.path().join("db"), key).await.unwrap();
        let mut builder = Gate::builder(Engine::new().unwrap(), store);
        let (text, mut sources) = (Arc::<Mutex<String>>::default(), Vec::new());
        let all_rules = [
            r#"{"watch":["/a/*/b","/c"],"optional":["/a"]}"#,
            "{}",
            r#"{"ignore":["/a/0","/*/c"],"unordered":["/b"]}"#,
            r#"{"watch":["/b"],"version":"/c"}"#,
        ];
        for rules in all_rules {
            for error_pages in [ErrorPages::Never, ErrorPages::Possible] {
                let policy =
                    Policy { compare: serde_json::from_str::<Rules>(rules).unwrap(), ..Policy::default() };
                sources.push(format!("s{}", sources.len()));
                builder = builder.source(
                    sources.last().unwrap(),
                    Record { text: text.clone(), error_pages },
                    policy,
                );
            }
        }
        Self { gate: builder.build().await.unwrap(), text, sources, _folder: folder }
    }

    async fn issue(&self, source: &str, reading: &str, bound: &str) -> Result<String, Error> {
        *self.text.lock().unwrap() = reading.to_owned();
        let mut request = IssueRequest::new("agent:a", "refund", source, "1h");
        request.bind.insert("/x".to_owned(), json(bound));
        Ok(self.gate.issue("test", request).await?.token)
    }

    async fn check(&self, token: &str, reading: &str, bound: &str) -> Result<String, Error> {
        *self.text.lock().unwrap() = reading.to_owned();
        let arguments = Some(json(&format!(r#"{{"x":{bound}}}"#)));
        let request = CheckRequest { arguments, ..CheckRequest::new(token, "agent:a", "refund") };
        Ok(self.gate.check("test", &request).await?.reason.to_string())
    }

    /// How many verdicts the log holds.
    async fn verify(&self) -> u64 {
        let log: String = self.gate.export(None).await.unwrap().1.try_collect().await.unwrap();
        regrant::verify(&Engine::new().unwrap(), log.as_bytes(), &self.gate.public_key(), &[])
            .unwrap()
            .verdicts
    }
}

fn json(text: &str) -> Json {
    serde_json::value::RawValue::from_string(text.to_owned()).unwrap()
}

fn document() -> impl Strategy<Value = String> {
    let leaves =
        select(&["0", "1", "2.0", "null", "true", r#""a\n""#, "{ }", "[\n]"][..]).prop_map(str::to_owned);
    leaves.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 1..4).prop_map(|items| format!("[{}]", items.join(",\r\n"))),
            3 => prop::collection::btree_map(select(&["a", "b", "c"][..]), inner, 1..4).prop_map(|members| {
                let members: Vec<_> = members.iter().map(|(key, value)| format!(r#""{key}": {value}"#)).collect();
                format!("{{{}}}", members.join(","))
            }),
        ]
    })
}

#[tokio::test]
async fn every_committed_record_replays() {
    let setting = Setting::new().await;
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(7468), ..Config::default() });
    let cases = (select(setting.sources.clone()), document(), document(), document(), document());
    let (mut reasons, mut verdicts) = (std::collections::BTreeSet::new(), 0);
    for _ in 0..600 {
        let (source, before, after, bound, other) = cases.new_tree(&mut runner).unwrap().current();
        let Ok(token) = setting.issue(&source, &before, &bound).await else { continue };
        for (reading, argument) in [(&before, &bound), (&after, &bound), (&before, &other)] {
            reasons.insert(setting.check(&token, reading, argument).await.unwrap());
            verdicts += 1;
        }
    }
    for reason in ["source_unchanged", "source_changed", "subject_gone", "malformed", "wrong_arguments"] {
        assert!(reasons.contains(reason), "{reason} never came up");
    }
    assert_eq!(setting.verify().await, verdicts);
}

#[tokio::test]
async fn what_would_not_fit_in_a_record_is_refused() {
    let setting = Setting::new().await;
    let huge = format!("\"{}\"", "x".repeat(9 * MIB));
    let small = r#"{"c":1}"#;
    let is_invalid = |result: Result<String, Error>, name: &str| matches!(result, Err(Error::Invalid { field, message }) if field == name && message.contains("1 MiB"));
    assert!(is_invalid(setting.issue("s0", small, &huge).await, "bind"));
    let token = setting.issue("s0", small, "1").await.unwrap();
    assert!(is_invalid(setting.check(&token, small, &huge).await, "arguments"));

    // 4 MiB, in which each `0,` that the rules pass over becomes `null,`.
    let growing = format!(r#"{{"c":1,"a":[{}0]}}"#, "0,".repeat(2 * MIB));
    assert!(matches!(setting.issue("s0", &growing, "1").await, Err(Error::Unreachable(_))));
    assert_eq!(setting.check(&token, &growing, "1").await.unwrap(), "incomplete");
    assert_eq!(setting.verify().await, 1);
}
