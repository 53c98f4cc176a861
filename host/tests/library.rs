//! The library as a gateway uses it: the real component and store, a custom source, a clock in hand.
#![cfg(test)]

#[path = "../../tests/vectors/run.rs"]
mod vectors;

use std::sync::{Arc, Mutex};

use axum::{Extension, Router, body::Body, routing::get};
use futures_util::TryStreamExt;
use http::{HeaderMap, Request};
use http_body_util::BodyExt;
use jiff::{SignedDuration, Timestamp};
use regrant::{
    CheckRequest, Engine, Error, Gate, GateLayer, IssueRequest, Policy, Record, Source, async_trait,
    evidence::SigningKey,
    source::{Reading, Subject, Unreachable},
    store::Store,
};
use tokio::sync::{Notify, RwLock};
use tower_service::Service;

#[test]
fn the_vectors_pass_through_the_component() {
    let engine = Engine::new().unwrap();
    vectors::run(|case| match engine.evaluate(case, Timestamp::UNIX_EPOCH) {
        Ok(record) => Ok((
            serde_json::to_string(&record).unwrap(),
            engine.expiry_only(case, Timestamp::UNIX_EPOCH).unwrap().to_string(),
        )),
        Err(Error::Invalid { field, message }) => Err((field, message)),
        Err(other) => panic!("{other}"),
    });
}

/// A source and a clock. A read takes the role as it begins, and ends once nobody holds `hold`.
struct World {
    role: Mutex<&'static str>,
    now: Mutex<Timestamp>,
    began: Notify,
    hold: RwLock<()>,
}

#[async_trait]
impl Source for World {
    fn address(&self) -> String {
        "world".to_owned()
    }

    async fn read(&self, _: &Subject) -> Result<Reading, Unreachable> {
        let document = format!(r#"{{"role":"{}"}}"#, self.role.lock().unwrap());
        self.began.notify_waiters();
        drop(self.hold.read().await);
        Ok(Reading::Document(document))
    }
}

struct Setting {
    gate: Gate,
    world: Arc<World>,
    call: CheckRequest,
    grant_id: String,
    folder: tempfile::TempDir,
}

async fn setting() -> Setting {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::sqlite(
        &folder.path().join("db"),
        SigningKey::load_or_create(&folder.path().join("key")).unwrap(),
    )
    .await
    .unwrap();
    let world = Arc::new(World {
        role: "admin".into(),
        now: Timestamp::now().into(),
        began: Notify::new(),
        hold: RwLock::new(()),
    });
    let clock = world.clone();
    let builder = Gate::builder(Engine::new().unwrap(), store)
        .source("world", world.clone(), Policy::default())
        .max_waiting(2);
    let gate = builder.clock(move || *clock.now.lock().unwrap()).build().await.unwrap();
    let issued = gate.issue("test", IssueRequest::new("agent:a", "refund", "world", "1h")).await.unwrap();
    Setting {
        call: CheckRequest::new(&issued.token, "agent:a", "refund"),
        grant_id: issued.grant.grant_id,
        gate,
        world,
        folder,
    }
}

impl Setting {
    /// Starts a check, and returns once its read has begun.
    async fn begin(&self) -> tokio::task::JoinHandle<String> {
        let (began, gate, call) = (self.world.began.notified(), self.gate.clone(), self.call.clone());
        let check = tokio::spawn(async move { gate.check("test", &call).await.unwrap().reason.to_string() });
        began.await;
        check
    }

    /// The reason of a check during whose read `meanwhile` happens.
    async fn reason_despite(&self, meanwhile: impl Future<Output = ()>) -> String {
        let hold = self.world.hold.write().await;
        let check = self.begin().await;
        meanwhile.await;
        drop(hold);
        check.await.unwrap()
    }

