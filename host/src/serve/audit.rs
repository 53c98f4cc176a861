//! The evidence.

use axum::{
    body::Body,
    extract::{Query, rejection::QueryRejection},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Shared, api,
    caller::{Caller, Issuer},
    json,
    problem::Problem,
};
use crate::evidence::Seal;

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Range {
    /// End at the last whole minute before this time.
    #[param(value_type = Option<String>, format = DateTime)]
    before: Option<Timestamp>,
}

/// Stream the evidence as JSON Lines that end in a checkpoint. Needs an issuer key.
#[utoipa::path(get, path = "/v1/audit/export", params(Range), responses(
    (status = 200, description = "The log; `Regrant-Records` counts its records", content_type = "application/jsonl"),
))]
pub async fn export(
    host: Shared,
    Issuer(caller): Issuer,
    range: Result<Query<Range>, QueryRejection>,
) -> Result<Response, Problem> {
    let (count, chunks) = host.gate.export(api::query(range)?.before).await.map_err(caller.problem())?;
    let body = Body::from_stream(chunks.inspect_err(|error| tracing::error!(%error, "an export failed")));
    Ok((
        [
            ("content-type", "application/jsonl"),
            ("cache-control", "no-store"),
            ("regrant-records", &count.to_string()),
        ],
        body,
    )
        .into_response())
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct AuditKey {
    /// An Ed25519 public key, as 64 hex digits.
    public_key: String,
}

/// The key that verifies the evidence.
#[utoipa::path(get, path = "/v1/audit/key", responses((status = 200, description = "The key", body = AuditKey)))]
pub async fn key(host: Shared, _: Caller) -> Response {
    json::respond(StatusCode::OK, &AuditKey { public_key: host.gate.public_key().to_string() })
}

/// Delete the evidence up to the checkpoint that ends an export. Needs an issuer key.
#[utoipa::path(post, path = "/v1/audit/prune", request_body = Seal, responses((status = 204, description = "Pruned")))]
pub async fn prune(host: Shared, Issuer(caller): Issuer, body: Body) -> Result<StatusCode, Problem> {
    let through: Seal = json::parse(&host.body(body).await?)?;
    host.gate.prune(caller.name(), &through).await.map_err(caller.problem())?;
    tracing::info!(key = caller.name(), through = through.seq, "pruned");
    Ok(StatusCode::NO_CONTENT)
}
