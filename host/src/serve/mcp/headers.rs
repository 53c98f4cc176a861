//! Which headers pass the proxy, and that they agree with the message.

use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    message::{Message, Rejection, rejection},
    request::Request,
};
use crate::layer::single_header;

const HEADER_MISMATCH: i32 = -32020;
/// Besides these, only `Mcp-*` headers pass, so no key, grant or cookie reaches the server.
pub const TO_SERVER: [&str; 4] = ["accept", "last-event-id", "traceparent", "tracestate"];
pub const TO_CLIENT: [&str; 5] =
    ["content-type", "cache-control", "x-accel-buffering", "allow", "retry-after"];

pub fn passing(headers: &HeaderMap, allowed: &[&str]) -> HeaderMap {
    let passing = headers
        .iter()
        .filter(|(name, _)| name.as_str().starts_with("mcp-") || allowed.contains(&name.as_str()));
    passing.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Those of a request's headers that a further message in its session needs.
pub fn of_session(headers: &HeaderMap) -> HeaderMap {
    let needed = headers
        .iter()
        .filter(|(name, _)| ["accept", "mcp-session-id", "mcp-protocol-version"].contains(&name.as_str()));
    needed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub fn check_single(headers: &HeaderMap) -> Result<(), Rejection> {
    let mut names = headers.keys().map(|name| name.as_str());
    if names.any(|name| {
        (name.starts_with("mcp-") || name == "last-event-id") && single_header(headers, name).is_none()
    }) {
        Err(rejection(None, HEADER_MISMATCH, "an Mcp- header or Last-Event-ID is repeated, or is not ASCII"))
    } else {
        Ok(())
    }
}

/// Something behind the proxy may go by these headers, so they must say what the checked body says.
pub fn check_mirrored(message: &Message, headers: &HeaderMap) -> Result<(), Rejection> {
    let method = match message {
        Message::Request(request) => return check_request(request, headers),
        Message::Notification { method, .. } => Some(method.as_str()),
        Message::Answer(_) => None,
    };
    if headers.contains_key("mcp-name")
        || single_header(headers, "mcp-method").is_some_and(|named| Some(named) != method)
    {
        return Err(rejection(None, HEADER_MISMATCH, "Mcp-Method or Mcp-Name does not match the body"));
    }
    Ok(())
}

fn check_request(request: &Request, headers: &HeaderMap) -> Result<(), Rejection> {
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
