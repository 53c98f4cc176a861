//! `regrant.toml`. docs/configuration.md is the reference.

mod file;
mod gateways;
mod keys;
mod kinds;
mod section;
mod sources;
mod state;

use std::{
    collections::BTreeMap,
    net::{SocketAddr, ToSocketAddrs},
    path::{Path, PathBuf},
    sync::Arc,
};

use self::file::ConfigFile;
pub(crate) use self::{
    gateways::{Family, ForwardAuth, McpFront},
    keys::{Key, Role},
    section::invalid_field,
    state::State,
};
pub use self::{kinds::Kind, section::Section};
use crate::{
    Builder, Engine, Error, Gate, Policy, Source,
    boundary::{Agent, Files, Protect},
    memory::Budget,
};

pub(crate) const DEFAULT_LISTEN: &str = "127.0.0.1:7468";

/// A configuration that has been read and checked. Nothing is opened or created until [`Self::gate`].
pub struct Config {
    file: ConfigFile,
    state: State,
    max_waiting: Option<usize>,
    pub(crate) budget: Budget,
    pub(crate) listen: SocketAddr,
    pub(crate) public_url: Option<String>,
    pub(crate) tls: Option<Tls>,
    /// Serve beyond loopback without TLS.
    pub(crate) allow_plaintext: bool,
    pub(crate) keys: Vec<Key>,
    pub(crate) sources: BTreeMap<String, (Arc<dyn Source>, Policy)>,
    pub(crate) forward_auth: BTreeMap<String, ForwardAuth>,
    pub(crate) mcp: BTreeMap<String, McpFront>,
    /// The configuration, the secrets and the state.
    pub(crate) own_files: Files,
}

pub(crate) struct Tls {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
}

impl Config {
    /// `kinds` adds kinds of source. An error names the field and the line, and quotes no secret.
    pub fn load(path: &Path, kinds: &'static [Kind]) -> Result<Self, Error> {
        let file = ConfigFile::read(path)?;
        let mut config = file.clone().interpret(|mut section| {
            section.kinds = kinds;
            Self::read(section, file)
        })?;
        config.check_keys().map_err(|error| config.file.locate(error))?;
        let secrets = config
            .keys
            .iter()
            .filter_map(|key| key.secret_file.clone())
            .chain(config.tls.iter().map(|tls| tls.key_file.clone()));
        let mut paths = vec![(
            path.to_owned(),
            if config.file.holds_secret() { Protect::Secret } else { Protect::Contents },
        )];
        paths.extend(secrets.map(|path| (path, Protect::Secret)).chain(config.state.paths()));
        paths.extend(
            config.mcp.values().filter_map(|front| Some((front.ca_file.clone()?, Protect::Contents))),
        );
        config.own_files =
            paths.iter().try_fold(config.own_files, |files, (path, protect)| files.with(path, *protect))?;
        Ok(config)
    }

    fn read(mut section: Section<'_>, file: ConfigFile) -> Result<Self, Error> {
        let own = [
            "listen",
            "public_url",
            "tls",
            "allow_plaintext",
            "max_waiting",
            "max_memory",
            "agent",
            "keys",
            "sources",
            "forward_auth",
            "mcp",
        ];
        section.allow(&[own.as_slice(), &State::KEYS].concat())?;
        let agent = section
            .take_each("agent", agent)?
            .pop()
            .ok_or_else(no_agent)
            .map_err(|error| error.or_within("agent"))?;
        let tls = section.take_each("tls", |mut tls| {
            tls.allow(&["cert_file", "key_file"])?;
            Ok(Tls { cert_file: tls.require_path("cert_file")?, key_file: tls.require_path("key_file")? })
        })?;
        Ok(Self {
            file,
            state: State::take(&mut section)?,
            max_waiting: match section.take("max_waiting")? {
                Some(0 | 1_048_577..) => {
                    return Err(Error::invalid("max_waiting", "must be from 1 to 1048576"));
                }
                max_waiting => max_waiting,
            },
            budget: budget(&mut section)?,
            listen: listen(&mut section)?,
            public_url: section.take("public_url")?,
            tls: tls.into_iter().next(),
            allow_plaintext: section.take("allow_plaintext")?.unwrap_or(false),
            keys: section.take_each("keys", Key::read)?,
            sources: section.take_named("sources", |source| sources::read(source, &agent))?,
            forward_auth: section.take_named("forward_auth", ForwardAuth::read)?,
            mcp: section.take_named("mcp", McpFront::read)?,
            own_files: Files::new(agent),
        })
    }

