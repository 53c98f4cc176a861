//! Opening an SQLite store.

use std::{path::Path, sync::Arc};

use jiff::Timestamp;
use regrant_gate::{
    Error, StoreError,
    evidence::{KeyChange, SigningKey},
    store::LiveGrants,
};

use super::{Reserve, Sqlite, head_path};
use crate::{SigningKeys, SqlStore, head_file::HeadFile, keys, listing::count_live};

fn open_sqlite_files(path: &Path, head_file: Option<&Path>) -> Result<(Arc<Sqlite>, HeadFile), Error> {
    let mut head_file = HeadFile::open(&head_path(path, head_file), false)?;
    if let Some(noted) = head_file.read()?.filter(|noted| noted.head.seq > 0 && !path.exists()) {
        let (path, seq) = (path.display(), noted.head.seq);
        return Err(Error::Store(StoreError::RolledBack(format!(
            "{path} is missing, but its log had reached record {seq}; put it back, or run `regrant restore FILE` \
             with a backup, or `regrant restore` to begin an empty one"
        ))));
    }
    Ok((Arc::new(Sqlite::open(path)?), head_file))
}

impl SqlStore {
    /// Opens an SQLite file, creating it if need be. The log's head is noted beside it, in a file with the
    /// extension `head`, and a store that does not extend that head does not open.
    pub async fn sqlite(path: &Path, key: impl Into<SigningKeys>) -> Result<Self, Error> {
        Self::sqlite_with_head(path, None, key).await
    }

    /// The same, with the head noted in `head_file` if that is given.
    pub async fn sqlite_with_head(
        path: &Path,
        head_file: Option<&Path>,
        key: impl Into<SigningKeys>,
    ) -> Result<Self, Error> {
        // A host must be able to start on a full disk, to revoke and to archive.
        let reserve = Reserve::beside(path);
        reserve.release();
        let (database, head_file) = open_sqlite_files(path, head_file).inspect_err(|_| reserve.keep(0))?;
        let opened = Self::open(database.clone(), key.into(), head_file).await;
        database.set_reserve_aside();
        opened
    }

    /// Counts the live grants of an SQLite store, and writes nothing. A host may be using it.
    pub async fn count_live_in_sqlite(path: &Path) -> Result<LiveGrants, Error> {
        count_live(&Sqlite::to_read(path), Timestamp::now()).await
    }

    /// Has `new` take over the signing of an SQLite store. A host may be using it. `old` is None if it was lost.
    pub async fn change_sqlite_key(
        path: &Path,
        old: Option<&SigningKey>,
        new: &SigningKey,
    ) -> Result<KeyChange, Error> {
        if !path.exists() {
            return Err(Error::store_while(path.display(), "there is no such store"));
        }
        keys::change(&Sqlite::open(path)?, old, new).await
    }
}
