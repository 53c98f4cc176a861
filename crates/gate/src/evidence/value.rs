//! A JSON text that the log keeps once, however many records have it.

use std::sync::{Arc, OnceLock};

use serde::Serialize;

use crate::{
    Error,
    support::{digest, offload},
};

/// A snapshot, a reading, or another part of a record that is large or often repeated. Clones share the text.
#[derive(Clone)]
pub struct SharedValue(Arc<Parts>);

struct Parts {
    text: String,
    digest: OnceLock<String>,
}

impl SharedValue {
    /// `text` must be JSON, on one line.
    pub(crate) fn new(text: String) -> Self {
        Self(Arc::new(Parts { text, digest: OnceLock::new() }))
    }

    pub(crate) fn of(value: &impl Serialize) -> Result<Self, Error> {
        serde_json::to_string(value).map(Self::new).map_err(Error::internal)
    }

    /// The value, raw.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// Its SHA-256, in hex.
    pub fn digest(&self) -> &str {
        self.0
            .digest
            .get_or_init(|| offload::sized(self.text().len(), || digest::sha256([self.text().as_bytes()])))
    }
}
