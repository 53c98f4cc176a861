//! The seven scenarios on a live source, with each change made at the source itself.

use std::{process::Stdio, sync::Arc, time::Duration};

use serde_json::{Value, json, value::to_raw_value};
use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, process::Command};

use super::{
    Failure, Outcome,
    packet::{Report, Row},
};
use crate::{
    CheckRequest, Decision, Engine, Gate, IssueRequest, Policy, Source, config::Config, evidence::SigningKey,
    source::Subject, store::Store,
};

pub const RECIPIENT: &str = "agent:worker-3";
pub const SCOPE: &str = "read:credentials:dev";

/// Whatever can change the source.
pub trait Driver {
    async fn set(&mut self, state: &Value) -> Result<(), Failure>;
    async fn down(&mut self) -> Result<(), Failure>;
    async fn up(&mut self) -> Result<(), Failure>;
}

/// A real gate on one source, with a store that lasts as long as it does.
pub struct Trial {
    pub gate: Gate,
    pub source: String,
    pub subject: Subject,
    _state: TempDir,
}

enum Twist {
    Nothing,
    Expire,
    NoGrant,
    Down,
    Set { role: &'static str, scope_ceiling: &'static str, recipient: &'static str },
}

impl Trial {
    pub async fn new(
        name: &str,
        source: Arc<dyn Source>,
        policy: Policy,
        subject: Subject,
    ) -> Result<Self, crate::Error> {
        let state = tempfile::tempdir().map_err(crate::Error::store)?;
        let store = Store::sqlite(
            &state.path().join("regrant.db"),
            SigningKey::load_or_create(&state.path().join("signing.key"))?,
        )
        .await?;
        let gate = Gate::builder(Engine::for_few_calls()?, store)
            .source(name, source, Policy { observe: false, ..policy })
            .build()
            .await?;
        Ok(Self { gate, source: name.to_owned(), subject, _state: state })
    }

    pub fn state(&self, role: &str, scope_ceiling: &str, recipient: &str) -> Value {
        json!({ "subject": self.subject, "recipient": recipient, "role": role, "scope_ceiling": scope_ceiling })
    }

    pub fn request(&self, ttl: &str) -> IssueRequest {
        IssueRequest {
            subject: Some(self.subject.clone()),
            ..IssueRequest::new(RECIPIENT, SCOPE, &self.source, ttl)
        }
    }

    pub async fn seven(&self, driver: &mut impl Driver) -> Result<Report, Failure> {
        let set = |role, scope_ceiling, recipient| Twist::Set { role, scope_ceiling, recipient };
        let scenarios = [
            ("in date, source unchanged", Twist::Nothing, Decision::Allow),
            ("expired", Twist::Expire, Decision::Block),
            (
                "in date, source changed",
                set("restricted", "read:logs:dev", RECIPIENT),
                Decision::RefusedStale,
            ),
            ("in date, source unreachable", Twist::Down, Decision::RefusedUnreachable),
            ("no grant", Twist::NoGrant, Decision::Block),
            (
                "in date, the source names another recipient",
                set("dev-reader", SCOPE, "agent:worker-8"),
                Decision::RefusedStale,
            ),
            (
                "in date, scope narrowed at the source",
                set("dev-reader", "read:credentials:dev:public", RECIPIENT),
                Decision::RefusedStale,
            ),
        ];
        let mut results = Vec::new();
        for (number, (description, twist, expected)) in (1..).zip(scenarios) {
            let (ttl_only, record) = self
                .play(driver, twist)
                .await
                .map_err(|failure| failure.about(format_args!("scenario {number}")))?;
            let id = to_raw_value(&number).map_err(Failure::gate)?;
            results.push(Row {
                id,
                description: description.to_owned(),
                expected: Some(expected),
                ttl_only,
                record,
            });
        }
        Ok(Report { clock: format!("live, on the source {}", self.source), results })
    }

    async fn play(
        &self,
        driver: &mut impl Driver,
        twist: Twist,
    ) -> Result<(Decision, crate::Record), Failure> {
        driver.set(&self.state("dev-reader", SCOPE, RECIPIENT)).await?;
        let token = match twist {
            Twist::NoGrant => None,
            Twist::Expire => Some(self.gate.issue("packet", self.request("10ms")).await?.token),
            _ => Some(self.gate.issue("packet", self.request("72h")).await?.token),
        };
        let call = CheckRequest { token, ..CheckRequest::new("", RECIPIENT, SCOPE) };
        match twist {
            Twist::Nothing | Twist::NoGrant => {}
            Twist::Expire => tokio::time::sleep(Duration::from_millis(20)).await,
            Twist::Down => driver.down().await?,
            Twist::Set { role, scope_ceiling, recipient } => {
                driver.set(&self.state(role, scope_ceiling, recipient)).await?
            }
        }
        let verdicts = (self.gate.expiry_only(&call).await, self.gate.check("packet", &call).await);
        // Whatever went wrong, the user's source is not left down.
        if let Twist::Down = twist {
            driver.up().await?;
        }
        Ok((verdicts.0?, verdicts.1?))
    }
}

/// The user's own command line, run by their shell.
struct Script<'a>(&'a str);

impl Script<'_> {
    async fn call(&self, verb: &'static str, input: String) -> Result<(), Failure> {
        let mut command = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
        command.arg(if cfg!(windows) { "/C" } else { "-c" }).arg(format!("{} {verb}", self.0));
        // What it prints must not get into the table.
        let mut child = command.stdin(Stdio::piped()).stdout(std::io::stderr()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A driver need not read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let status = child.wait().await?;
        if status.success() {
            Ok(())
        } else {
            Err(Failure::usage(format_args!("the driver failed at `{verb}` ({status})")))
        }
    }
}

impl Driver for Script<'_> {
    async fn set(&mut self, state: &Value) -> Result<(), Failure> {
        self.call("set", format!("{state}\n")).await
    }

    async fn down(&mut self) -> Result<(), Failure> {
        self.call("down", String::new()).await
    }

    async fn up(&mut self) -> Result<(), Failure> {
        self.call("up", String::new()).await
    }
}

pub async fn run(config: &Config, name: &str, driver: &str, subject: Option<Subject>, json: bool) -> Outcome {
    let (source, policy) = config.source(name)?.clone();
    let trial = Trial::new(name, source, policy, subject.unwrap_or_else(|| RECIPIENT.into()))
        .await
        .map_err(|error| config.locate(error))?;
    trial.seven(&mut Script(driver)).await?.print(json)
}
