//! The store in a PostgreSQL database, in the schema `regrant`.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::BytesMut;
use deadpool_postgres::PoolError;
use futures_util::{TryFutureExt, future::try_join_all};
use jiff::Timestamp;
use regrant_gate::{
    Boundary, Error, Outage, StoreError,
    evidence::{KeyChange, SigningKey},
    source::Unreachable,
    store::LiveGrants,
};
use regrant_sources::{
    boundary::postgres::Catalog,
    net::postgres::{Lease, Pool, describe},
};
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use crate::{
    Restored, SigningKeys, SqlStore,
    database::{Database, Row, Statement, Transaction, Value},
    head_file::HeadFile,
    keys,
    listing::count_live,
    restore, schema,
};

/// No caller waits longer than this for one step, even if the network has gone silent.
const STEP_TIMEOUT: Duration = Duration::from_secs(10);

/// The same for a migration or a restore, which may rewrite millions of rows.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(3600);

/// A statement that a transaction runs this often is worth the round trip that prepares it.
const PREPARE_FROM: usize = 8;

/// Each statement must see what the host that held the lock before has committed.
const WRITING: &str = "ISOLATION LEVEL READ COMMITTED";

/// The settings of a store in PostgreSQL.
#[derive(Clone, Default)]
pub struct PostgresStore {
    /// A `postgres://` URL.
    pub url: String,
    /// Trust only these certificates, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// The role that the agent logs in as. With it, the boundary is checked in the catalog.
    pub agent_role: Option<String>,
    /// `schema.name` of functions that the catalog cannot see through, and that you vouch for.
    pub trust: Vec<String>,
    /// Where to note the log's head. It is required: only that shows a database that was put back while the
    /// gate was not running.
    pub head_file: PathBuf,
}

impl SqlStore {
    /// Opens a PostgreSQL database that any number of hosts share. All must have the same key.
    pub async fn postgres(settings: PostgresStore, key: impl Into<SigningKeys>) -> Result<Self, Error> {
        let head_file = settings.open_head_file()?;
        Self::open(Arc::new(Postgres::open(settings).await?), key.into(), head_file).await
    }

    /// Accepts a database that PostgreSQL's own tools have put back. Every grant in it is revoked.
    pub async fn restore_postgres(
        settings: PostgresStore,
        key: impl Into<SigningKeys>,
    ) -> Result<Restored, Error> {
        let mut head_file = settings.open_head_file()?;
        let database = Postgres::open(settings).await?;
        let (restored, noted) = restore::accept(&database, &key.into(), &mut head_file).await?;
        head_file.replace(&noted)?;
        Ok(restored)
    }

    /// Counts the live grants of a PostgreSQL store, and writes nothing.
    pub async fn count_live_in_postgres(settings: PostgresStore) -> Result<LiveGrants, Error> {
        count_live(&Postgres::new(settings)?, Timestamp::now()).await
    }

    /// Has `new` take over the signing of a PostgreSQL store. Hosts may be using it.
    pub async fn change_postgres_key(
        settings: PostgresStore,
        old: Option<&SigningKey>,
        new: &SigningKey,
    ) -> Result<KeyChange, Error> {
        keys::change(&Postgres::open(settings).await?, old, new).await
    }
}

impl PostgresStore {
    fn open_head_file(&self) -> Result<HeadFile, Error> {
        if self.head_file.as_os_str().is_empty() {
            return Err(Error::invalid(
                "head_file",
                "is required; name a writable file that outlasts a restart",
            ));
        }
        HeadFile::open(&self.head_file, false)
    }
}

pub struct Postgres {
    readers: Pool,
    /// Apart, so that a crowd of readers cannot hold up the commit that they are all waiting for.
    writers: Pool,
    catalog: Option<Catalog>,
}

