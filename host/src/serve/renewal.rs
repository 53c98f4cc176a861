//! Renewing grants.

use axum::{body::Body, http::StatusCode, response::Response};
use serde::{Deserialize, Serialize};

use super::{
    Shared,
    api::{GrantId, id},
    caller::{Checker, Issuer},
    json,
    problem::Problem,
};
use crate::{CheckRequest, Grant, RenewRequest, RenewalPreview};

/// Give a grant a new snapshot, its source's present rules and a new lifetime. Needs an issuer key.
#[utoipa::path(post, path = "/v1/grants/{grant_id}/renew", params(("grant_id" = String, Path)), request_body = Option<RenewRequest>, responses(
    (status = 200, description = "Renewed", body = Grant),
))]
pub async fn by_issuer(
    host: Shared,
    Issuer(caller): Issuer,
    path: GrantId,
    body: Body,
) -> Result<Response, Problem> {
    let request = json::parse_or_default(&host.body(body).await?)?;
    let grant = host.gate.renew(caller.name(), &id(path)?, &request).await.map_err(caller.problem())?;
    tracing::info!(key = caller.name(), grant_id = grant.grant_id, "renewed");
    Ok(json::respond(StatusCode::OK, &grant))
}

/// Show what a renewal would accept, and change nothing. Needs an issuer key.
#[utoipa::path(get, path = "/v1/grants/{grant_id}/renew", params(("grant_id" = String, Path)), responses(
    (status = 200, description = "The source justifies the grant", body = RenewalPreview),
))]
pub async fn preview(host: Shared, Issuer(caller): Issuer, path: GrantId) -> Result<Response, Problem> {
    Ok(json::respond(StatusCode::OK, &host.gate.preview_renewal(&id(path)?).await.map_err(caller.problem())?))
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Holder {
    pub token: String,
    pub recipient: String,
    /// As in a check: the call that was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

/// Renew a grant that was issued with `renew_for`, as its holder.
#[utoipa::path(post, path = "/v1/renew", request_body = Holder, responses((status = 200, description = "Renewed", body = Grant)))]
pub async fn by_holder(host: Shared, Checker(caller): Checker, body: Body) -> Result<Response, Problem> {
    let Holder { token, recipient, reference } = json::parse(&host.body(body).await?)?;
    let call = CheckRequest { token: Some(token), recipient, reference, ..CheckRequest::default() };
    let grant = host.gate.renew_as_holder(caller.name(), &call).await.map_err(caller.problem())?;
    tracing::info!(key = caller.name(), grant_id = grant.grant_id, "renewed");
    Ok(json::respond(StatusCode::OK, &caller.grant(grant)))
}
