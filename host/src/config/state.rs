//! Where the store and the signing key are.

use std::path::{Path, PathBuf};

use regrant_gate::support::files;
use serde::Deserialize;

use super::{keys::read_secret, section::Section};
use crate::{Builder, Engine, Error, boundary::Protect, evidence::SigningKey};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
use crate::{Gate, store::Store};

pub struct State {
    folder: PathBuf,
    head_file: Option<PathBuf>,
    /// In hex, if it is configured and not kept in the folder.
    signing_key: Option<(String, Option<PathBuf>)>,
    url: Option<String>,
    ca_file: Option<PathBuf>,
    agent_role: Option<String>,
    trust: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    state_dir: Option<PathBuf>,
    head_file: Option<PathBuf>,
    signing_key: Option<String>,
    signing_key_file: Option<PathBuf>,
    store: Option<String>,
    store_ca_file: Option<PathBuf>,
    store_agent_role: Option<String>,
    store_trust: Vec<String>,
}

impl State {
    pub fn take(section: &mut Section<'_>) -> Result<Self, Error> {
        let settings: Settings = section.take_fields()?;
        let resolve = |path: PathBuf| section.folder.join(path);
        let key_file = settings.signing_key_file.map(resolve);
        let state = Self {
            folder: resolve(settings.state_dir.unwrap_or_else(|| "state".into())),
            head_file: settings.head_file.map(resolve),
            signing_key: read_secret("signing_key", settings.signing_key, key_file.as_deref())?
                .map(|seed| (seed, key_file)),
            url: settings.store,
            ca_file: settings.store_ca_file.map(resolve),
            agent_role: settings.store_agent_role,
            trust: settings.store_trust,
        };
        if state.url.is_none() && (state.ca_file.is_some() || state.agent_role.is_some()) {
            return Err(Error::invalid("store", "is required with store_ca_file or store_agent_role"));
        }
        if state
            .url
            .as_ref()
            .is_some_and(|url| !url.starts_with("postgres://") && !url.starts_with("postgresql://"))
        {
            return Err(Error::invalid(
                "store",
                "expected a postgres:// URL; leave it out for SQLite in state_dir",
            ));
        }
        // A key made on the spot would be lost with the host's disk, and the store would be bound to it.
        if state.url.is_some() && state.signing_key.is_none() {
            return Err(Error::invalid(
                "store",
                "needs signing_key_file or signing_key, the same on every host; `regrant audit new-key FILE` writes one",
            ));
        }
        if let Some((seed, file)) = &state.signing_key {
            SigningKey::from_hex(seed).map_err(|error| {
                error.within(if file.is_some() { "signing_key_file" } else { "signing_key" })
            })?;
        }
        Ok(state)
    }

    /// A host on PostgreSQL keeps only the log's head there.
    fn uses_folder(&self) -> bool {
        self.url.is_none() || self.head_file.is_none()
    }

    fn head_file(&self) -> PathBuf {
        self.head_file.clone().unwrap_or_else(|| self.folder.join("regrant.head"))
    }

    fn database(&self) -> PathBuf {
        self.folder.join("regrant.db")
    }

    fn own_key(&self) -> PathBuf {
        self.folder.join("signing.key")
    }

    pub fn paths(&self) -> impl Iterator<Item = (PathBuf, Protect)> + use<> {
        let key_file = self.signing_key.as_ref().map_or(Some(self.own_key()), |(_, file)| file.clone());
        let paths = [
            (self.uses_folder().then(|| self.folder.clone()), Protect::Contents),
            (key_file, Protect::Secret),
            (self.url.is_none().then(|| self.database()), Protect::SecretDatabase),
            (Some(self.head_file()), Protect::Contents),
            (self.ca_file.clone(), Protect::Contents),
        ];
        paths.into_iter().filter_map(|(path, protect)| Some((path?, protect)))
    }

    pub fn create_folder(&self) -> Result<(), Error> {
        let created = if self.uses_folder() { files::create_private_dir(&self.folder) } else { Ok(()) };
        created.map_err(|error| {
            Error::store_while(format_args!("cannot create {}", self.folder.display()), error)
        })
    }

    fn signing_key(&self, may_create: bool) -> Result<SigningKey, Error> {
        match &self.signing_key {
            Some((seed, _)) => SigningKey::from_hex(seed),
            None if may_create => SigningKey::load_or_create(&self.own_key()),
            None => SigningKey::load(&self.own_key()),
        }
    }

    #[cfg(feature = "postgres")]
    fn postgres(&self, url: &str) -> crate::store::PostgresStore {
        crate::store::PostgresStore {
            url: url.to_owned(),
            ca_file: self.ca_file.clone(),
            agent_role: self.agent_role.clone(),
            trust: self.trust.clone(),
            head_file: self.head_file(),
        }
    }

    /// Begins a gate on the store.
    pub async fn open(&self, engine: Engine) -> Result<Builder, Error> {
        // A new key could never verify the evidence that is already there.
        let key = self.signing_key(!self.database().exists())?;
        match &self.url {
            #[cfg(feature = "sqlite")]
            None => Ok(Gate::builder(
                engine,
                Store::sqlite_with_head(&self.database(), Some(&self.head_file()), key).await?,
            )),
            #[cfg(feature = "postgres")]
            Some(url) => Ok(Gate::builder(engine, Store::postgres(self.postgres(url), key).await?)),
            #[cfg(not(all(feature = "sqlite", feature = "postgres")))]
            _ => {
                drop((engine, key));
                Err(Error::invalid("store", "this program was built without that kind of store"))
            }
        }
    }

    #[cfg(feature = "cli")]
    pub fn backup(&self, file: &Path) -> Result<u64, Error> {
        match self.url {
            None => Store::backup_sqlite(&self.database(), file),
            Some(_) => {
                Err(Error::invalid("store", "is PostgreSQL; back it up with its own tools, such as pg_dump"))
            }
        }
    }

    #[cfg(feature = "cli")]
    pub async fn restore(&self, backup: Option<&Path>) -> Result<crate::store::Restored, Error> {
        if self.url.is_some() && backup.is_some() {
            return Err(Error::invalid(
                "store",
                "is PostgreSQL; put the backup in place with its own tools, such as pg_restore, and then run `regrant restore` with no file",
            ));
        }
        if backup.is_some() && self.signing_key.is_none() && !self.own_key().exists() {
            let key = self.own_key();
            return Err(Error::invalid(
                "",
                format_args!("first put the signing key that goes with this backup at {}", key.display()),
            ));
        }
        self.create_folder()?;
        let key = self.signing_key(!self.database().exists())?;
        let restored = match &self.url {
            None => Store::restore_sqlite(&self.database(), Some(&self.head_file()), backup, &key).await,
            Some(url) => Store::restore_postgres(self.postgres(url), &key).await,
        };
        [self.database(), self.head_file(), self.own_key()]
            .iter()
            .for_each(|path| give_to_owner_of_folder(path));
        restored
    }
}

/// A restore that root runs must leave files that the host's own account can open.
#[cfg(feature = "cli")]
fn give_to_owner_of_folder(path: &Path) {
    #[cfg(unix)]
    if let (Ok(file), Some(Ok(folder))) = (path.symlink_metadata(), path.parent().map(Path::metadata)) {
        use std::os::unix::fs::{MetadataExt, lchown};
        if file.uid() == 0 && folder.uid() != 0 {
            let _ = lchown(path, Some(folder.uid()), Some(folder.gid()));
        }
    }
}