    fn check_keys(&self) -> Result<(), Error> {
        if self.keys.is_empty() {
            return Err(Error::invalid("keys", "there is no [[keys]] entry, so nobody could use the host"));
        }
        for (index, key) in self.keys.iter().enumerate() {
            if let Some(other) = self
                .keys
                .iter()
                .take(index)
                .find(|other| other.name == key.name || other.secret == key.secret)
            {
                return Err(Error::invalid(
                    &format!("keys[{index}]"),
                    format_args!("has the same name or secret as the key {}", other.name),
                ));
            }
            for name in &key.requests {
                let problem = match self.sources.get(name) {
                    None => "is not a source",
                    Some((_, policy)) if policy.require.is_empty() && policy.ceiling.is_none() => {
                        "needs `require` or `ceiling`, or asking again after a demotion would just snapshot the demotion"
                    }
                    Some(_) => continue,
                };
                return Err(Error::invalid(
                    &format!("keys[{index}].requests"),
                    format_args!("{name:?} {problem}"),
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn source(&self, name: &str) -> Result<&(Arc<dyn Source>, Policy), Error> {
        self.sources.get(name).ok_or_else(|| Error::no_such_source(name, self.sources.keys()))
    }

    /// Adds the file and the line to an error about one of its fields.
    pub(crate) fn locate(&self, error: Error) -> Error {
        self.file.locate(error)
    }

    /// Opens the store and builds the gate.
    pub async fn gate(&self, engine: Engine) -> Result<Gate, Error> {
        // Before anything secret is written where the agent could get at it.
        self.state.create_folder()?;
        self.own_files.check().await.map_err(|error| Error::Boundary(error.detail))?;
        let store = self.state.open().await.map_err(|error| self.locate(error))?;
        let mut builder =
            Gate::builder(engine, store).protect(self.own_files.clone()).max_memory(self.budget.0);
        for (name, (source, policy)) in &self.sources {
            builder = builder.shared_source(name, source.clone(), policy.clone());
        }
        self.max_waiting
            .into_iter()
            .fold(builder, Builder::max_waiting)
            .build()
            .await
            .map_err(|error| self.locate(error))
    }

    /// Where a configuration's store is. It needs none of the sources' secrets.
    pub(crate) fn state(path: &Path) -> Result<State, Error> {
        ConfigFile::read(path)?.interpret(|mut section| State::take(&mut section))
    }

    /// The URL of the host that a configuration describes. It needs none of the sources' secrets.
    pub(crate) fn client_url(path: &Path) -> Result<String, Error> {
        ConfigFile::read(path)?.interpret(|mut section| {
            let scheme = if section.take_each("tls", |_| Ok(()))?.is_empty() { "http" } else { "https" };
            let address = listen(&mut section)?;
            let host = if address.ip().is_unspecified() {
                format!("localhost:{}", address.port())
            } else {
                address.to_string()
            };
            Ok(section.take("public_url")?.unwrap_or(format!("{scheme}://{host}")))
        })
    }

    /// The secret of the first key that this user can read, an issuer's if there is one.
    pub(crate) fn client_key(path: &Path) -> Result<String, Error> {
        ConfigFile::read(path)?.interpret(|mut section| {
            let mut keys = section
                .take_each("keys", |key| Ok(Key::read(key)))?
                .into_iter()
                .enumerate()
                .collect::<Vec<_>>();
            keys.sort_by_key(|(_, key)| key.as_ref().map_or(2, |key| u8::from(key.role != Role::Issuer)));
            let (index, key) = keys
                .into_iter()
                .next()
                .ok_or_else(|| Error::invalid("keys", "there is none; set REGRANT_KEY"))?;
            key.map(|key| key.secret).map_err(|error| error.within(&format!("keys[{index}]")))
        })
    }
}

fn listen(section: &mut Section<'_>) -> Result<SocketAddr, Error> {
    let text: String = section.take("listen")?.unwrap_or_else(|| DEFAULT_LISTEN.to_owned());
    let address = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    address.ok_or_else(|| {
        Error::invalid("listen", format_args!("expected an address and a port, such as \"{DEFAULT_LISTEN}\""))
    })
}

fn budget(section: &mut Section<'_>) -> Result<Budget, Error> {
    let Some(value) = section.take::<toml::Value>("max_memory")? else { return Ok(Budget::DEFAULT) };
    let in_units = |text: &str| {
        let units = [("MB", 1_000_000), ("MiB", 1 << 20), ("GB", 1_000_000_000), ("GiB", 1 << 30)];
        units.iter().find_map(|(unit, bytes)| {
            text.strip_suffix(unit)?.trim().parse::<usize>().ok()?.checked_mul(*bytes)
        })
    };
    let bytes =
        value.as_integer().and_then(|bytes| bytes.try_into().ok()).or_else(|| in_units(value.as_str()?));
    bytes.filter(|bytes| *bytes >= Budget::SMALLEST.0).map(Budget).ok_or_else(|| {
        Error::invalid(
            "max_memory",
            "expected 128 MB or more, as bytes or as a size such as \"512MB\" or \"2GiB\"",
        )
    })
}

fn no_agent() -> Error {
    Error::invalid(
        "",
        "under [agent], give either user = \"NAME\", the account that the agent runs as, or elsewhere = true",
    )
}

fn agent(mut section: Section<'_>) -> Result<Agent, Error> {
    section.allow(&["user", "elsewhere"])?;
    match (section.take("user")?, section.take("elsewhere")?) {
        (Some(user), None | Some(false)) => Ok(Agent::User(user)),
        (None, Some(true)) => Ok(Agent::Elsewhere),
        _ => Err(no_agent()),
    }
}
