//! Making a backup of an SQLite store, and putting one in its place.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use regrant_gate::{Error, support::files};
use rusqlite::{Connection, OpenFlags};

use super::{Sqlite, foreign_log, head_path, side_file, wal};
use crate::{Restored, SigningKeys, SqlStore, database::Database, head_file::HeadFile, restore, schema};

impl SqlStore {
    /// Copies the SQLite store at `path` to a new file, as it is at one moment. A host may be using it.
    /// It returns the number of the copy's last record.
    pub fn backup_sqlite(path: &Path, to: &Path) -> Result<u64, Error> {
        if !path.exists() {
            return Err(Error::store_while(path.display(), "there is no such store"));
        }
        if wal::is_foreign(path) {
            return Err(foreign_log(path));
        }
        let cannot_create =
            |error| Error::invalid("", format_args!("cannot create {}: {error}", to.display()));
        if to.symlink_metadata().is_ok() {
            return Err(Error::invalid(
                "",
                format_args!("{} exists, and a backup overwrites nothing", to.display()),
            ));
        }
        // Under another name until it is whole, so that no half of a backup is ever taken for one.
        let partial = side_file(to, &format!(".partial-{}", std::process::id()));
        let file = files::create_private(&partial).map_err(cannot_create)?;
        let copied =
            copy(path, &partial).map_err(|error| Error::store_while(to.display(), error)).and_then(|seq| {
                let named = file.sync_all().and_then(|()| fs::rename(&partial, to));
                named
                    .and_then(|()| files::make_durable(&file, to))
                    .map(|()| seq)
                    .map_err(|error| Error::store_while(to.display(), error))
            });
        copied.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// Puts `backup` in the place of the SQLite store at `path`, or accepts the store that is there.
    /// Every grant in it is revoked. No host may be using it.
    pub async fn restore_sqlite(
        path: &Path,
        head_file: Option<&Path>,
        backup: Option<&Path>,
        key: impl Into<SigningKeys>,
    ) -> Result<Restored, Error> {
        let head_path = head_path(path, head_file);
        let mut head_file = HeadFile::open(&head_path, true)?;
        let staged = side_file(path, ".restoring");
        let mut replaced = None;
        match backup {
            Some(backup) => stage(backup, &staged).inspect_err(|_| remove(&staged))?,
            None if !path.exists() || wal::is_foreign(path) => replaced = set_aside(path, &["-wal", "-shm"])?,
            None => {}
        }
        let target = if backup.is_some() { &staged } else { path };
        let accepted = async {
            let database = Sqlite::open(target)?;
            let accepted = restore::accept(&database, &key.into(), &mut head_file).await;
            database.close().and(accepted)
        };
        let (restored, noted) = accepted.await.inspect_err(|_| remove(&staged))?;
        if backup.is_some() {
            replaced = set_aside(path, &["", "-wal", "-shm"])?;
            fs::rename(&staged, path).map_err(|error| Error::store_while(path.display(), error))?;
        }
        let synced = fs::File::open(path).and_then(|file| files::make_durable(&file, path));
        synced.map_err(|error| Error::store_while(path.display(), error))?;
        head_file.replace(&noted)?;
        Ok(Restored { replaced, ..restored })
    }
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    Ok(connection)
}

/// One read transaction, so unlike SQLite's backup API it does not begin again at each write.
fn copy(path: &Path, to: &Path) -> rusqlite::Result<u64> {
    open(path)?.execute("VACUUM INTO $1", [to.to_string_lossy()])?;
    let copy = open(to)?;
    // A host does not start on the first, nor under a log on the second.
    copy.execute(schema::SET, ["backup", &Timestamp::now().to_string()])?;
    copy.pragma_update(None, "user_version", 0)?;
    copy.query_row("SELECT max(seq) FROM checkpoints", [], |row| row.get(0)).map(i64::unsigned_abs)
}

/// Copies a backup beside the store, and checks that it is a whole store.
fn stage(backup: &Path, staged: &Path) -> Result<(), Error> {
    let unusable = |why: &dyn std::fmt::Display| {
        Error::invalid("", format_args!("cannot restore {}: {why}", backup.display()))
    };
    remove(staged);
    // A copy of a running host's files has its latest records in the second.
    for suffix in ["", "-wal"] {
        let mut from = match fs::File::open(side_file(backup, suffix)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !suffix.is_empty() => continue,
            from => from.map_err(|error| unusable(&error))?,
        };
        let copied =
            files::create_private(&side_file(staged, suffix)).and_then(|mut to| io::copy(&mut from, &mut to));
        copied.map_err(|error| unusable(&error))?;
    }
    if wal::is_foreign(staged) {
        return Err(unusable(&"the -wal file beside it is not its own"));
    }
    let examine = || {
        let connection = open(staged)?;
        connection.query_row("SELECT value FROM meta WHERE name = 'schema'", [], |_| Ok(()))?;
        connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))
    };
    match examine() {
        Ok(finding) if finding == "ok" => Ok(()),
        Ok(finding) => Err(unusable(&format_args!("it is damaged: {finding}"))),
        Err(error) => Err(unusable(&format_args!("it is not a whole Regrant store: {error}"))),
    }
}

fn remove(database: &Path) {
    for suffix in ["", "-wal", "-shm"] {
        let _ = fs::remove_file(side_file(database, suffix));
    }
}

/// Renames those of the store's files that exist, since they may hold the only copy of some evidence.
fn set_aside(path: &Path, suffixes: &[&str]) -> Result<Option<PathBuf>, Error> {
    let aside = side_file(path, &Timestamp::now().strftime(".replaced-%Y%m%dT%H%M%S%.6fZ").to_string());
    let mut first = None;
    for suffix in suffixes {
        let (from, to) = (side_file(path, suffix), side_file(&aside, suffix));
        if from.exists() {
            fs::rename(&from, &to).map_err(|error| Error::store_while(from.display(), error))?;
            first.get_or_insert(to);
        }
    }
    Ok(first)
}
