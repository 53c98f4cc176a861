//! The HTTP API and the gateway endpoints. Every decision goes through [`Gate::check`].

mod answers;
mod api;
mod audit;
mod authzen;
mod body;
mod caller;
mod connections;
mod descriptors;
mod forward;
mod json;
pub(crate) mod limits;
mod listen;
pub(crate) mod mcp;
mod metrics;
mod openapi;
mod problem;
mod retention;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use axum::{
    Router,
    http::StatusCode,
    middleware::{map_response, map_response_with_state},
    routing::{any, get, post},
};
use tokio::task::JoinSet;

use self::{body::Bodies, caller::Keys, metrics::Metrics, problem::Problem};
use crate::{
    CheckRequest, Error, Gate, Record,
    config::{Config, ForwardAuth},
};

pub use self::listen::{Listener, serve};

struct Host {
    gate: Gate,
    /// Archiving ends with the host.
    _retention: Option<JoinSet<()>>,
    keys: Keys,
    metrics: Metrics,
    bodies: Bodies,
    /// What the AuthZEN metadata calls this host, unless it goes by the request's `Host`.
    public_url: Option<String>,
    scheme: &'static str,
    forward_auth: BTreeMap<String, ForwardAuth>,
    mcp: BTreeMap<String, Arc<mcp::Front>>,
}

type Shared = axum::extract::State<Arc<Host>>;

impl Host {
    /// The body of a caller who has shown a key.
    async fn body(&self, body: axum::body::Body) -> Result<body::Text, Problem> {
        body::read(&self.bodies.of_key_holders, body).await
    }

    async fn check(&self, key: &str, request: &CheckRequest) -> Result<Record, Error> {
        self.observed(key, self.gate.check(key, request)).await
    }

    async fn check_without_key(&self, way_in: &str, request: &CheckRequest) -> Result<Record, Error> {
        self.observed(way_in, self.gate.check_without_key(way_in, request)).await
    }

    /// Counts and logs a check.
    async fn observed(
        &self,
        key: &str,
        check: impl Future<Output = Result<Record, Error>>,
    ) -> Result<Record, Error> {
        let started = Instant::now();
        let result = check.await;
        self.metrics.observe(&result, started.elapsed());
        if let Ok(record) = &result {
            let (id, grant, source) =
                (record.record_id.as_deref(), record.grant_id.as_deref(), record.source.as_deref());
            let (decision, reason, detail) =
                (record.decision.code(), record.reason.code(), record.detail.as_deref());
            match record.allows() {
                // Anyone can cause these, so they must not fill a disk by way of the log either.
                false if id.is_none() => tracing::debug!(decision, reason, key, "refused"),
                true => tracing::debug!(
                    decision,
                    reason,
                    key,
                    grant_id = grant,
                    source,
                    record_id = id,
                    "allowed"
                ),
                false => tracing::info!(
                    decision,
                    reason,
                    key,
                    grant_id = grant,
                    source,
                    record_id = id,
                    detail,
                    "refused"
                ),
            }
        }
        result
    }
}

/// Every route of a host.
pub fn router(gate: Gate, config: Config) -> Result<Router, Error> {
    let fronts = config
        .mcp
        .into_iter()
        .map(|(name, front)| Ok((name.clone(), Arc::new(mcp::Front::new(&name, front)?))));
    let host = Arc::new(Host {
        _retention: config.retention.map(|retention| retention::start(gate.clone(), retention)),
        gate,
        keys: Keys::new(config.keys),
        metrics: Metrics::new(),
        bodies: Bodies::new(config.budget),
        public_url: config.public_url,
        scheme: if config.tls.is_some() { "https" } else { "http" },
        forward_auth: config.forward_auth,
        mcp: fronts.collect::<Result<_, Error>>()?,
    });
    let router = Router::new()
        .route("/v1/check", post(api::check))
        .route("/v1/grants", post(api::issue).get(api::list))
        .route("/v1/grants/{grant_id}", get(api::show).delete(api::revoke))
        .route("/v1/grants/{grant_id}/approve", post(api::approve))
        .route("/v1/audit/export", get(audit::export))
        .route("/v1/audit/key", get(audit::key))
        .route("/v1/audit/records", get(audit::records))
        .route("/v1/audit/records/{record_id}", get(audit::record))
        .route("/v1/audit/prune", post(audit::prune))
        .route("/v1/forward-auth/{*rest}", any(forward::authorize))
        .merge(authzen::routes())
        .route_layer(map_response_with_state(host.clone(), answers::within_budget))
        .route("/mcp/{name}", any(mcp::front).layer(map_response(answers::without_budget)))
        .route("/healthz", get(api::health))
        .route("/metrics", get(metrics::export))
        .route("/openapi.json", get(openapi::document))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such route"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "invalid", "this route does not take that method")
        });
    Ok(router.with_state(host))
}
