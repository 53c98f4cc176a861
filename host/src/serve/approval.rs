//! Approving a request.

use axum::{body::Body, http::StatusCode, response::Response};
use serde::Deserialize;

use super::{
    Shared,
    api::{GrantId, id},
    caller::{ApproverToken, Checker, OrApprover, forbidden},
    json,
    problem::Problem,
};
use crate::{Error, Grant, config::Role};

#[derive(Default, Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// With an issuer key: the person who approves, for the evidence.
    approver: Option<String>,
    /// The token of a grant that may approve the request. The approved grant then rests on that.
    #[serde(default, deserialize_with = "not_null")]
    token: Option<String>,
}

/// A token that a client failed to find must not leave the approval to an issuer key, which may approve anything.
fn not_null<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    String::deserialize(from).map(Some)
}

/// Make a pending grant active, if its source still says the same. Needs an issuer key; or an approver's token,
/// either in the body with a checker key, or in the key's place.
#[utoipa::path(post, path = "/v1/grants/{grant_id}/approve", params(("grant_id" = String, Path)), request_body = Option<Approval>, responses(
    (status = 200, description = "Active", body = Grant),
))]
pub async fn approve(
    host: Shared,
    caller: OrApprover<Checker>,
    path: GrantId,
    body: Body,
) -> Result<Response, Problem> {
    let Approval { approver, token } = json::parse_or_default(&host.body(body).await?)?;
    let (gate, grant_id) = (&host.gate, id(path)?);
    let (key, grant) = match (&caller, token, approver) {
        (OrApprover::Key(Checker(caller)), None, _) if caller.0.role != Role::Issuer => {
            return Err(forbidden("this needs an issuer key, or an approver's token"));
        }
        (OrApprover::Key(Checker(caller)), None, approver) => (
            caller.name(),
            gate.approve(caller.name(), &grant_id, approver.as_deref()).await.map_err(caller.problem())?,
        ),
        (_, _, Some(_)) => {
            return Err(Error::invalid(
                "approver",
                "cannot go with a token, whose recipient is the approver",
            )
            .into());
        }
        (OrApprover::Key(Checker(caller)), Some(token), None) => (
            caller.name(),
            caller
                .grant(gate.approve_with(caller.name(), &grant_id, &token).await.map_err(caller.problem())?),
        ),
        (OrApprover::Approver(ApproverToken { token, .. }), Some(other), None) if other != *token => {
            return Err(Error::invalid("token", "is not the one that was given as the credential").into());
        }
        (OrApprover::Approver(ApproverToken { token, name }), _, None) => {
            (name.as_str(), gate.approve_with(name, &grant_id, token).await?.without_values())
        }
    };
    tracing::info!(key, grant_id, approved_with = grant.approved_with, "approved");
    Ok(json::respond(StatusCode::OK, &grant))
}
