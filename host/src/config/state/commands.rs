//! What the commands that work on the store itself do: backing up, restoring, and changing the signing key.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regrant_gate::store::LiveGrants;

use super::{Signing, State, next_file};
use crate::{
    Error,
    evidence::{KeyChange, SigningKey},
    store::{Restored, Store},
};

impl State {
    pub fn backup(&self, file: &Path) -> Result<u64, Error> {
        match self.url {
            None => Store::backup_sqlite(&self.database(), file),
            Some(_) => {
                Err(Error::invalid("store", "is PostgreSQL; back it up with its own tools, such as pg_dump"))
            }
        }
    }

    pub async fn restore(&self, backup: Option<&Path>, is_key_lost: bool) -> Result<Restored, Error> {
        if self.url.is_some() && backup.is_some() {
            return Err(Error::invalid(
                "store",
                "is PostgreSQL; put the backup in place with its own tools, such as pg_restore, and then run `regrant restore` with no file",
            ));
        }
        if let (Some(_), Signing::Own(key), false) = (backup, &self.signing, is_key_lost)
            && !key.exists()
        {
            return Err(Error::invalid(
                "",
                format_args!(
                    "first put the signing key that goes with this backup at {}, or add --lost-key",
                    key.display()
                ),
            ));
        }
        self.create_folder()?;
        let keys = self.signing.keys(is_key_lost || !self.database().exists())?;
        let keys = if is_key_lost { keys.replacing_lost() } else { keys };
        let restored = match &self.url {
            None => Store::restore_sqlite(&self.database(), Some(&self.head_file()), backup, keys).await,
            Some(url) => Store::restore_postgres(self.postgres(url), keys).await,
        };
        self.give_files_to_owner();
        restored
    }

    /// None if there is no store yet.
    pub async fn count_live(&self) -> Result<Option<LiveGrants>, Error> {
        match &self.url {
            None if !self.database().exists() => Ok(None),
            None => Store::count_live_in_sqlite(&self.database()).await.map(Some),
            Some(url) => Store::count_live_in_postgres(self.postgres(url)).await.map(Some),
        }
    }

    /// Has the next key take over from the present one. It also returns the next key's file, if that could not
    /// be put in the present one's place.
    pub async fn rotate_key(&self) -> Result<(KeyChange, Option<PathBuf>), Error> {
        let old = self.signing.present(false)?;
        let new = match (self.signing.next()?, self.signing.file(), &self.url) {
            (Some(next), ..) => next,
            // No other host needs it.
            (None, Some(file), None) => SigningKey::load_or_create(&next_file(file))?,
            (None, file, _) => {
                let place = file.map_or_else(
                    || "next_signing_key".to_owned(),
                    |file| next_file(file).display().to_string(),
                );
                let how = "first give every host the new key, which `regrant audit new-key FILE` writes, as";
                return Err(Error::invalid("", format_args!("{how} {place}")));
            }
        };
        // Before the change, since a running host reads the new key as soon as that is made.
        self.give_files_to_owner();
        let change = self.change_key(Some(&old), &new).await?;
        let not_moved = self.signing.file().filter(|file| fs::rename(next_file(file), file).is_err());
        Ok((change, not_moved.map(next_file)))
    }

    /// Has the configured key take over from one that is lost.
    pub async fn replace_lost_key(&self) -> Result<KeyChange, Error> {
        let new = self.signing.present(true)?;
        self.give_files_to_owner();
        self.change_key(None, &new).await
    }

    async fn change_key(&self, old: Option<&SigningKey>, new: &SigningKey) -> Result<KeyChange, Error> {
        match &self.url {
            None => Store::change_sqlite_key(&self.database(), old, new).await,
            Some(url) => Store::change_postgres_key(self.postgres(url), old, new).await,
        }
    }

    /// A command that root runs must leave files that the host's own account can open.
    fn give_files_to_owner(&self) {
        let mut paths = vec![self.database(), self.head_file()];
        if let Signing::Own(key) = &self.signing {
            paths.push(key.clone());
        }
        paths.iter().for_each(|path| give_to_owner_of(path, path.parent().unwrap_or(path)));
        self.signing.file().inspect(|key| give_to_owner_of(&next_file(key), key));
    }
}

/// Gives a file of root's to the owner of `model`.
fn give_to_owner_of(path: &Path, model: &Path) {
    #[cfg(unix)]
    if let (Ok(file), Ok(model)) = (path.symlink_metadata(), model.metadata()) {
        use std::os::unix::fs::{MetadataExt, lchown};
        if file.uid() == 0 && model.uid() != 0 {
            let _ = lchown(path, Some(model.uid()), Some(model.gid()));
        }
    }
}
