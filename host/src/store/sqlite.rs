//! The store in an SQLite file.
//!
//! Calls block. Writes have a thread of their own, and a read in WAL mode waits for no writer and
//! takes less time than handing it to another thread would.

use std::{
    io,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use lz4_flex::block;
use rusqlite::{
    Connection, OpenFlags, ToSql,
    types::{Assign, Null, ValueRef},
};

use super::{
    database::{Database, Row, Statement, Transaction, Value},
    schema,
};
use crate::{Error, boundary::Boundary, source::Unreachable, text};

/// Opaque text longer than this is stored as a BLOB: its length in four bytes, little-endian, and an
/// LZ4 block. Writing it would cost more than compressing it does.
const COMPRESS_ABOVE: usize = 8 << 10;

#[derive(Clone, Default)]
struct Idle(Arc<Mutex<Vec<Connection>>>);

impl Idle {
    fn lock(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Sqlite {
    path: Arc<Path>,
    /// The file as it was when it was opened.
    identity: Option<(u64, u64)>,
    readers: Idle,
    /// Kept apart, since a connection's cache survives only its own writes.
    writers: Idle,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let failed = |error: &dyn std::fmt::Display| {
            Error::store(format_args!("cannot open {}: {error}", path.display()))
        };
        // SQLite gives its side files the mode of the database.
        match text::create_private(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(failed(&error)),
            _ => {}
        }
        let store = Self {
            path: path.into(),
            identity: identity(path),
            readers: Idle::default(),
            writers: Idle::default(),
        };
        let connection = store.take(&store.writers).map_err(|error| failed(&error))?;
        // Each page costs two system calls, so large records want large pages. It is set once, in a new file.
        connection
            .execute_batch(&format!("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; {}", schema::META))
            .map_err(|error| failed(&error))?;
        store.writers.lock().push(connection);
        Ok(store)
    }

    fn take(&self, idle: &Idle) -> rusqlite::Result<Connection> {
        if let Some(connection) = idle.lock().pop() {
            return Ok(connection);
        }
        let connection = Connection::open_with_flags(
            &self.path,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        connection.busy_timeout(Duration::from_secs(5))?;
        connection.set_prepared_statement_cache_capacity(32);
        // FULL syncs the log at each commit; fullfsync makes that true on macOS.
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 1000; PRAGMA journal_size_limit = 67108864",
        )?;
        Ok(connection)
    }
}

#[async_trait]
impl Database for Sqlite {
    async fn query(&self, statement: Statement) -> Result<Vec<Row>, Error> {
        let connection = self.take(&self.readers).map_err(Error::store)?;
        let rows = run(&connection, &statement).map_err(Error::store)?;
        self.readers.lock().push(connection);
        Ok(rows)
    }

    async fn begin(&self) -> Result<Box<dyn Transaction>, Error> {
        let connection = self.take(&self.writers).map_err(Error::store)?;
        // SQLite would go on writing to a file that has no name any more, and that evidence would be lost.
        if identity(&self.path) != self.identity {
            return Err(Error::store(format_args!(
                "{} was removed or replaced while in use; restart the host",
                self.path.display()
            )));
        }
        connection.execute_batch("BEGIN IMMEDIATE").map_err(Error::store)?;
        Ok(Box::new(Writing { connection, home: self.writers.clone() }))
    }

    async fn boundary(&self) -> Result<Option<Boundary>, Unreachable> {
        Ok(None)
    }
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Elsewhere, an open file cannot be removed.
#[cfg(not(unix))]
fn identity(_: &Path) -> Option<(u64, u64)> {
    None
}

struct Writing {
    connection: Connection,
    home: Idle,
}

#[async_trait]
impl Transaction for Writing {
    async fn run(&mut self, statements: Vec<Statement>) -> Result<Vec<Vec<Row>>, Error> {
        statements
            .iter()
            .map(|statement| run(&self.connection, statement))
            .collect::<Result<_, _>>()
            .map_err(Error::store)
    }

    async fn migrate(&mut self, script: &str) -> Result<(), Error> {
        // Only a key that is spelt INTEGER is the table's own row number.
        let script = script.replace("BIGINT", "INTEGER").replace("/* WITHOUT ROWID */", "WITHOUT ROWID");
        self.connection.execute_batch(&script).map_err(Error::store)
    }

    async fn commit(self: Box<Self>) -> Result<(), Error> {
        self.connection.execute_batch("COMMIT").map_err(Error::store)?;
        self.home.lock().push(self.connection);
        Ok(())
    }
}

fn run(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    let mut prepared = connection.prepare_cached(statement.sql)?;
    let columns = prepared.column_count();
    let row = |row: &rusqlite::Row<'_>| {
        let values = (0..columns).map(|column| match row.get_ref(column)? {
            ValueRef::Integer(number) => Ok(Value::Integer(number)),
            ValueRef::Text(_) => row.get(column).map(Value::Text),
            ValueRef::Blob(bytes) => Ok(expand(bytes).into()),
            _ => Ok(Value::Null),
        });
        Ok(Row(values.collect::<rusqlite::Result<Vec<_>>>()?.into_iter()))
    };
    prepared.query_map(rusqlite::params_from_iter(&statement.parameters), row)?.collect()
}

fn expand(bytes: &[u8]) -> Option<String> {
    String::from_utf8(block::decompress_size_prepended(bytes).ok()?).ok()
}

impl ToSql for Value {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => Null.to_sql(to),
            Self::Integer(number) => number.to_sql(to),
            Self::Opaque(text) if text.len() > COMPRESS_ABOVE => {
                block::compress_prepend_size(text.as_bytes()).to_sql(to)
            }
            Self::Text(text) | Self::Opaque(text) => text.to_sql(to),
        }
    }
}
