//! The keys that sign and check the evidence log. Its format is the core's.

use std::{io, path::Path};

use jiff::Timestamp;
pub(crate) use regrant_core::evidence::{Format, Head, hash_prefix};
pub use regrant_core::evidence::{Seal, SealKind};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};

use crate::{Error, text};

pub(crate) fn seal_line(seal: &Seal) -> Result<String, Error> {
    serde_json::to_string(seal).map_err(Error::internal)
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
