//! The keys that sign and check the evidence log.

use std::{io, path::Path};

use aws_lc_rs::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use jiff::Timestamp;
use regrant_core::evidence::{FORMAT, Head, KeyChange, Seal, SealKind, state_digest};

use super::verify::Native;
use crate::{
    Error,
    support::{files, random},
};

/// A seal as a line of the log, without its end.
pub fn seal_line(seal: &Seal) -> Result<String, Error> {
    serde_json::to_string(seal).map_err(Error::internal)
}

/// The Ed25519 key that signs seals.
pub struct SigningKey(Ed25519KeyPair);

impl SigningKey {
    /// A new key, which is kept nowhere.
    pub fn generate() -> Result<Self, Error> {
        Self::from_hex(&hex::encode(random::bytes::<32>()?))
    }

    /// From a 32-byte seed in hex.
    pub fn from_hex(seed: &str) -> Result<Self, Error> {
        let key =
            hex::decode(seed.trim()).ok().and_then(|seed| Ed25519KeyPair::from_seed_unchecked(&seed).ok());
        key.map(Self).ok_or_else(|| {
            Error::invalid("", "a signing key is 64 hex digits; `regrant audit new-key FILE` writes one")
        })
    }

    /// From a file that holds such a seed.
    pub fn load(path: &Path) -> Result<Self, Error> {
        Self::from_hex(&files::read_secret(path)?)
            .map_err(|error| error.or_within(&path.display().to_string()))
    }

    /// Writes a new key to a file that only its owner can read. It fails if the file exists.
    pub fn create(path: &Path) -> io::Result<()> {
        files::write_secret(path, &hex::encode(random::bytes::<32>().map_err(io::Error::other)?))
    }

    /// Loads the key, after writing one if the file does not exist.
    pub fn load_or_create(path: &Path) -> Result<Self, Error> {
        match Self::create(path) {
            Err(error) if !path.exists() => {
                Err(Error::store_while(format_args!("cannot create {}", path.display()), error))
            }
            _ => Self::load(path),
        }
    }

    /// The key that verifies what this one signs.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.public_key().as_ref().to_vec())
    }

    fn sign(&self, message: &str) -> String {
        hex::encode(self.0.sign(message.as_bytes()))
    }

    /// Says that the log has reached `head`.
    pub fn checkpoint(&self, head: &Head, at: Timestamp) -> Seal {
        let seal = unsigned(head, at);
        Seal { signature: self.sign(&seal.message()), ..seal }
    }

    /// Says that the log was pruned up to `head`. `state` has the lines that are to follow, if there are any.
    pub fn anchor(&self, head: &Head, state: &[String], at: Timestamp) -> Seal {
        let digest = state
            .iter()
            .fold(String::new(), |before, line| state_digest(&before, line, &Native::without_replay()));
        let seal = Seal {
            v: FORMAT,
            kind: SealKind::Anchor,
            public_key: Some(self.public_key().to_string()),
            state: (!state.is_empty()).then_some(digest),
            ..unsigned(head, at)
        };
        Seal { signature: self.sign(&seal.message()), ..seal }
    }

    /// Takes over from `old_key`, with the record after `head`. `old` is None if its secret was lost.
    pub fn take_over(&self, head: &Head, old_key: &PublicKey, old: Option<&Self>) -> KeyChange {
        let change = KeyChange {
            seq: head.seq + 1,
            prev: head.hash.clone(),
            old_key: old_key.to_string(),
            new_key: self.public_key().to_string(),
            old_signature: None,
            new_signature: String::new(),
        };
        let message = change.message();
        KeyChange {
            old_signature: old.map(|old| old.sign(&message)),
            new_signature: self.sign(&message),
            ..change
        }
    }
}

fn unsigned(head: &Head, at: Timestamp) -> Seal {
    Seal {
        v: 1,
        kind: SealKind::Checkpoint,
        seq: head.seq,
        head: head.hash.clone(),
        at: format!("{at:.6}"),
        public_key: None,
        state: None,
        signature: String::new(),
    }
}

/// What an auditor needs. It is written as 64 hex digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(Vec<u8>);

impl PublicKey {
    /// Whether this key's owner signed a seal.
    pub fn signed(&self, seal: &Seal) -> bool {
        self.has_signed(&seal.message(), &seal.signature)
    }

    pub(super) fn has_signed(&self, message: &str, signature: &str) -> bool {
        let key = UnparsedPublicKey::new(&ED25519, &self.0);
        hex::decode(signature).is_ok_and(|signature| key.verify(message.as_bytes(), &signature).is_ok())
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
