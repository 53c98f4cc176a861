//! What a client's message is, and the answers that the proxy gives itself.

use std::collections::{BTreeMap, HashSet};

use regrant_json::{Document, Kind, Value};
use serde_json::{json, value::RawValue};

use crate::{Json, Record, net::http::encode, text::MAX_REQUEST};

pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INTERNAL_ERROR: i32 = -32603;
/// Outside the range that JSON-RPC and MCP reserve.
const REFUSED: i32 = 7468;

/// Requests that reach no data.
const UNCHECKED: [&str; 4] = ["initialize", "server/discover", "ping", "tools/list"];
const NOTIFICATIONS: [&str; 5] = [
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/progress",
    "notifications/roots/list_changed",
    "notifications/tasks/status",
];
/// Requests whose scope is `mcp:` and their method, with `:` for `/`.
const BY_METHOD: [&str; 11] = [
    "resources/list",
    "resources/templates/list",
    "prompts/list",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
    "tasks/get",
    "tasks/result",
    "tasks/list",
    "tasks/update",
    "tasks/cancel",
];

/// A JSON-RPC id: as written, and by value.
#[derive(Clone)]
pub struct Id {
    pub raw: String,
    pub key: String,
}

impl Id {
    pub fn of(value: Value<'_>) -> Option<Self> {
        // A JavaScript server would round any other number, and answer under another request's id.
        let is_safe_integer = value.raw().parse::<i64>().is_ok_and(|number| number.unsigned_abs() < 1 << 53);
        let usable = is_safe_integer || (value.kind() == Kind::String && value.raw().len() <= 512);
        usable.then(|| Self { raw: value.to_json(), key: value.to_canonical() })
    }
}

pub enum Message {
    Request(Request),
    Notification {
        method: String,
        cancels: Option<Id>,
    },
    /// To a request of the server's.
    Answer(Id),
}

pub struct Request {
    pub id: Id,
    pub method: String,
    /// What the `Mcp-Name` header repeats.
    pub name: Option<String>,
    /// The revision in `_meta`, which requests carry from 2026-07-28 on.
    pub revision: Option<String>,
    /// None if it passes unchecked.
    pub scope: Option<String>,
    pub arguments: Option<Json>,
    /// If it is the retry of a paused request: the `requestState` that it brings, or "".
    pub resumes: Option<String>,
}

/// A JSON-RPC error, for a message that is not passed on.
pub struct Rejection {
    pub code: i32,
    pub text: String,
    /// JSON-RPC forbids an answer to a notification.
    pub is_for_notification: bool,
}

/// Why a request has no verdict.
pub enum Unchecked {
    /// The gate is down or busy.
    ForNow,
    /// The request or the proxy's own set-up is at fault.
    ForGood,
}

