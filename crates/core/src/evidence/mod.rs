//! The evidence log: hash-chained records, and signed seals over the chain's head. docs/evidence.md is the
//! specification. Hashing and signing are the caller's, so that each platform can use its own.

mod verify;

pub use self::verify::{Checks, Fault, Verified, Verifier};
use crate::codes::coded;

/// The length of a [`hash_prefix`], after which a record's hashed bytes begin.
const HASH_PREFIX: usize = 75;

/// The `v` of a line. A record is written in the earliest format that can hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Every seal, and most records.
    One = 1,
    /// It adds the kinds `restore` and `count`, and a case's `latest_time`.
    Two = 2,
}

/// How the line of the record with this hash starts.
pub fn hash_prefix(hash: &str) -> String {
    [r#"{"hash":""#, hash, r#"","#].concat()
}

/// The last record of a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    /// Its number. 0 for an empty chain.
    pub seq: u64,
    /// Its SHA-256, in hex.
    pub hash: String,
}

impl Default for Head {
    /// The head before the first record.
    fn default() -> Self {
        Self { seq: 0, hash: "0".repeat(64) }
    }
}

impl Head {
    /// Extends the chain with a JSON object's members, and returns the record's line.
    /// `sha256` gives the digest of some parts, joined, in hex.
    pub fn append(
        &mut self,
        format: Format,
        object: &str,
        sha256: impl FnOnce([&[u8]; 2]) -> String,
    ) -> String {
        self.seq += 1;
        let link = format!(r#""v":{},"seq":{},"prev":"{}","#, format as u32, self.seq, self.hash);
        let members = object.strip_prefix('{').unwrap_or(object);
        self.hash = sha256([link.as_bytes(), members.as_bytes()]);
        [&hash_prefix(&self.hash), &link, members].concat()
    }
}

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
    /// The format, which is 1.
    pub v: u32,
    /// What it says.
    pub kind: SealKind,
    /// The record's number.
    pub seq: u64,
    /// The record's hash.
    pub head: String,
    /// When it was signed, in RFC 3339.
    pub at: String,
    /// Ed25519, in hex.
    pub signature: String,
}

impl Seal {
    /// The text that is signed.
    pub fn message(&self) -> String {
        format!("regrant-evidence-v{}\n{}\n{}\n{}\n{}", self.v, self.kind, self.seq, self.head, self.at)
    }

    /// The head that it vouches for.
    pub fn chain_head(&self) -> Head {
        Head { seq: self.seq, hash: self.head.clone() }
    }
}
