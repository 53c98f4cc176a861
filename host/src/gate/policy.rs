//! What a source asks of its grants, and the pin that holds them to it.

use std::{collections::BTreeMap, time::Duration};

use regrant_json::Document;
use serde::Serialize;

use crate::{Error, Json, Rules, text};

/// What a source asks of every grant on it.
#[derive(Clone, Debug)]
pub struct Policy {
    pub compare: Rules,
    /// JSON Pointers, and the values that they must have at issue. `"{recipient}"` stands for the recipient.
    pub require: BTreeMap<String, Json>,
    /// A JSON Pointer to the scope or scopes that must cover a grant's.
    pub ceiling: Option<String>,
    /// A checker key may ask for a grant that rests on another record than its recipient's.
    pub any_subject: bool,
    /// How long a read may take: 5 seconds unless set.
    pub timeout: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            compare: Rules::default(),
            require: BTreeMap::new(),
            ceiling: None,
            any_subject: false,
            timeout: Duration::from_secs(5),
        }
    }
}

impl Policy {
    /// A digest of a source's address and of this. Reordering a list of rules, or respelling a value, keeps it.
    pub(super) fn pin(&self, address: &str) -> Result<String, Error> {
        let json =
            serde_json::to_string(&(&self.compare, &self.require, &self.ceiling)).map_err(Error::internal)?;
        let definition = Document::parse_envelope(&json, 2).map_err(Error::internal)?;
        let compare = definition.root().elements().take(1);
        compare.flat_map(|rules| rules.members()).for_each(|(_, list)| list.mark_unordered());
        Ok(text::fingerprint(&[address, &definition.root().to_canonical()]))
    }

    /// Runs `then` on the core's form of this policy.
    pub(super) fn in_core<T>(&self, then: impl FnOnce(&regrant_core::Policy<'_>) -> T) -> Result<T, Error> {
        #[derive(Serialize)]
        struct Written<'a> {
            #[serde(flatten)]
            compare: &'a Rules,
            require: &'a BTreeMap<String, Json>,
            ceiling: &'a Option<String>,
        }
        let written = Written { compare: &self.compare, require: &self.require, ceiling: &self.ceiling };
        let json = serde_json::to_string(&written).map_err(Error::internal)?;
        regrant_core::with_policy(&json, then).map_err(|error| Error::invalid(&error.field, error.message))
    }
}
