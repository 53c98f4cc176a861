//! The proxy in front of a Streamable HTTP server.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::Path,
    http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::StreamExt;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;

use super::{
    Check, Client, MAX_MESSAGE, Outcome, Proxy, Unchecked,
    events::Events,
    message::{self, INTERNAL_ERROR, INVALID_REQUEST, Id, METHOD_NOT_FOUND, Message, Rejection, rejection},
};
use crate::{
    CheckRequest, Error, Record,
    config::McpFront,
    error::root_cause,
    layer::{GRANT_HEADER, single_header},
    net,
    serve::{Host, Shared, json, problem::Problem},
    text,
};

const HEADER_MISMATCH: i32 = -32020;
/// Besides these, only `Mcp-*` headers pass, so no key, grant or cookie reaches the server.
const TO_SERVER: [&str; 4] = ["accept", "last-event-id", "traceparent", "tracestate"];
const TO_CLIENT: [&str; 5] = ["content-type", "cache-control", "x-accel-buffering", "allow", "retry-after"];

pub struct Front {
    /// The name under which evidence records its checks.
    key: String,
    settings: McpFront,
    upstream: net::http::Client,
    proxy: Proxy,
}

impl Front {
    pub fn new(name: &str, settings: McpFront) -> Result<Self, Error> {
        let upstream = net::http::Client::new(&settings.upstream, settings.ca_file.as_deref());
        let upstream = upstream.map_err(|error| error.within(&format!("mcp.{name}")))?;
        Ok(Self {
            key: format!("mcp:{name}"),
            proxy: Proxy::new(settings.scopes.clone()),
            upstream,
            settings,
        })
    }
}

impl Check for (&Host, &Front) {
    async fn check(&self, request: &CheckRequest) -> Result<Record, Unchecked> {
        self.0.check(&self.1.key, request).await.map_err(|error| {
            tracing::error!(%error, "an MCP call could not be checked");
            if let Error::Invalid { .. } = error { Unchecked::ForGood } else { Unchecked::ForNow }
        })
    }
}

fn reply(status: StatusCode, json: String) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], json).into_response()
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        reply(StatusCode::BAD_REQUEST, self.text)
    }
}

