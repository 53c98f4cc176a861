//! `[[keys]]`.

use std::path::{Path, PathBuf};

use regrant_gate::support::files;
use serde::Deserialize;

use super::section::{Section, check_name};
use crate::Error;

/// Shorter than this, a key could be guessed.
const MIN_SECRET: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// May do everything.
    Issuer,
    /// May check, and ask for pending grants on the sources in its `requests`.
    Checker,
    /// May read grants and evidence, and nothing else.
    Auditor,
}

#[derive(Clone)]
pub struct Key {
    pub name: String,
    pub role: Role,
    pub secret: String,
    /// Whether it is shown what sources say.
    pub values: bool,
    pub requests: Vec<String>,
    pub(super) secret_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Settings {
    name: String,
    role: Role,
    secret: Option<String>,
    secret_file: Option<PathBuf>,
    values: Option<bool>,
    #[serde(default)]
    requests: Vec<String>,
}

impl Key {
    pub(super) fn read(section: Section<'_>) -> Result<Self, Error> {
        let folder = section.folder;
        let Settings { name, role, secret, secret_file, values, requests } = section.into_struct()?;
        check_name(&name).map_err(|error| error.within("name"))?;
        let secret_file = secret_file.map(|path| folder.join(path));
        let secret = read_secret("secret", secret, secret_file.as_deref())?
            .ok_or_else(|| Error::invalid("secret", "give either secret or secret_file"))?;
        if secret.len() < MIN_SECRET || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let field = if secret_file.is_some() { "secret_file" } else { "secret" };
            return Err(Error::invalid(
                field,
                format_args!("a key's secret is {MIN_SECRET} or more ASCII characters, with no space"),
            ));
        }
        let values = match (role, values) {
            (Role::Auditor, _) if !requests.is_empty() => {
                return Err(Error::invalid(
                    "requests",
                    "an auditor key cannot ask for grants; use a checker key",
                ));
            }
            (Role::Issuer | Role::Auditor, Some(false)) => {
                return Err(Error::invalid(
                    "values",
                    "an auditor or an issuer key always sees values; use a checker key",
                ));
            }
            (_, values) => values.unwrap_or(role != Role::Checker),
        };
        Ok(Self { name, role, secret, values, requests, secret_file })
    }
}

/// A secret that is given as `key`, or in the file that `key_file` names.
pub(super) fn read_secret(
    key: &str,
    given: Option<String>,
    file: Option<&Path>,
) -> Result<Option<String>, Error> {
    match (given, file) {
        (Some(_), Some(_)) => {
            Err(Error::invalid(key, format_args!("give either {key} or {key}_file, not both")))
        }
        (None, Some(path)) => {
            files::read_secret(path).map(Some).map_err(|error| error.within(&format!("{key}_file")))
        }
        (secret, None) => Ok(secret),
    }
}
