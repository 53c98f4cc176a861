//! The format of the evidence log: hash-chained records, and signed seals over the chain's head.

use std::{io, path::Path};

use jiff::Timestamp;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

use crate::{Error, record::coded, text};

/// The `v` of a line. A record is written in the earliest format that can hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    One = 1,
    /// It adds the kinds `restore` and `count`, and a case's `latest_time`.
    Two = 2,
}

/// The length of a [`hash_prefix`], after which a record's hashed bytes begin.
pub(crate) const HASH_PREFIX: usize = 75;

/// How the line of the record with this hash starts.
pub(crate) fn hash_prefix(hash: &str) -> String {
    [r#"{"hash":""#, hash, r#"","#].concat()
}

/// The last record of a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Head {
    pub seq: u64,
    pub hash: String,
}

impl Head {
    pub fn empty() -> Self {
        Self { seq: 0, hash: "0".repeat(64) }
    }

    /// Extends the chain with a JSON object's members, and returns the record's line.
    pub fn append(&mut self, format: Format, object: &str) -> String {
        self.seq += 1;
        let link = format!(r#""v":{},"seq":{},"prev":"{}","#, format as u32, self.seq, self.hash);
        let members = object.strip_prefix('{').unwrap_or(object);
        self.hash = text::sha256([link.as_bytes(), members.as_bytes()]);
        [&hash_prefix(&self.hash), &link, members].concat()
    }
}

coded!(
    /// A checkpoint says that the log reached a record. An anchor says that it was pruned up to one.
    SealKind { Checkpoint = "checkpoint", Anchor = "anchor" }
);

/// A signed statement about the record numbered `seq`, whose hash is `head`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Seal {
    pub v: u32,
    pub kind: SealKind,
    pub seq: u64,
    pub head: String,
    pub at: String,
    pub signature: String,
}

impl Seal {
    fn message(&self) -> String {
        format!("regrant-evidence-v{}\n{}\n{}\n{}\n{}", self.v, self.kind, self.seq, self.head, self.at)
    }

    pub(crate) fn chain_head(&self) -> Head {
        Head { seq: self.seq, hash: self.head.clone() }
    }

    pub(crate) fn to_line(&self) -> Result<String, Error> {
        serde_json::to_string(self).map_err(Error::internal)
    }
}

/// The Ed25519 key that signs seals.
pub struct SigningKey(Ed25519KeyPair);

impl SigningKey {
    /// From a 32-byte seed in hex.
    pub fn from_hex(seed: &str) -> Result<Self, Error> {
        let key =
            hex::decode(seed.trim()).ok().and_then(|seed| Ed25519KeyPair::from_seed_unchecked(&seed).ok());
        key.map(Self).ok_or_else(|| {
            Error::invalid("", "a signing key is 64 hex digits; `regrant audit new-key FILE` writes one")
        })
    }

    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::from_hex(&text::read_secret(path)?)
            .map_err(|error| error.or_within(&path.display().to_string()))
    }

    /// Writes a new key to a file that only its owner can read. It fails if the file exists.
    pub fn create(path: &Path) -> io::Result<()> {
        text::write_secret(path, &hex::encode(text::random::<32>().map_err(io::Error::other)?))
    }

    pub fn load_or_create(path: &Path) -> Result<Self, Error> {
        match Self::create(path) {
            Err(error) if !path.exists() => {
                Err(Error::store(format_args!("cannot create {}: {error}", path.display())))
            }
            _ => Self::load(path),
        }
    }

    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().to_vec())
    }

    pub(crate) fn seal(&self, kind: SealKind, head: &Head, at: Timestamp) -> Seal {
        let mut seal = Seal {
            v: Format::One as u32,
            kind,
            seq: head.seq,
            head: head.hash.clone(),
            at: format!("{at:.6}"),
            signature: String::new(),
        };
        seal.signature = hex::encode(self.0.sign(seal.message().as_bytes()));
        seal
    }
}

/// What an auditor needs. It is written as 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(Vec<u8>);

impl PublicKey {
    pub fn signed(&self, seal: &Seal) -> bool {
        let key = UnparsedPublicKey::new(&ED25519, &self.0);
        hex::decode(&seal.signature)
            .is_ok_and(|signature| key.verify(seal.message().as_bytes(), &signature).is_ok())
    }
}

impl std::str::FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let key = hex::decode(text.trim()).ok().filter(|key| key.len() == 32);
        key.map(Self).ok_or_else(|| {
            Error::invalid("", "a public key is the 64 hex digits that `regrant audit key` prints")
        })
    }
}

impl std::fmt::Display for PublicKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&hex::encode(&self.0))
    }
}
