//! The proxy in front of a Streamable HTTP server.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::Path,
    http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header},
    response::{IntoResponse, Response},
};
use hyper::body::Incoming;
use regrant_gate::{
    NotRenewed,
    support::{cause::root_cause, digest},
};
use regrant_sources::net;
use tokio::sync::Semaphore;

use super::{
    Check, Proxy, Unchecked,
    exchange::{Exchange, refuse},
    headers,
    owners::Owners,
};
use crate::{
    CheckRequest, Error, IssueRequest, Issued, Record,
    config::McpFront,
    serve::{
        Host, Shared,
        api::Introspection,
        host::Way,
        limits::{STREAMS_WITHOUT_GRANT, UPSTREAM_TIME},
        listen::Stopping,
        problem::Problem,
    },
};

pub struct Front {
    /// The name under which evidence records its checks.
    pub(super) key: String,
    pub(super) settings: Arc<McpFront>,
    pub(super) upstream: net::http::Client,
    pub(super) memory: Arc<Memory>,
}

/// What it remembers of its clients. A reload keeps that.
pub(super) struct Memory {
    pub owners: Owners,
    pub streams_without_grant: Arc<Semaphore>,
    /// For the clients that have shown a grant.
    pub proxy: Proxy,
    /// For the others, so that they can fill no table that the first need.
    pub proxy_without_grant: Proxy,
}

impl Front {
    pub fn new(name: &str, settings: Arc<McpFront>, earlier: Option<&Self>) -> Result<Self, Error> {
        let upstream = net::http::Client::new(&settings.upstream, settings.ca_file.as_deref());
        let upstream = upstream.map_err(|error| error.within(&format!("mcp.{name}")))?;
        let fresh = || Memory {
            owners: Owners::new(),
            streams_without_grant: Arc::new(Semaphore::new(STREAMS_WITHOUT_GRANT)),
            proxy: Proxy::new(),
            proxy_without_grant: Proxy::new(),
        };
        let memory = earlier.map_or_else(|| Arc::new(fresh()), |earlier| earlier.memory.clone());
        Ok(Self { key: format!("mcp:{name}"), settings, upstream, memory })
    }

    /// Sends a request to the server, with its credentials.
    pub(super) async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: String,
    ) -> Result<http::Response<Incoming>, String> {
        let request = Request::builder().method(method).uri(self.settings.upstream.as_str());
        let mut request = request.body(body.into()).map_err(|error| error.to_string())?;
        *request.headers_mut() = headers;
        request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        request.headers_mut().extend(self.settings.headers.clone());
        let answer = tokio::time::timeout(UPSTREAM_TIME, self.upstream.send(request)).await;
        answer.map_err(|_| "no answer began within an hour")?.map_err(|error| root_cause(&error).to_string())
    }

    /// What a session is remembered by.
    pub(super) fn session_key(&self, id: &str) -> String {
        digest::fingerprint(&[&self.key, id])
    }
}

fn unchecked(error: Error) -> Unchecked {
    if let Error::Unjustified { .. } = error {
        return Unchecked::Unjustified;
    }
    tracing::error!(%error, "an MCP call could not be checked");
    if let Error::Invalid { .. } | Error::Conflict = error { Unchecked::ForGood } else { Unchecked::ForNow }
}

impl Check for (Arc<Host>, Arc<Front>) {
    async fn check(&self, request: &CheckRequest) -> Result<Record, Unchecked> {
        self.0.check_and_renew(Way::Keyless(&self.1.key), request).await.map_err(unchecked)
    }

    async fn renew(&self, request: &CheckRequest) -> Result<(), NotRenewed> {
        self.0.renew(Way::Keyless(&self.1.key), request).await
    }

    async fn introspect(&self, token: &str, read: bool) -> Result<Option<Introspection>, Unchecked> {
        let Some(grant) = self.0.gate.introspect(token).await.map_err(unchecked)? else { return Ok(None) };
        let refusal =
            if read { self.0.gate.refusal_of(&self.1.key, token).await.map_err(unchecked)? } else { None };
        Ok(Some(Introspection { refusal, ..grant.into() }))
    }

    async fn ask(&self, request: IssueRequest) -> Result<Issued, Unchecked> {
        self.0.gate.issue(&self.1.key, request).await.map_err(unchecked)
    }
}

pub async fn front(
    host: Shared,
    Path(name): Path<String>,
    stopping: Option<Extension<Stopping>>,
    method: Method,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Response> {
    let front = host.settings().mcp.get(&name).cloned().ok_or_else(|| {
        Problem::new(StatusCode::NOT_FOUND, "not_found", "no [mcp] has this name").into_response()
    })?;
    // The specification's defence against DNS rebinding.
    let is_allowed = |origin: &HeaderValue| front.settings.origins.iter().any(|allowed| origin == allowed);
    if !headers.get_all(header::ORIGIN).iter().all(is_allowed) {
        return Err(refuse(StatusCode::FORBIDDEN, "this Origin is not among the configured origins"));
    }
    headers::check_single(&headers).map_err(IntoResponse::into_response)?;
    let mut exchange = Exchange::begin(host.0.clone(), front, &headers).await?;
    let (message, _received) = match method {
        Method::GET | Method::DELETE => {
            (exchange.screen_bodiless(&method, &headers).await.map(|()| String::new())?, None)
        }
        Method::POST => {
            let body = exchange.read(body).await.map_err(IntoResponse::into_response)?;
            (exchange.screen(&headers, &body).await?, Some(body))
        }
        _ => return Err(StatusCode::METHOD_NOT_ALLOWED.into_response()),
    };
    exchange.forward(method, &headers, message, stopping.map(|Extension(stopping)| stopping)).await
}
