//! Where the key that signs the evidence is, and the one that is to take over from it.

use std::path::{Path, PathBuf};

use super::keys::read_secret;
use crate::{Error, evidence::SigningKey};

#[derive(Clone)]
pub enum Signing {
    /// In the state folder, where the host makes it.
    Own(PathBuf),
    /// `signing_key_file`.
    File(PathBuf),
    /// `signing_key` and `next_signing_key`, in hex.
    Given(String, Option<String>),
}

/// The next key is in a file beside the present one.
pub fn next_file(file: &Path) -> PathBuf {
    file.with_added_extension("next")
}

impl Signing {
    pub fn new(
        folder: &Path,
        key: Option<String>,
        file: Option<PathBuf>,
        next: Option<String>,
    ) -> Result<Self, Error> {
        let field = if file.is_some() { "signing_key_file" } else { "signing_key" };
        let seed = read_secret("signing_key", key, file.as_deref())?;
        for (field, seed) in [(field, &seed), ("next_signing_key", &next)] {
            seed.as_deref().map(SigningKey::from_hex).transpose().map_err(|error| error.within(field))?;
        }
        match (seed, file, next) {
            (Some(seed), None, next) => Ok(Self::Given(seed, next)),
            (.., Some(_)) => Err(Error::invalid(
                "next_signing_key",
                "goes with signing_key; beside a key's file, the next key is the file of that name with .next added",
            )),
            (_, Some(file), None) => Ok(Self::File(file)),
            (None, None, None) => Ok(Self::Own(folder.join("signing.key"))),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::Own(file) | Self::File(file) => Some(file),
            Self::Given(..) => None,
        }
    }

    /// Only the host's own key is ever made, and only if `may_create`.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn present(&self, may_create: bool) -> Result<SigningKey, Error> {
        match self {
            Self::Own(file) if may_create => SigningKey::load_or_create(file),
            Self::Own(file) if !file.exists() => Err(Error::invalid(
                "",
                format_args!(
                    "cannot read {}, the key that signs the evidence; put it back or, if it is lost, run `regrant audit rotate-key --lost`",
                    file.display()
                ),
            )),
            Self::Own(file) | Self::File(file) => SigningKey::load(file),
            Self::Given(seed, _) => SigningKey::from_hex(seed),
        }
    }

    /// None if there is none.
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn next(&self) -> Result<Option<SigningKey>, Error> {
        match self {
            Self::Own(file) | Self::File(file) => Some(next_file(file))
                .filter(|next| next.exists())
                .map(|next| SigningKey::load(&next))
                .transpose(),
            Self::Given(_, next) => next.as_deref().map(SigningKey::from_hex).transpose(),
        }
    }

    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub fn keys(&self, may_create: bool) -> Result<crate::store::SigningKeys, Error> {
        let signing = self.clone();
        // The next file first, since it may be being renamed to the present one.
        let find = move || signing.next().ok().flatten().into_iter().chain(signing.present(false)).collect();
        Ok(crate::store::SigningKeys::from(self.present(may_create)?).with_next(find))
    }
}