/// A driver's error, shown without the server's words where they could quote a row.
#[derive(Debug, thiserror::Error)]
#[error("{}", describe(.0))]
struct Described(#[source] PoolError);

async fn with_timeout<T>(work: impl Future<Output = Result<T, PoolError>>) -> Result<T, Error> {
    within(STEP_TIMEOUT, work).await
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, PoolError>>) -> Result<T, Error> {
    let result = tokio::time::timeout(limit, work)
        .await
        .map_err(|_| Error::Store(StoreError::TimedOut("PostgreSQL")))?;
    result.map_err(|error| Error::store(Described(error)))
}

impl Postgres {
    /// Connects, and creates the schema if there is none.
    pub async fn open(settings: PostgresStore) -> Result<Self, Error> {
        let database = Self::new(settings)?;
        let writers = &database.writers;
        // The lock keeps hosts that start together from racing. Asking first needs no CREATE on the database.
        let create = format!(
            "{} SELECT pg_advisory_xact_lock(7468); \
             DO $$ BEGIN IF to_regnamespace('regrant') IS NULL THEN CREATE SCHEMA regrant; END IF; END $$; {}; COMMIT",
            writers.begin(WRITING),
            schema::META
        );
        let created = with_timeout(async { Ok(writers.lease().await?.batch_execute(&create).await?) }).await;
        created.map_err(|error| match error {
            Error::Store(why) => Error::store_while(&writers.address, why),
            other => other,
        })?;
        Ok(database)
    }

    fn new(settings: PostgresStore) -> Result<Self, Error> {
        let session = [
            // Unless it is named, the temporary schema comes first, and a pooler's session may have another client's.
            ("search_path", "regrant, pg_temp"),
            ("synchronous_commit", "on"),
            // A host that freezes with the lock must not stop the others for long.
            ("idle_in_transaction_session_timeout", "'5s'"),
        ];
        let pool = |size| {
            Pool::new(&settings.url, settings.ca_file.as_deref(), &session, size)
                .map_err(|error| error.or_within("store"))
        };
        let (readers, writers) = (pool(8)?, pool(1)?);
        let tables = "SELECT FROM meta, grants, tokens, counters, evidence, checkpoints, anchors, sessions, \
                      shared_values, search_blocks, search_buckets, anchor_states, key_changes, subjects, notices";
        let catalog = settings
            .agent_role
            .map(|role| Catalog::new(readers.clone(), role, tables.to_owned(), settings.trust).secret());
        Ok(Self { readers, writers, catalog })
    }
}

#[async_trait]
impl Database for Postgres {
    async fn query(&self, statement: Statement) -> Result<Vec<Row>, Error> {
        // PostgreSQL's text cannot hold a NUL, so no row has it.
        if statement.parameters.iter().any(|value| matches!(value, Value::Text(text) if text.contains('\0')))
        {
            return Ok(Vec::new());
        }
        with_timeout(async {
            let client = self.readers.lease().await?;
            let begin = self.readers.begin("ISOLATION LEVEL READ COMMITTED, READ ONLY");
            let (_, rows, _) = tokio::try_join!(
                biased;
                client.batch_execute(&begin).err_into(),
                run(&client, None, &statement),
                client.batch_execute("COMMIT").err_into(),
            )?;
            client.release();
            Ok(rows)
        })
        .await
    }

    async fn begin(&self, first: Statement) -> Result<(Box<dyn Transaction>, Vec<Row>), Error> {
        with_timeout(async {
            let client = self.writers.lease().await?;
            let begin = self.writers.begin(WRITING) + "LOCK TABLE meta IN EXCLUSIVE MODE";
            let (_, rows) =
                tokio::try_join!(biased; client.batch_execute(&begin).err_into(), run(&client, None, &first))?;
            Ok((Box::new(Writing(client)) as Box<dyn Transaction>, rows))
        })
        .await
    }

    async fn boundary(&self) -> Result<Option<Boundary>, Unreachable> {
        match &self.catalog {
            Some(catalog) => {
                let late = |_| Unreachable::new(Outage::NoAnswer, "PostgreSQL did not answer in time");
                tokio::time::timeout(STEP_TIMEOUT, catalog.check()).await.map_err(late)?.map(Some)
            }
            None => Ok(Some(Boundary::Declared)),
        }
    }
}

struct Writing(Lease);

#[async_trait]
impl Transaction for Writing {
    async fn run(&mut self, statements: Vec<Statement>) -> Result<Vec<Vec<Row>>, Error> {
        with_timeout(async {
            let mut counts: HashMap<&str, usize> = HashMap::new();
            statements.iter().for_each(|statement| *counts.entry(statement.sql).or_default() += 1);
            let frequent = counts.into_iter().filter(|(_, count)| *count >= PREPARE_FROM);
            // They are closed as they are dropped, which is before the commit.
            let prepared =
                frequent.map(|(sql, _)| self.0.prepare(sql).map_ok(move |prepared| (sql, prepared)));
            let prepared: HashMap<_, _> = try_join_all(prepared).await?.into_iter().collect();
            // Each is sent when it is first polled, so they go out in order without waiting for answers.
            try_join_all(
                statements.iter().map(|statement| run(&self.0, prepared.get(statement.sql), statement)),
            )
            .await
        })
        .await
    }

    async fn run_script(&mut self, script: &str) -> Result<(), Error> {
        within(SCRIPT_TIMEOUT, self.0.batch_execute(script).err_into()).await
    }

    async fn commit(self: Box<Self>) -> Result<(), Error> {
        with_timeout(async { Ok(self.0.batch_execute("COMMIT").await?) }).await?;
        self.0.release();
        Ok(())
    }
}

async fn run(
    client: &Lease,
    prepared: Option<&tokio_postgres::Statement>,
    statement: &Statement,
) -> Result<Vec<Row>, PoolError> {
    let parameters = statement.parameters.iter().map(|value| (value as &(dyn ToSql + Sync), type_of(value)));
    let row = |row: &tokio_postgres::Row| {
        let values = row.columns().iter().enumerate().map(|(index, column)| match *column.type_() {
            Type::INT8 => {
                row.try_get::<_, Option<i64>>(index).map(|number| number.map_or(Value::Null, Value::Integer))
            }
            Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index).map(Value::from),
            _ => row.try_get::<_, Option<String>>(index).map(Value::from),
        });
        Ok(Row(values.collect::<Result<Vec<_>, _>>()?.into_iter()))
    };
    let rows = match prepared {
        Some(prepared) => {
            client.query(prepared, &parameters.map(|(value, _)| value).collect::<Vec<_>>()).await?
        }
        None => client.query_typed(statement.sql, &parameters.collect::<Vec<_>>()).await?,
    };
    rows.iter().map(row).collect()
}

fn type_of(value: &Value) -> Type {
    match value {
        Value::Null => Type::UNKNOWN,
        Value::Integer(_) => Type::INT8,
        Value::Bytes(_) => Type::BYTEA,
        Value::Integers(_) => Type::INT8_ARRAY,
        Value::Texts(_) => Type::TEXT_ARRAY,
        Value::Text(_) | Value::Opaque(_) => Type::TEXT,
    }
}

impl ToSql for Value {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
            Self::Integers(numbers) => numbers.to_sql_checked(kind, out),
            Self::Texts(texts) => texts.to_sql_checked(kind, out),
            // PostgreSQL compresses long text by itself.
            Self::Text(text) | Self::Opaque(text) => text.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_store_with_no_head_file_does_not_open() {
        let key = SigningKey::from_hex(&"0".repeat(64)).unwrap();
        let opened = SqlStore::postgres(PostgresStore::default(), key).await;
        assert!(matches!(opened, Err(Error::Invalid { field, .. }) if field == "head_file"));
    }
}
