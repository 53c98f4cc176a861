//! Forward auth for nginx, Traefik and Envoy. The answer is always 200 or 403: nginx turns any other
//! status into 500, and Envoy can be set to allow on a 5xx.

use axum::{
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::{json, value::to_raw_value};

use super::{Shared, host::Way, problem::Problem};
use crate::{
    CheckRequest, Error,
    config::{Family, ForwardAuth},
    layer::{GRANT_HEADER, label, record_response, single_header},
    route::{self, Unrouted},
};

/// Headers by which frameworks let a client swap the method or the path after the gateway has looked.
/// CGI and its heirs read any mark in a name, such as `_` or `.`, as `-`.
const OVERRIDES: [&str; 5] =
    ["x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url"];

pub async fn authorize(host: Shared, request: Parts) -> Response {
    let target = request.uri.path_and_query().map_or("", |target| target.as_str());
    let target = target.strip_prefix("/v1/forward-auth/").unwrap_or_default();
    let (name, appended) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
    let settings = host.settings();
    let call = settings
        .forward_auth
        .get(name)
        .ok_or(("no_route", "no [forward_auth] has this name"))
        .and_then(|auth| call(auth, &request, appended));
    let (decision, reason, detail) = match call {
        Err((reason, detail)) => ("BLOCK", reason, detail.to_owned()),
        Ok(call) => match host.check_and_renew(Way::Keyless(&format!("forward_auth:{name}")), &call).await {
            Ok(record) => return record_response(&record.without_values()),
            Err(error @ Error::Invalid { .. }) => ("BLOCK", "bad_request", error.to_string()),
            Err(error) => {
                let problem = Problem::from(error);
                ("ERROR", problem.code, problem.detail)
            }
        },
    };
    let mut response = Problem::new(StatusCode::FORBIDDEN, reason, detail).into_response();
    label(response.headers_mut(), decision, reason);
    response
}

/// The call that the gateway's client is making, or the reason why there is none.
fn call(
    auth: &ForwardAuth,
    request: &Parts,
    appended: &str,
) -> Result<CheckRequest, (&'static str, &'static str)> {
    let header = |name| single_header(&request.headers, name);
    let original = match auth.gateway {
        Family::Nginx => header("x-original-method").zip(header("x-original-uri")),
        Family::Traefik => header("x-forwarded-method").zip(header("x-forwarded-uri")),
        Family::Envoy => Some((request.method.as_str(), appended)),
    };
    let (method, target) =
        original.ok_or(("bad_request", "the gateway did not send the method and the URI, once each"))?;
    let recipient = auth
        .recipient
        .of(&request.headers)
        .ok_or(("bad_request", "the gateway did not name one recipient"))?;
    if request.headers.keys().any(|name| {
        OVERRIDES.contains(&name.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-").as_str())
    }) {
        return Err(("ambiguous_request", "a header overrides the method or the path"));
    }
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    // PHP drops the spaces before a parameter's name, and reads "." in it as "_".
    if url::form_urlencoded::parse(query.as_bytes())
        .any(|(name, _)| name.trim_start().replace('.', "_") == "_method")
    {
        return Err(("ambiguous_request", "a _method parameter overrides the method"));
    }
    let (scope, params) = route::find(&auth.routes, method, path).map_err(|unrouted| match unrouted {
        Unrouted::Ambiguous => ("ambiguous_request", "the service could read this path in more than one way"),
        Unrouted::NoRoute => ("no_route", "no route matches this method and path"),
    })?;
    Ok(CheckRequest {
        token: header(GRANT_HEADER).map(str::to_owned),
        recipient: recipient.to_owned(),
        scope,
        arguments: to_raw_value(&json!({ "method": method, "path": path, "query": query, "params": params }))
            .ok(),
        ..CheckRequest::default()
    })
}
