//! The store as a gate sees it.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use jiff::Timestamp;
use regrant_gate::{
    Boundary, Error, GrantFilter, Status, Store, StoreError,
    evidence::{PublicKey, Seal, SigningKey},
    source::Unreachable,
    store::{Entry, Evidence, Export, Found, GrantRow, Holder, Lifetime, Lookup, Page, Timeline},
    support::{mutex::lock, random},
};

use crate::{
    committer::Committer,
    database::{Database, Row, Statement, damaged, sql},
    head_file::{HOW_TO_RESTORE, HeadFile},
    schema,
    write::Write,
    writer::Writer,
};

/// Grants and evidence in SQLite or PostgreSQL. Every write is durable before it is acknowledged.
#[derive(Clone)]
pub struct SqlStore {
    pub(crate) database: Arc<dyn Database>,
    pub(crate) writer: Writer,
    pub(crate) key: Arc<SigningKey>,
    timeline: Arc<Mutex<Timeline>>,
}

impl SqlStore {
    pub(crate) async fn open(
        database: Arc<dyn Database>,
        key: SigningKey,
        head_file: HeadFile,
    ) -> Result<Self, Error> {
        let key = Arc::new(key);
        if schema::migrate(&*database, &key).await? {
            return Err(Error::Store(StoreError::RolledBack(format!(
                "it is a backup, so it may lack revocations; {HOW_TO_RESTORE}"
            ))));
        }
        let committer = Committer::new(database.clone(), key.clone(), head_file)?;
        let store =
            Self { timeline: committer.timeline.clone(), writer: Writer::start(committer)?, database, key };
        // A commit also checks the signature on the newest checkpoint, and that the log extends the noted head.
        if let Err(error) = store.writer.commit(Write::default()).await {
            let _ = store.close().await;
            return Err(error);
        }
        Ok(store)
    }

    /// The key that verifies this store's evidence.
    pub fn public_key(&self) -> PublicKey {
        self.key.public_key()
    }

    pub(crate) async fn first(&self, statement: Statement) -> Result<Option<Row>, Error> {
        Ok(self.database.query(statement).await?.into_iter().next())
    }
}

#[async_trait]
impl Store for SqlStore {
    async fn commit(&self, entry: Entry) -> Result<Option<u64>, Error> {
        self.writer.commit(entry.into()).await
    }

    async fn find(&self, lookup: Lookup<'_>) -> Result<Option<Found>, Error> {
        self.find_grant(lookup).await
    }

    async fn highest_version(&self, counter: &str) -> Result<Option<u64>, Error> {
        let row = self.first(sql!("SELECT highest FROM counters WHERE id = $1", counter)).await?;
        Ok(row.and_then(|mut row| row.maybe_number()))
    }

    async fn is_open(&self, seq: u64, call: &str) -> Result<bool, Error> {
        Ok(self
            .first(sql!("SELECT seq FROM evidence WHERE seq = $1 AND open_call = $2", seq, call))
            .await?
            .is_some())
    }

    fn time_past_expiry(&self, lifetime: Lifetime) -> Option<Timestamp> {
        lock(&self.timeline).past_expiry(lifetime)
    }

    fn public_key(&self) -> PublicKey {
        SqlStore::public_key(self)
    }

    async fn export(&self, before: Option<Timestamp>) -> Result<Export, Error> {
        self.export_log(before).await
    }

    async fn load(&self, grant_id: &str, size: usize) -> Result<Option<GrantRow>, Error> {
        self.load_grant(grant_id, size).await
    }

    async fn page(&self, filter: &GrantFilter, limit: u32) -> Result<Page, Error> {
        self.list_grants(filter, limit.into()).await
    }

    async fn holder(&self, lookup: Lookup<'_>) -> Result<Option<Holder>, Error> {
        self.find_holder(lookup).await
    }

    async fn status(&self, grant_id: &str) -> Result<Option<Status>, Error> {
        let row = self.first(sql!("SELECT status FROM grants WHERE id = $1", grant_id)).await?;
        row.map(|mut row| row.text()?.parse().map_err(|_| damaged())).transpose()
    }

    async fn prune(&self, through: &Seal, record: Evidence) -> Result<(), Error> {
        self.prune_log(through, record).await
    }

    async fn boundary(&self) -> Result<Option<Boundary>, Unreachable> {
        self.database.boundary().await
    }

    async fn ready(&self) -> Result<(), Error> {
        if !self.writer.is_failing() {
            return self.first(sql!("SELECT value FROM meta WHERE name = 'schema'")).await.map(drop);
        }
        // It must need new space, or a full disk would take it. Random, so that it cannot be compressed.
        let filler = (0..64).map(|_| random::bytes::<2048>().map(hex::encode)).collect::<Result<_, _>>()?;
        for value in [filler, String::new()] {
            self.writer.commit(Write::of(vec![sql!(schema::SET, "probe", value)])).await?;
        }
        Ok(())
    }

    async fn close(&self) -> Result<(), Error> {
        self.writer.close().await
    }
}