pub fn rejection(id: Option<&Id>, code: i32, message: &str) -> Rejection {
    let id = id.map(|id| format!(r#""id":{},"#, id.raw)).unwrap_or_default();
    let error = json!({ "code": code, "message": format!("Regrant: {message}") });
    Rejection {
        code,
        text: format!(r#"{{"jsonrpc":"2.0",{id}"error":{error}}}"#),
        is_for_notification: false,
    }
}

impl Message {
    /// `scopes` names the tools whose scope is not `tool:NAME`.
    pub fn parse(text: &str, scopes: &BTreeMap<String, String>) -> Result<Self, Rejection> {
        let document =
            Document::parse_envelope(text, 0).map_err(|error| rejection(None, -32700, &error.to_string()))?;
        let root = document.root();
        let id = root.get("id").and_then(Id::of);
        let invalid = |why: &str| {
            let rejection =
                rejection(id.as_ref().filter(|_| root.get("method").is_some()), INVALID_REQUEST, why);
            Err(Rejection {
                is_for_notification: root.get("method").is_some() && root.get("id").is_none(),
                ..rejection
            })
        };
        // Refused only now that its id is known, so that the client is not left waiting.
        if text.len() > MAX_REQUEST {
            return invalid("the message is over the limit of 1 MiB");
        } else if let Some(flaw) = root.flaw(None) {
            return Err(rejection(id.as_ref(), -32700, &flaw.to_string()));
        }
        let params = root.get("params");
        let allowed = if root.get("method").is_some() { ["method", "params"] } else { ["result", "error"] };
        if root.kind() != Kind::Object
            || root
                .members()
                .any(|(key, _)| !["jsonrpc", "id"].iter().chain(&allowed).any(|known| *known == key))
        {
            return invalid("expected one JSON-RPC message, with no other members; batches are not accepted");
        }
        // Go's decoder, for one, would take "Name" for "name".
        if params.is_some_and(|params| has_twins(params, &["name", "uri", "arguments"])) {
            return invalid("two keys differ only in case");
        }
        match (root.get("method").map(Value::as_str), root.get("id"), id.clone()) {
            (Some(Some(method)), Some(_), Some(id)) => {
                Request::new(id, &method, params, scopes).map(Self::Request)
            }
            (Some(Some(method)), None, _) if NOTIFICATIONS.contains(&&*method) => {
                let cancels = params
                    .filter(|_| method == "notifications/cancelled")
                    .and_then(|params| Id::of(params.get("requestId")?));
                Ok(Self::Notification { method: method.into_owned(), cancels })
            }
            (None, _, Some(id)) => Ok(Self::Answer(id)),
            _ => invalid(
                "expected a request whose id is a string or a safe integer, an answer, or a notification that the proxy knows",
            ),
        }
    }
}

/// Whether two keys of any object in `value` differ only in case, or one of its own from one of `names`.
fn has_twins(value: Value<'_>, names: &[&str]) -> bool {
    let mut seen: HashSet<String> =
        names.iter().filter(|name| value.get(name).is_none()).map(|name| name.to_string()).collect();
    value
        .members()
        .any(|(key, child)| !seen.insert(key.to_uppercase().to_lowercase()) || has_twins(child, &[]))
        || value.elements().any(|child| has_twins(child, &[]))
}

impl Request {
    fn new(
        id: Id,
        method: &str,
        params: Option<Value<'_>>,
        scopes: &BTreeMap<String, String>,
    ) -> Result<Self, Rejection> {
        let param = |name| params?.get(name);
        let text = |value: Option<Value<'_>>| Some(value?.as_str()?.into_owned());
        let revision =
            text(param("_meta").and_then(|meta| meta.get("io.modelcontextprotocol/protocolVersion")));
        let resumes = param("requestState")
            .or(param("inputResponses"))
            .map(|_| text(param("requestState")).unwrap_or_default());
        let named = |key| {
            let name = text(param(key)).filter(|name| !name.is_empty());
            name.ok_or_else(|| {
                rejection(Some(&id), -32602, &format!("params.{key} must be a string that is not empty"))
            })
        };
        let only_tools = |filter: Value<'_>| {
            filter.kind() == Kind::Object
                && filter
                    .members()
                    .all(|(key, value)| key == "toolsListChanged" || value.as_bool() == Some(false))
        };
        let (name, scope, arguments) = match method {
            "tools/call" => {
                let name = named("name")?;
                let scope = scopes.get(&name).cloned().unwrap_or_else(|| format!("tool:{}", encode(&name)));
                (Some(name), Some(scope), param("arguments"))
            }
            "prompts/get" => named("name").map(|name| {
                (Some(name.clone()), Some(format!("prompt:{}", encode(&name))), param("arguments"))
            })?,
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => named("uri")
                .map(|uri| (Some(uri.clone()), Some(format!("resource:{}", encode(&uri))), terms(params)))?,
            "subscriptions/listen" if param("notifications").is_some_and(only_tools) => (None, None, None),
            _ if UNCHECKED.contains(&method) => (None, None, None),
            _ if BY_METHOD.contains(&method) => {
                (text(param("taskId")), Some(format!("mcp:{}", method.replace('/', ":"))), terms(params))
            }
            _ => {
                return Err(rejection(
                    Some(&id),
                    METHOD_NOT_FOUND,
                    "this method is not known to the proxy, and so is denied",
                ));
            }
        };
        let arguments = arguments.and_then(|arguments| RawValue::from_string(arguments.to_json()).ok());
        Ok(Self { id, method: method.to_owned(), name, revision, scope, arguments, resumes })
    }

    /// The answer to a request that was not allowed: for a tool, a result that the model will read.
    pub fn refusal(&self, outcome: &Result<Record, Unchecked>) -> String {
        let text = match outcome {
            Ok(record) => format!(
                "Regrant refused this call: {} ({}). {}",
                record.decision,
                record.reason,
                record.advice()
            ),
            Err(why) => format!(
                "Regrant could not check this call, so it was not made. {}",
                match why {
                    Unchecked::ForNow => "Retry later.",
                    Unchecked::ForGood => "Do not retry it; the proxy's log says what is wrong.",
                }
            ),
        };
        let (id, record) =
            (&self.id.raw, outcome.as_ref().ok().map(|record| record.clone().without_values()));
        if self.method != "tools/call" {
            let error = json!({ "code": if record.is_some() { REFUSED } else { INTERNAL_ERROR }, "message": text, "data": record });
            return format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#);
        }
        let mut result = serde_json::Map::from_iter([
            ("content".into(), json!([{ "type": "text", "text": text }])),
            ("isError".into(), true.into()),
        ]);
        result.extend(record.map(|record| ("_meta".into(), json!({ "regrant/record": record }))));
        result.extend(self.revision.as_ref().map(|_| ("resultType".into(), "complete".into())));
        format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, serde_json::Value::Object(result))
    }
}

/// The params that say what is asked for, without those that differ between a request and its retry.
fn terms(params: Option<Value<'_>>) -> Option<Value<'_>> {
    params?.retain(|key, _| !matches!(key, Ok("_meta" | "requestState" | "inputResponses")));
    params
}
