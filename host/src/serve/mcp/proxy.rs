//! What to do with each message, whatever the transport.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use regrant_json::Document;

use super::{
    message::{INTERNAL_ERROR, INVALID_REQUEST, Id, Message, Rejection, Request, Unchecked, rejection},
    session::{Call, Session, Table},
};
use crate::{CheckRequest, Decision, Record, text};

/// The gate, wherever it is. The implementation logs the cause of a failure.
pub trait Check: Sync {
    fn check(&self, request: &CheckRequest) -> impl Future<Output = Result<Record, Unchecked>> + Send;
}

/// Whose message it is.
#[derive(Clone)]
pub struct Client {
    pub session: String,
    pub token: Option<String>,
    pub recipient: String,
}

pub enum Outcome {
    /// Send the message to the server as it is.
    Forward,
    /// Send this to the server in its place.
    Substitute(String),
    /// Send this back to the client.
    Reply(String),
    Reject(Rejection),
    Discard,
}

pub struct Proxy {
    scopes: BTreeMap<String, String>,
    sessions: Mutex<Table<Session>>,
    /// The ALLOWs of the calls that the server has paused with `input_required`.
    paused: Mutex<Table<Vec<String>>>,
}

impl Proxy {
    pub fn new(scopes: BTreeMap<String, String>) -> Self {
        Self { scopes, sessions: Mutex::default(), paused: Mutex::default() }
    }

    pub fn parse(&self, text: &str) -> Result<Message, Rejection> {
        Message::parse(text, &self.scopes)
    }

    fn session<R>(&self, session: &str, work: impl FnOnce(&mut Session) -> R) -> Option<R> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner).with(session, Session::is_idle, work)
    }

    fn paused<R>(
        &self,
        call: &CheckRequest,
        method: &str,
        state: &str,
        work: impl FnOnce(&mut Vec<String>) -> R,
    ) -> Option<R> {
        let key = text::fingerprint(&[&call.digest().ok()?, method, state]);
        self.paused.lock().unwrap_or_else(PoisonError::into_inner).with(&key, Vec::is_empty, work)
    }

    /// The client has stopped waiting for a request.
    pub fn abandon(&self, session: &str, id: &str) {
        self.session(session, |session| session.abandon(id));
    }

    /// The session is over. No answer to its questions will be passed on.
    pub fn forget(&self, session: &str) {
        self.session(session, std::mem::take);
    }

    /// It finishes on its first poll unless it has to ask the gate.
    pub async fn client_sent(&self, gate: &impl Check, client: &Client, message: Message) -> Outcome {
        match message {
            Message::Request(request) => self.request(gate, client, request).await,
            Message::Answer(id) => self.answer(gate, client, &id).await,
            Message::Notification { cancels, .. } => {
                cancels.inspect(|id| self.abandon(&client.session, &id.key));
                Outcome::Forward
            }
        }
    }

    async fn request(&self, gate: &impl Check, client: &Client, request: Request) -> Outcome {
        let id = request.id.key.clone();
        if self.session(&client.session, |session| session.begin(&id)) != Some(true) {
            return Outcome::Reject(rejection(
                Some(&request.id),
                INVALID_REQUEST,
                "this id is in use, or too many requests are under way",
            ));
        }
        let forward = |call| match self.session(&client.session, |session| session.forward(&id, call)) {
            Some(true) => Outcome::Forward,
            _ => Outcome::Discard,
        };
        let Some(scope) = request.scope.clone() else { return forward(None) };
        let (token, recipient, arguments) =
            (client.token.clone(), client.recipient.clone(), request.arguments.clone());
        let mut check = CheckRequest { token, recipient, scope, arguments, continues: None };
        // A client's word that the call was paused is not enough: without the server's, it is a new call.
        check.continues = request
            .resumes
            .as_ref()
            .and_then(|state| self.paused(&check, &request.method, state, Vec::pop)?);

        match gate.check(&check).await {
            Ok(record) if record.allows() => {
                let call = Arc::new(Call {
                    request,
                    check,
                    record_id: record.record_id.into(),
                    refusal: Default::default(),
                });
                forward(Some(call))
            }
            outcome => {
                let may_retry = outcome
                    .as_ref()
                    .ok()
                    .is_none_or(|record| record.decision == Decision::RefusedUnreachable);
                if let (Some(record_id), Some(state), true) = (&check.continues, &request.resumes, may_retry)
                {
                    self.paused(&check, &request.method, state, |paused| paused.push(record_id.clone()));
                }
                self.abandon(&client.session, &id);
                Outcome::Reply(request.refusal(&outcome))
            }
        }
    }

    /// Under 2025-11-25, a call waits inside the server for the client's answer. Time has passed, so
    /// every call that may be waiting is checked again before the answer lets it go on.
    async fn answer(&self, gate: &impl Check, client: &Client, id: &Id) -> Outcome {
        let Some(waiting) =
            self.session(&client.session, |session| session.questions.remove(&id.key)).flatten()
        else {
            return Outcome::Discard;
        };
        let mut refused = false;
        for call in waiting {
            let mut record_id = call.record_id.lock().await;
            match gate.check(&CheckRequest { continues: record_id.clone(), ..call.check.clone() }).await {
                Ok(record) if record.allows() => *record_id = record.record_id,
                outcome => drop(call.refusal.set(call.request.refusal(&outcome))),
            }
            refused |= call.refusal.get().is_some();
        }
        match refused {
            true => Outcome::Substitute(
                rejection(Some(id), INTERNAL_ERROR, "the call that asked this is no longer allowed").text,
            ),
            false => Outcome::Forward,
        }
    }

    /// Notes what the server sent, and returns what the client is to get in its place, if anything.
    /// `about` is the id of the request on whose stream it came, if the transport has streams.
    pub fn server_sent(&self, session: &str, about: Option<&str>, text: &str) -> Option<String> {
        let document = Document::parse_envelope(text, 400).ok()?;
        let root = document.root();
        let id = root.get("id").and_then(Id::of);
        match (root.get("method").and_then(|method| method.as_str()).as_deref(), id) {
            (Some(method), Some(id)) => self.session(session, |session| {
                session.ask(id.key, if method == "ping" { Vec::new() } else { session.waiting(about) });
                None
            })?,
            (Some("notifications/cancelled"), None) => {
                let id = Id::of(root.get("params")?.get("requestId")?)?;
                self.session(session, |session| session.questions.remove(&id.key)).and(None)
            }
            (None, Some(id)) => {
                let call = self.session(session, |session| session.end(&id.key))??;
                let field = |name| root.get("result")?.get(name)?.as_str();
                if call.refusal.get().is_none() && field("resultType").as_deref() == Some("input_required") {
                    let record_id = call.record_id.try_lock().ok()?.clone()?;
                    self.paused(
                        &call.check,
                        &call.request.method,
                        &field("requestState").unwrap_or_default(),
                        |paused| paused.push(record_id),
                    );
                }
                call.refusal.get().cloned()
            }
            _ => None,
        }
    }
}