    async fn verified_verdicts(&self) -> u64 {
        let log: String = self.gate.export(None).await.unwrap().1.try_collect().await.unwrap();
        regrant::verify(&Engine::new().unwrap(), log.as_bytes(), &self.gate.public_key(), &[])
            .unwrap()
            .verdicts
    }
}

#[tokio::test]
async fn a_check_never_rests_on_a_read_that_began_before_it() {
    let setting = setting().await;
    let hold = setting.world.hold.write().await;
    let earlier = setting.begin().await;
    *setting.world.role.lock().unwrap() = "viewer";
    let later = tokio::time::timeout(std::time::Duration::from_secs(4), setting.begin())
        .await
        .expect("a read of its own");
    assert!(matches!(setting.gate.check("test", &setting.call).await, Err(Error::Overloaded)));
    drop(hold);
    assert_eq!([earlier.await.unwrap(), later.await.unwrap()], ["source_unchanged", "source_changed"]);
}

#[tokio::test]
async fn a_grant_that_ends_during_the_read_is_blocked() {
    let setting = setting().await;
    let advance = async |hours| *setting.world.now.lock().unwrap() += SignedDuration::from_hours(hours);
    assert_eq!(setting.reason_despite(async {}).await, "source_unchanged");
    assert_eq!(setting.reason_despite(advance(1)).await, "expired");
    assert_eq!(setting.verified_verdicts().await, 2);

    let setting = self::setting().await;
    assert_eq!(
        setting
            .reason_despite(async { drop(setting.gate.revoke("test", &setting.grant_id).await.unwrap()) })
            .await,
        "revoked"
    );
    assert_eq!(setting.verified_verdicts().await, 1);
}

#[tokio::test]
async fn nothing_is_allowed_once_the_store_has_been_removed() {
    let setting = setting().await;
    assert!(setting.gate.check("test", &setting.call).await.unwrap().allows());
    std::fs::remove_file(setting.folder.path().join("db")).unwrap();
    let error = setting.gate.check("test", &setting.call).await.unwrap_err();
    assert!(error.to_string().contains("removed or replaced"), "{error}");
    assert!(setting.gate.ready().await.is_err());
}

#[tokio::test]
async fn the_layer_lets_only_an_allow_through() {
    let Setting { gate, world, call, folder: _folder, .. } = setting().await;
    let layer = GateLayer::new(gate, "test", |request| {
        let scope = request.uri.path().strip_prefix("/tools/")?.to_owned();
        Some(CheckRequest { recipient: "agent:a".to_owned(), scope, ..CheckRequest::default() })
    });
    let tool = async |Extension(record): Extension<Record>, headers: HeaderMap| {
        format!("ran on {}, saw {} headers", record.decision, headers.len())
    };
    let mut app = Router::new().fallback(get(tool)).layer(layer);
    let mut send = async |path: &str, token: &str| {
        let response = app
            .call(Request::get(path).header("regrant-grant", token).body(Body::empty()).unwrap())
            .await
            .unwrap();
        (
            response.status().as_u16(),
            String::from_utf8(response.into_body().collect().await.unwrap().to_bytes().into()).unwrap(),
        )
    };
    let token = call.token.unwrap();
    assert_eq!(send("/tools/refund", &token).await, (200, "ran on ALLOW, saw 0 headers".to_owned()));
    for (path, token, status) in [
        ("/tools/refund", "forged", 403),
        ("/tools/delete", &token, 403),
        ("/other", &token, 403),
        ("/tools/*", &token, 400),
    ] {
        assert_eq!(send(path, token).await.0, status, "{path}");
    }
    *world.role.lock().unwrap() = "viewer";
    let (status, body) = send("/tools/refund", &token).await;
    assert!(status == 403 && body.contains("REFUSED_STALE") && !body.contains("viewer"), "{body}");
}

#[tokio::test]
async fn a_clock_that_is_set_back_revives_nothing() {
    let setting = setting().await;
    let set_clock = |hours| *setting.world.now.lock().unwrap() += SignedDuration::from_hours(hours);
    let reason =
        async |call: &CheckRequest| setting.gate.check("test", call).await.unwrap().reason.to_string();
    // The only record of the later time is about no grant at all, and is written during the check's read.
    let jump = async {
        set_clock(24 * 365);
        assert_eq!(reason(&CheckRequest::new("rg_unknown", "agent:b", "refund")).await, "no_grant");
        set_clock(-24 * 365);
    };
    assert_eq!(setting.reason_despite(jump).await, "expired");

    let request = IssueRequest::new("agent:a", "refund", "world", "1h");
    let later =
        CheckRequest::new(&setting.gate.issue("test", request).await.unwrap().token, "agent:a", "refund");
    assert_eq!([reason(&later).await, reason(&setting.call).await], ["source_unchanged", "expired"]);
}

#[tokio::test]
async fn a_store_opens_only_if_it_extends_the_noted_head() {
    let setting = setting().await;
    let path = |name| setting.folder.path().join(name);
    let key = || SigningKey::load(&path("key")).unwrap();
    Store::backup_sqlite(&path("db"), &path("backup")).unwrap();
    assert!(setting.gate.check("test", &setting.call).await.unwrap().allows());
    let in_use = Store::restore_sqlite(&path("db"), None, Some(&path("backup")), key()).await;
    assert!(in_use.unwrap_err().to_string().contains("a host is using it"));
    setting.gate.close().await.unwrap();
    assert!(!path("db-wal").exists());

    std::fs::copy(path("backup"), path("db")).unwrap();
    assert!(Store::sqlite(&path("db"), key()).await.err().unwrap().to_string().contains("regrant restore"));
    let restored = Store::restore_sqlite(&path("db"), None, None, key()).await.unwrap();
    assert_eq!((restored.revoked, restored.seq, restored.noted_seq), (1, 2, Some(2)));
    let store = Store::sqlite(&path("db"), key()).await.unwrap();
    let gate = Gate::builder(Engine::new().unwrap(), store).build().await.unwrap();
    assert_eq!(gate.check("test", &setting.call).await.unwrap().reason.to_string(), "revoked");
}
