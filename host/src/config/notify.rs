//! `[notify]`.

use std::path::PathBuf;

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use regrant_sources::net::http::parse_url;
use serde::Deserialize;
use url::Url;

use super::{keys::read_secret, section::Section};
use crate::Error;

/// Where notices are sent.
#[derive(Clone)]
pub struct Notify {
    /// It may be a secret, as Slack's are.
    pub url: Url,
    pub key: hmac::Key,
    pub ca_file: Option<PathBuf>,
    pub(super) secret_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Settings {
    url: String,
    secret: Option<String>,
    secret_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    #[serde(default)]
    allow_plaintext: bool,
}

impl Notify {
    pub(super) fn read(section: Section<'_>) -> Result<Self, Error> {
        let folder = section.folder;
        let Settings { url, secret, secret_file, ca_file, allow_plaintext } = section.into_struct()?;
        let secret_file = secret_file.map(|path| folder.join(path));
        let secret = read_secret("secret", secret, secret_file.as_deref())?
            .ok_or_else(|| Error::invalid("secret", "give either secret or secret_file"))?;
        let bytes = secret.strip_prefix("whsec_").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        let bytes = bytes.filter(|bytes| (24..=64).contains(&bytes.len())).ok_or_else(|| {
            Error::invalid(
                if secret_file.is_some() { "secret_file" } else { "secret" },
                "expected whsec_ and then 24 to 64 bytes in base64; `echo whsec_$(openssl rand -base64 32)` makes one",
            )
        })?;
        Ok(Self {
            url: parse_url(&url, allow_plaintext).map_err(|error| error.within("url"))?,
            key: hmac::Key::new(hmac::HMAC_SHA256, &bytes),
            ca_file: ca_file.map(|path| folder.join(path)),
            secret_file,
        })
    }
}
