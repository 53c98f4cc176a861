//! Grants and evidence, in SQLite or PostgreSQL. The logic and the SQL are the same for both.

mod chain;
mod change;
mod committer;
mod database;
mod grants;
mod head_file;
mod log;
#[cfg(feature = "postgres")]
mod postgres;
mod restore;
mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;
mod timeline;
mod writer;

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use jiff::Timestamp;

#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
pub use self::restore::Restored;
pub(crate) use self::{
    change::{Change, Entry, Evidence, NewGrant},
    grants::{Found, GrantRow},
    timeline::Lifetime,
};
use self::{
    committer::Committer,
    database::{Database, sql},
    head_file::{HOW_TO_RESTORE, HeadFile},
    timeline::Timeline,
    writer::Writer,
};
use crate::{
    Error,
    boundary::Boundary,
    evidence::{PublicKey, SigningKey},
    mutex::lock,
    source::Unreachable,
    text,
};

/// Where grants and evidence are kept. Every write is durable before it is acknowledged.
#[derive(Clone)]
pub struct Store {
    database: Arc<dyn Database>,
    writer: Writer,
    key: Arc<SigningKey>,
    timeline: Arc<Mutex<Timeline>>,
}

#[cfg(feature = "sqlite")]
fn open_sqlite_files(
    path: &Path,
    head_file: Option<&Path>,
) -> Result<(Arc<sqlite::Sqlite>, HeadFile), Error> {
    let mut head_file = HeadFile::open(&sqlite::head_path(path, head_file), false)?;
    if let Some(noted) = head_file.read()?.filter(|noted| noted.head.seq > 0 && !path.exists()) {
        let (path, seq) = (path.display(), noted.head.seq);
        return Err(Error::store(format_args!(
            "{path} is missing, but its log had reached record {seq}; put it back, or run `regrant restore FILE` \
             with a backup, or `regrant restore` to begin an empty one"
        )));
    }
    Ok((Arc::new(sqlite::Sqlite::open(path)?), head_file))
}

impl Store {
    /// Opens an SQLite file, creating it if need be. The log's head is noted beside it, in a file with the
    /// extension `head`, and a store that does not extend that head does not open.
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: &Path, key: SigningKey) -> Result<Self, Error> {
        Self::sqlite_with_head(path, None, key).await
    }

    #[cfg(feature = "sqlite")]
    pub(crate) async fn sqlite_with_head(
        path: &Path,
        head_file: Option<&Path>,
        key: SigningKey,
    ) -> Result<Self, Error> {
        // A host must be able to start on a full disk, to revoke and to archive.
        let reserve = sqlite::Reserve::beside(path);
        reserve.release();
        let (database, head_file) = open_sqlite_files(path, head_file).inspect_err(|_| reserve.keep(0))?;
        let opened = Self::open(database.clone(), key, head_file).await;
        database.set_reserve_aside();
        opened
    }

    /// Opens a PostgreSQL database that any number of hosts share. All must have the same key.
    #[cfg(feature = "postgres")]
    pub async fn postgres(settings: PostgresStore, key: SigningKey) -> Result<Self, Error> {
        let head_file = settings.open_head_file()?;
        Self::open(Arc::new(postgres::Postgres::open(settings).await?), key, head_file).await
    }

    /// Accepts a database that PostgreSQL's own tools have put back. Every grant in it is revoked.
    #[cfg(feature = "postgres")]
    pub async fn restore_postgres(settings: PostgresStore, key: &SigningKey) -> Result<Restored, Error> {
        let mut head_file = settings.open_head_file()?;
        let database = postgres::Postgres::open(settings).await?;
        let (restored, noted) = restore::accept(&database, key, &mut head_file).await?;
        head_file.replace(&noted)?;
        Ok(restored)
    }

    async fn open(database: Arc<dyn Database>, key: SigningKey, head_file: HeadFile) -> Result<Self, Error> {
        let key = Arc::new(key);
        if schema::migrate(&*database, &key).await? {
            return Err(Error::store(format_args!(
                "it is a backup, so it may lack revocations; {HOW_TO_RESTORE}"
            )));
        }
        let committer = Committer::new(database.clone(), key.clone(), head_file)?;
        let store =
            Self { timeline: committer.timeline.clone(), writer: Writer::start(committer)?, database, key };
        // A commit also checks the signature on the newest checkpoint, and that the log extends the noted head.
        if let Err(error) = store.commit(Change::Nothing.into()).await {
            let _ = store.close().await;
            return Err(error);
        }
        Ok(store)
    }

    /// Commits what is waiting, and takes no more writes. SQLite is left as one whole file.
    pub(crate) async fn close(&self) -> Result<(), Error> {
        self.writer.close().await
    }

    /// The latest time that the log bears since a grant's issue, if that is at or past its expiry.
    /// It is as of this host's last commit. A commit that needs the grant in date checks again.
    pub(crate) fn time_past_expiry(&self, lifetime: Lifetime) -> Option<Timestamp> {
        lock(&self.timeline).past_expiry(lifetime)
    }

    /// The key that verifies this store's evidence.
    pub fn public_key(&self) -> PublicKey {
        self.key.public_key()
    }

    /// Makes a change and records it, as one. Returns the record's number, or None if the grant is
    /// no longer in the state that the change needs, in which case nothing was written.
    pub(crate) async fn commit(&self, entry: Entry) -> Result<Option<u64>, Error> {
        self.writer.commit(entry).await
    }

    /// Whether the store answers and, if the last write failed, whether it takes writes again.
    pub(crate) async fn ready(&self) -> Result<(), Error> {
        match self.writer.is_failing() {
            true => {
                // It must need new space, or a full disk would take it. Random, so that it cannot be compressed.
                let filler =
                    (0..64).map(|_| text::random::<2048>().map(hex::encode)).collect::<Result<_, _>>()?;
                self.commit(Change::Probe(filler).into()).await?;
                self.commit(Change::Probe(String::new()).into()).await.map(drop)
            }
            false => {
                self.database.query(sql!("SELECT value FROM meta WHERE name = 'schema'")).await.map(drop)
            }
        }
    }

    /// None if the store is a file, which is checked with the gate's other files.
    pub(crate) async fn boundary(&self) -> Result<Option<Boundary>, Unreachable> {
        self.database.boundary().await
    }
}
