//! Everything that can go wrong short of a verdict.

use std::fmt::Display;

use crate::{Record, source::Unreachable};

/// A request that was not carried out. It is never a verdict, and so never permission.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad input. `field` is empty if the input as a whole is at fault.
    #[error("{field}{}{message}", if field.is_empty() { "" } else { ": " })]
    Invalid { field: String, message: String },
    /// The source answered, and does not justify the grant. `message` may quote the source's values.
    #[error("the source does not justify this grant: {field}: {message}")]
    Unjustified { field: String, message: String },
    #[error("the source is unreachable: {0}")]
    Unreachable(Unreachable),
    #[error("there is no such grant")]
    NotFound,
    #[error("this idempotency_key was already used for a different request")]
    Conflict,
    /// The grant would be refused if it were used now. The record says why.
    #[error("the grant cannot be approved: {} ({})", .0.decision, .0.reason)]
    NotApprovable(Box<Record>),
    /// The agent can reach something that it must not.
    #[error("{0}")]
    Boundary(String),
    #[error("too many requests are waiting; try again shortly")]
    Overloaded,
    #[error("the store failed: {0}")]
    Store(String),
    #[error("the gate failed: {0}")]
    Internal(String),
}

impl Error {
    pub fn invalid(field: &str, message: impl Display) -> Self {
        Self::Invalid { field: field.to_owned(), message: message.to_string() }
    }

    pub(crate) fn no_such_source<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> Self {
        let known: Vec<&str> = known.map(String::as_str).collect();
        Self::invalid(
            "source",
            format_args!("there is no source {name:?}; the sources are: {}", known.join(", ")),
        )
    }

    pub(crate) fn store(cause: impl Display) -> Self {
        Self::Store(cause.to_string())
    }

    pub(crate) fn internal(cause: impl Display) -> Self {
        Self::Internal(format!("{cause:#}"))
    }

    /// Blames `field` for invalid input, unless a field is already named.
    pub(crate) fn or_within(self, field: &str) -> Self {
        if matches!(&self, Self::Invalid { field, .. } if field.is_empty()) {
            self.within(field)
        } else {
            self
        }
    }

    /// Places an invalid field inside `parent`.
    pub(crate) fn within(self, parent: &str) -> Self {
        match self {
            Self::Invalid { field, message } if field.is_empty() => Self::invalid(parent, message),
            Self::Invalid { field, message } => Self::invalid(&format!("{parent}.{field}"), message),
            other => other,
        }
    }
}

/// The innermost cause of an error, which is the one that says what happened.
pub(crate) fn root_cause<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> &'a (dyn std::error::Error + 'static) {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error)
}

impl From<regrant_core::Error> for Error {
    /// Its position is dropped: it is in a text that the host wrote, which no user has seen.
    fn from(error: regrant_core::Error) -> Self {
        Self::invalid(&error.field, error.message)
    }
}
