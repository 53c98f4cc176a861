//! What a source asks of its grants, and the pin that holds them to it.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{Error, Json, Rules, limits::DEFAULT_TIMEOUT, support::digest};

/// What a source asks of every grant on it.
#[derive(Clone, Debug)]
pub struct Policy {
    /// How a snapshot and a reading are compared.
    pub compare: Rules,
    /// JSON Pointers, and the values that they must have at issue. `"{recipient}"` stands for the recipient.
    pub require: BTreeMap<String, Json>,
    /// A JSON Pointer to the scope or scopes that must cover a grant's.
    pub ceiling: Option<String>,
    /// A checker key may ask for a grant that rests on another record than its recipient's.
    pub any_subject: bool,
    /// REFUSED_STALE and REFUSED_UNREACHABLE are recorded, and their calls go ahead. Grants do not pin it.
    pub observe: bool,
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
            observe: false,
            timeout: DEFAULT_TIMEOUT,
        }
    }
}

impl Policy {
    /// Whether it turns some records down. If not, whoever asks again after a demotion gets a grant that rests on
    /// the demotion. It fails if the policy is not valid.
    pub fn is_selective(&self) -> Result<bool, Error> {
        self.in_core(|policy| policy.is_selective())
    }

    /// A digest of a source's address and of this. Reordering a list of rules, or respelling a value, keeps it.
    pub(super) fn pin(&self, address: &str) -> Result<String, Error> {
        let definition = self.in_core(|policy| policy.definition())??;
        Ok(digest::fingerprint(&[address, &definition]))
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
        Ok(regrant_core::with_policy(&json, then)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored grants hold these pins, so a change to either text would redefine every source.
    #[test]
    fn a_pin_is_the_digest_of_a_fixed_text() {
        let pin_of = |definition: &str| {
            let canonical = regrant_json::Document::parse(definition).unwrap().root().to_canonical();
            digest::fingerprint(&["file:roles", &canonical])
        };
        assert_eq!(Policy::default().pin("file:roles").unwrap(), pin_of("[{},{},null]"));

        let compare = r#"{"watch":["/a~1b/*"],"ignore":["/a~1b/x"],"unordered":["/a~1b"],"optional":["/a~1b/*"],"version":"/v"}"#;
        let policy = Policy {
            compare: serde_json::from_str(compare).unwrap(),
            require: serde_json::from_str(r#"{"/a~1b/id":"{recipient}","/a~1b/n":1.0}"#).unwrap(),
            ceiling: Some("/a~1b/scopes".into()),
            ..Policy::default()
        };
        let definition = format!(r#"[{compare},{{"/a~1b/id":"{{recipient}}","/a~1b/n":1}},"/a~1b/scopes"]"#);
        assert_eq!(policy.pin("file:roles").unwrap(), pin_of(&definition));
    }
}
