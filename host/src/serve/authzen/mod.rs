//! OpenID AuthZEN Authorization API 1.0. Unknown fields are ignored, as it requires.

mod request;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::Request,
    http::{HeaderMap, StatusCode},
    middleware::{self, Next},
    response::Response,
    routing::{get, post},
};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::request::{Call, Evaluation};
use super::{
    Host, Shared, body,
    caller::{Caller, Checker},
    host::Way,
    json,
    problem::Problem,
};
use crate::{CheckRequest, Error, Json, Record, layer::single_header, serve::limits::MAX_BATCH};

pub fn routes() -> Router<Arc<Host>> {
    Router::new()
        .route("/access/v1/evaluation", post(evaluation))
        .route("/access/v1/evaluations", post(evaluations))
        .route("/.well-known/authzen-configuration", get(metadata))
        .layer(middleware::from_fn(echo_request_id))
}

async fn echo_request_id(request: Request, next: Next) -> Response {
    let id = request.headers().get("x-request-id").cloned();
    let mut response = next.run(request).await;
    response.headers_mut().extend(id.map(|id| (http::HeaderName::from_static("x-request-id"), id)));
    response
}

#[derive(Deserialize, utoipa::ToSchema)]
struct Batch {
    /// Each is read by itself, so that one that is malformed is denied alone.
    #[schema(value_type = Option<Vec<Evaluation>>)]
    evaluations: Option<Vec<Json>>,
    options: Option<Options>,
}

#[derive(Deserialize, utoipa::ToSchema)]
struct Options {
    evaluations_semantic: Option<Semantic>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
enum Semantic {
    ExecuteAll,
    DenyOnFirstDeny,
    PermitOnFirstPermit,
}

#[derive(Serialize, utoipa::ToSchema)]
struct EvaluationResult {
    decision: bool,
    context: Explanation,
}

#[derive(Serialize, utoipa::ToSchema)]
#[serde(untagged)]
enum Explanation {
    Record(Box<Record>),
    Failure { error: Failure },
}

#[derive(Serialize, utoipa::ToSchema)]
struct Failure {
    status: u16,
    message: String,
}

#[derive(Serialize, utoipa::ToSchema)]
struct EvaluationResults {
    evaluations: Vec<EvaluationResult>,
}

impl From<Problem> for EvaluationResult {
    fn from(problem: Problem) -> Self {
        Self {
            decision: false,
            context: Explanation::Failure {
                error: Failure { status: problem.status, message: problem.detail },
            },
        }
    }
}

async fn check(host: &Host, caller: &Caller, call: Call) -> Result<Record, Error> {
    let Call { token, subject, scope, arguments } = call;
    let holder = host.gate.holder(token.as_deref()).await?;
    let recipient = subject.recipient(holder.as_ref().map(|holder| holder.recipient.as_str()));
    let request =
        CheckRequest { token, recipient, scope, arguments: Some(arguments?), ..CheckRequest::default() };
    host.check_and_renew(Way::Key(caller.name()), &request).await
}

async fn decide(host: &Host, caller: &Caller, call: Call) -> Result<EvaluationResult, Problem> {
    match check(host, caller, call).await {
        Ok(record) => Ok(EvaluationResult {
            decision: record.allows(),
            context: Explanation::Record(Box::new(caller.record(record))),
        }),
        // An action that is no scope is a fair question in AuthZEN, and no grant can cover it.
        Err(error @ Error::Invalid { .. }) => Ok(Problem::from(error).into()),
        Err(error) => Err(caller.problem()(error)),
    }
}

async fn read(host: &Host, headers: &HeaderMap, body: Body) -> Result<body::Text, Problem> {
    let media_type = single_header(headers, "content-type").and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Error::invalid("Content-Type", "must be application/json").into());
    }
    host.body(body).await
}

/// AuthZEN: decide one request. A denial is 200 too.
#[utoipa::path(post, path = "/access/v1/evaluation", request_body = Evaluation, responses((status = 200, description = "Decided", body = EvaluationResult)))]
pub async fn evaluation(
    host: Shared,
    Checker(caller): Checker,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let body = read(&host, &headers, body).await?;
    let request = Evaluation::parse(&body)?;
    Ok(json::respond(StatusCode::OK, &decide(&host, &caller, request.call(&request)?).await?))
}

/// AuthZEN: decide up to 100 requests. The top level may also hold their defaults.
#[utoipa::path(post, path = "/access/v1/evaluations", request_body = Batch, responses((status = 200, description = "Decided", body = EvaluationResults)))]
pub async fn evaluations(
    host: Shared,
    Checker(caller): Checker,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let body = read(&host, &headers, body).await?;
    let (defaults, Batch { evaluations: batch, options }): (_, Batch) =
        (Evaluation::parse(&body)?, json::parse(&body)?);
    let batch = batch.unwrap_or_default();
    match batch.len() {
        0 => {
            return Ok(json::respond(
                StatusCode::OK,
                &decide(&host, &caller, defaults.call(&defaults)?).await?,
            ));
        }
        1..=MAX_BATCH => {}
        _ => {
            return Err(
                Error::invalid("evaluations", format_args!("is over the limit of {MAX_BATCH}")).into()
            );
        }
    }
    let (host, caller) = (&**host, &caller);
    let answer = |call: Result<Call, Error>| async move {
        async { decide(host, caller, call?).await }.await.unwrap_or_else(EvaluationResult::from)
    };
    let calls: Vec<_> =
        batch.iter().map(|evaluation| Evaluation::parse(evaluation.get())?.call(&defaults)).collect();
    let mut evaluations = Vec::new();
    match options.and_then(|options| options.evaluations_semantic).unwrap_or(Semantic::ExecuteAll) {
        Semantic::ExecuteAll => evaluations = join_all(calls.into_iter().map(answer)).await,
        // One at a time, so that nothing after the stop is checked or spends a use.
        semantic => {
            for call in calls {
                let answer = answer(call).await;
                let stop = answer.decision == (semantic == Semantic::PermitOnFirstPermit);
                evaluations.push(answer);
                if stop {
                    break;
                }
            }
        }
    }
    Ok(json::respond(StatusCode::OK, &EvaluationResults { evaluations }))
}

/// AuthZEN: where the endpoints are.
#[utoipa::path(get, path = "/.well-known/authzen-configuration", security(()), responses((status = 200, description = "The metadata", body = Object)))]
pub async fn metadata(host: Shared, headers: HeaderMap) -> Result<Response, Problem> {
    let authority =
        single_header(&headers, "host").and_then(|authority| authority.parse::<http::uri::Authority>().ok());
    let url = host
        .settings()
        .public_url
        .clone()
        .or(authority.map(|authority| format!("{}://{authority}", host.scheme)));
    let url = url.ok_or_else(|| Error::invalid("Host", "is required"))?;
    let url = url.trim_end_matches('/');
    let metadata = json!({
        "policy_decision_point": url,
        "access_evaluation_endpoint": format!("{url}/access/v1/evaluation"),
        "access_evaluations_endpoint": format!("{url}/access/v1/evaluations"),
    });
    Ok(json::respond(StatusCode::OK, &metadata))
}
