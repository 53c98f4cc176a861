//! What a command that talks to a host takes from that host's configuration. It needs none of the sources' secrets.

use std::{path::Path, sync::Arc};

use super::{Config, Key, Role, Server, State, file::ConfigFile};
use crate::{Error, Policy, Source};

impl Config {
    /// Where the store is.
    pub(crate) fn state(path: &Path) -> Result<State, Error> {
        ConfigFile::read(path)?.interpret(|mut section| State::take(&mut section))
    }

    /// The host's URL.
    pub(crate) fn client_url(path: &Path) -> Result<String, Error> {
        ConfigFile::read(path)?.interpret(|mut section| {
            let scheme = if section.take_each("tls", |_| Ok(()))?.is_empty() { "http" } else { "https" };
            let Server { listen, public_url, .. } = section.take_fields()?;
            let host = if listen.0.ip().is_unspecified() {
                format!("localhost:{}", listen.0.port())
            } else {
                listen.0.to_string()
            };
            Ok(public_url.unwrap_or(format!("{scheme}://{host}")))
        })
    }

    pub(crate) fn source(&self, name: &str) -> Result<&(Arc<dyn Source>, Policy), Error> {
        self.sources.get(name).ok_or_else(|| Error::no_such_source(name, self.sources.keys()))
    }

    /// The secret of the first key that this user can read, an issuer's if there is one.
    pub(crate) fn client_key(path: &Path) -> Result<String, Error> {
        ConfigFile::read(path)?.interpret(|mut section| {
            let mut keys = section
                .take_each("keys", |key| Ok(Key::read(key)))?
                .into_iter()
                .enumerate()
                .collect::<Vec<_>>();
            keys.sort_by_key(|(_, key)| {
                key.as_ref().map_or(u8::MAX, |key| {
                    u8::from(key.role != Role::Issuer) + u8::from(key.role == Role::Auditor)
                })
            });
            let (index, key) = keys
                .into_iter()
                .next()
                .ok_or_else(|| Error::invalid("keys", "there is none; set REGRANT_KEY"))?;
            key.map(|key| key.secret).map_err(|error| error.within(&format!("keys[{index}]")))
        })
    }
}
