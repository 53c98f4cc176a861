//! JSON in and out.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use regrant_gate::support::offload;
use regrant_json::{Document, Kind};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, config::invalid_field};

/// Reads a JSON object that has one meaning: no key twice, and within the limit on nesting.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    offload::sized(text.len(), || parse_object(text))
}

/// The same, where an empty body is an empty object.
pub fn parse_or_default<T: DeserializeOwned + Default>(text: &str) -> Result<T, Error> {
    if text.trim().is_empty() { Ok(T::default()) } else { parse(text) }
}

fn parse_object<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    if Document::parse(text).map_err(|error| Error::invalid("", error))?.root().kind() != Kind::Object {
        return Err(Error::invalid("", "expected a JSON object"));
    }
    // Keeping track of the path costs time, so it is done only once there is an error to place.
    serde_json::from_str(text).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(|error| {
            let message = error.inner().to_string();
            invalid_field(
                error.path(),
                message.rsplit_once(" at line ").map_or(&message, |(message, _)| message),
            )
        })
    })
}

pub fn respond(status: StatusCode, value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(json) => {
            (status, [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")], json)
                .into_response()
        }
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
