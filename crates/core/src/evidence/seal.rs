//! Signed statements about a chain's head.

use regrant_json::Value;

use super::Head;
use crate::{
    Error,
    codes::coded,
    fields::{count, fields, one_of, string},
};

coded!(
    /// What a seal says of its record.
    SealKind {
        /// The log has reached it.
        Checkpoint = "checkpoint",
        /// The log was pruned up to it.
        Anchor = "anchor",
    }
);

/// A signed statement about one record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Seal {
    /// The format: 1 for a checkpoint, and 1 or 2 for an anchor.
    pub v: u32,
    /// What it says.
    pub kind: SealKind,
    /// The record's number.
    pub seq: u64,
    /// The record's hash.
    pub head: String,
    /// When it was signed, in RFC 3339.
    pub at: String,
    /// In format 2: the key that signed it.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub public_key: Option<String>,
    /// In format 2: a digest of the lines that follow it, which give the grants' state at that record.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub state: Option<String>,
    /// Ed25519, in hex.
    pub signature: String,
}

impl Seal {
    /// The text that is signed.
    pub fn message(&self) -> String {
        let Self { v, kind, seq, head, at, .. } = self;
        let message = format!("regrant-evidence-v{v}\n{kind}\n{seq}\n{head}\n{at}");
        match &self.public_key {
            Some(key) => format!("{message}\n{key}\n{}", self.state.as_deref().unwrap_or_default()),
            None => message,
        }
    }

    /// The head that it vouches for.
    pub fn chain_head(&self) -> Head {
        Head { seq: self.seq, hash: self.head.clone() }
    }

    /// The signature covers all but itself, so any further field could have been added by anyone.
    pub(super) fn read(line: Value<'_>) -> Result<Self, Error> {
        let [v, kind, seq, head, at, public_key, state, signature] =
            fields(line, ["v", "kind", "seq", "head", "at", "public_key", "state", "signature"], &[])?;
        let text = |value| string(value).map(String::from);
        let seal = Self {
            v: v.required(count)? as u32,
            kind: kind.required(one_of(SealKind::CODES))?,
            seq: seq.required(count)?,
            head: head.required(text)?,
            at: at.required(text)?,
            public_key: public_key.value.map(text).transpose()?,
            state: state.value.map(text).transpose()?,
            signature: signature.required(text)?,
        };
        match (seal.v, seal.kind, &seal.public_key, seal.state.as_deref()) {
            (1, _, None, None) => Ok(seal),
            (2, SealKind::Anchor, Some(_), state) if state != Some("") => Ok(seal),
            _ => Err(Error::new(
                "",
                "only an anchor is in format 2, and only that has a public_key or a state",
            )),
        }
    }
}