pub async fn front(
    host: Shared,
    Path(name): Path<String>,
    method: Method,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Response> {
    let front = host.mcp.get(&name).ok_or_else(|| {
        Problem::new(StatusCode::NOT_FOUND, "not_found", "no [mcp] has this name").into_response()
    })?;
    let forbidden = |why| reply(StatusCode::FORBIDDEN, rejection(None, INVALID_REQUEST, why).text);
    // The specification's defence against DNS rebinding.
    if !headers
        .get_all(header::ORIGIN)
        .iter()
        .all(|origin| front.settings.origins.iter().any(|allowed| origin == allowed))
    {
        return Err(forbidden("this Origin is not among the configured origins"));
    }
    if headers
        .keys()
        .any(|name| name.as_str().starts_with("mcp-") && single_header(&headers, name.as_str()).is_none())
    {
        return Err(
            rejection(None, HEADER_MISMATCH, "an Mcp- header is repeated, or is not ASCII").into_response()
        );
    }
    let token = single_header(&headers, GRANT_HEADER).map(str::to_owned);
    let session = match single_header(&headers, "mcp-session-id") {
        Some(session) => text::fingerprint(&[session]),
        // With no session, each exchange stands alone, and ids repeat from one client to the next.
        None => hex::encode(text::random::<16>().map_err(|error| Problem::from(error).into_response())?),
    };
    let recipient = front
        .settings
        .recipient
        .of(&headers)
        .ok_or_else(|| forbidden("the gateway in front did not name one recipient"))?;
    let mut exchange = Exchange {
        front: front.clone(),
        client: Client { session, token, recipient: recipient.to_owned() },
        id: None,
        is_alone: !headers.contains_key("mcp-session-id"),
    };
    let body = match method {
        Method::GET | Method::DELETE => String::new(),
        Method::POST => {
            exchange
                .screen(&host, &headers, json::read_text(body).await.map_err(IntoResponse::into_response)?)
                .await?
        }
        _ => return Err(StatusCode::METHOD_NOT_ALLOWED.into_response()),
    };
    let id = exchange.id.clone();
    exchange.forward(method, &headers, body).await.map_err(|why| {
        tracing::warn!(mcp = name, error = why, "the MCP server failed");
        reply(
            StatusCode::BAD_GATEWAY,
            rejection(id.as_ref(), INTERNAL_ERROR, "the MCP server gave no whole answer").text,
        )
    })
}

/// One HTTP request and its response.
struct Exchange {
    front: Arc<Front>,
    client: Client,
    /// The JSON-RPC request that it carries.
    id: Option<Id>,
    is_alone: bool,
}

impl Drop for Exchange {
    fn drop(&mut self) {
        match &self.id {
            _ if self.is_alone => self.front.proxy.forget(&self.client.session),
            Some(id) => self.front.proxy.abandon(&self.client.session, &id.key),
            None => {}
        }
    }
}

impl Exchange {
    /// The body to send to the server, or else the response for the client.
    async fn screen(&mut self, host: &Host, headers: &HeaderMap, body: String) -> Result<String, Response> {
        let message = self.front.proxy.parse(&body).map_err(|rejection| match rejection.code {
            // From 2026-07-28 on, an unknown method is 404. Before, a 404 meant that the session had ended.
            METHOD_NOT_FOUND => reply(
                if headers.contains_key("mcp-method") { StatusCode::NOT_FOUND } else { StatusCode::OK },
                rejection.text,
            ),
            _ => rejection.into_response(),
        })?;
        if let Message::Request(request) = &message {
            check_headers(request, headers).map_err(IntoResponse::into_response)?;
            self.id = Some(request.id.clone());
        } else {
            let method = if let Message::Notification { method, .. } = &message {
                Some(method.as_str())
            } else {
                None
            };
            if headers.contains_key("mcp-name")
                || single_header(headers, "mcp-method").is_some_and(|named| Some(named) != method)
            {
                return Err(rejection(
                    None,
                    HEADER_MISMATCH,
                    "Mcp-Method or Mcp-Name does not match the body",
                )
                .into_response());
            }
        }
        match self.front.proxy.client_sent(&(host, &*self.front), &self.client, message).await {
            Outcome::Forward => Ok(body),
            Outcome::Substitute(other) => Ok(other),
            Outcome::Reply(answer) => Err(reply(StatusCode::OK, answer)),
            Outcome::Reject(rejection) => {
                // The id is another request's.
                self.id = None;
                Err(rejection.into_response())
            }
            Outcome::Discard => Err(StatusCode::ACCEPTED.into_response()),
        }
    }

    async fn forward(self, method: Method, headers: &HeaderMap, body: String) -> Result<Response, String> {
        let ends_session = method == Method::DELETE;
        let mut request = Request::builder()
            .method(method)
            .uri(self.front.settings.upstream.as_str())
            .body(body.into())
            .map_err(|error| error.to_string())?;
        *request.headers_mut() = passing(headers, &TO_SERVER);
        request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        request.headers_mut().extend(self.front.settings.headers.clone());
        let (head, body) = self
            .front
            .upstream
            .send(request)
            .await
            .map_err(|error| root_cause(&error).to_string())?
            .into_parts();
        if ends_session && head.status.is_success() {
            self.front.proxy.forget(&self.client.session);
        }
        let is_stream = single_header(&head.headers, "content-type")
            .is_some_and(|media_type| media_type.starts_with("text/event-stream"));
        let body = if is_stream { self.stream(body) } else { self.whole(body).await? };
        Ok((head.status, passing(&head.headers, &TO_CLIENT), body).into_response())
    }

    fn server_sent(&self, message: &str) -> Option<String> {
        self.front.proxy.server_sent(
            &self.client.session,
            self.id.as_ref().map(|id| id.key.as_str()),
            message,
        )
    }

    async fn whole(self, body: Incoming) -> Result<Body, String> {
        let bytes =
            Limited::new(body, MAX_MESSAGE).collect().await.map_err(|error| error.to_string())?.to_bytes();
        Ok(self.server_sent(&String::from_utf8_lossy(&bytes)).map_or(bytes.into(), Body::from))
    }

    /// Dropping it closes the server's stream too, which is how a client cancels.
    fn stream(self, body: Incoming) -> Body {
        let mut events = Events::default();
        Body::from_stream(body.into_data_stream().map(move |chunk| {
            let whole =
                events.push(&chunk.map_err(|error| error.to_string())?, |data| self.server_sent(data));
            whole.ok_or_else(|| "an event is over the limit of 64 MiB".to_owned())
        }))
    }
}

fn passing(headers: &HeaderMap, allowed: &[&str]) -> HeaderMap {
    let passing = headers
        .iter()
        .filter(|(name, _)| name.as_str().starts_with("mcp-") || allowed.contains(&name.as_str()));
    passing.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Something behind the proxy may go by these headers, so they must say what the checked body says.
fn check_headers(request: &message::Request, headers: &HeaderMap) -> Result<(), Rejection> {
    let decoded =
        |value: &str| match value.strip_prefix("=?base64?").and_then(|value| value.strip_suffix("?=")) {
            Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
            None => Some(value.into()),
        };
    let mirrored = [
        ("mcp-method", Some(&request.method)),
        ("mcp-name", request.name.as_ref()),
        ("mcp-protocol-version", request.revision.as_ref()),
    ];
    let differs = |(name, in_body): &(&str, Option<&String>)| match (single_header(headers, name), in_body) {
        (Some(value), Some(in_body)) => decoded(value).is_none_or(|value| value != in_body.as_bytes()),
        (None, Some(_)) => request.revision.is_some(),
        (value, None) => value.is_some() && *name == "mcp-name",
    };
    match mirrored.iter().find(|header| differs(header)) {
        Some((name, _)) => Err(rejection(
            Some(&request.id),
            HEADER_MISMATCH,
            &format!("the header {name} is missing, or does not match the body"),
        )),
        None => Ok(()),
    }
}
