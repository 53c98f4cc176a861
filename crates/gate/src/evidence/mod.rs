//! The evidence log: its keys, its records on their way to a store, and its verification. The format is the core's.

mod keys;
pub(crate) mod search;
mod value;
pub(crate) mod verify;

use jiff::Timestamp;
use regrant_core::evidence::members;
pub use regrant_core::evidence::{
    Contradiction, Fault, Head, KeyChange, Seal, SealKind, ValueWindow, hash_prefix, value_line,
};
use serde::Serialize;

use self::search::Facets;
pub use self::{
    keys::{PublicKey, SigningKey, seal_line},
    search::{RecordFilter, RecordPage, RecordSummary, RecordedDelta, SearchKey, typed_time},
    value::SharedValue,
};
use crate::{Error, support::digest};

/// A record on its way to the log.
#[derive(Clone)]
pub struct Evidence {
    /// An object, without the fields that chain it.
    pub json: String,
    /// The time that it bears.
    pub at: Timestamp,
    /// The values that it refers to, directly or through another. Each is there once.
    pub values: Vec<SharedValue>,
    /// What a search finds it by.
    pub search_keys: Vec<SearchKey>,
}

impl Evidence {
    /// A record that no caller asked for. `fields` is an object of its own.
    pub fn of_the_host(kind: &str, at: Timestamp, fields: impl Serialize) -> Result<Self, Error> {
        let fields = serde_json::to_string(&fields).map_err(Error::internal)?;
        Ok(Self {
            json: format!(r#"{{"kind":"{kind}","at":"{at:.6}","key":"{kind}",{}"#, members(&fields)),
            at,
            values: Vec::new(),
            search_keys: Facets { kind, ..Facets::default() }.search_keys(),
        })
    }

    /// The head of a chain that ends with this record, after `head`.
    pub fn head_after(&self, head: &Head) -> Head {
        Head {
            seq: head.seq + 1,
            hash: digest::sha256([head.link().as_bytes(), members(&self.json).as_bytes()]),
        }
    }
}

/// The line of the record that has the fields of `json` and the digest `hash`, and follows `previous`.
pub fn record_line(previous: &Head, hash: &str, json: &str) -> String {
    [&hash_prefix(hash), &previous.link(), members(json)].concat()
}

/// A record's number as the API gives it.
pub(crate) fn record_id(seq: u64) -> String {
    format!("r-{seq}")
}

/// The number in a `record_id`.
pub(crate) fn record_number(field: &str, id: &str) -> Result<u64, Error> {
    let number = id.strip_prefix("r-").and_then(|digits| digits.parse().ok());
    number.ok_or_else(|| Error::invalid(field, "expected a record_id, such as \"r-12\""))
}
