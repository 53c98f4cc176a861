//! One read-only query on an SQLite file.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use regrant_core::limits::MAX_READING;
use regrant_gate::{
    Boundary, Error, Outage,
    source::{ErrorPages, Reading, Source, Subject, Unreachable, blocking},
};
use regrant_json::push_string;
use rusqlite::{Connection, ErrorCode, OpenFlags, config::DbConfig, limits::Limit, types::ValueRef};
use serde::Deserialize;

use crate::{
    boundary::{Agent, Files, Protect},
    sql::{Query, Rows},
};

/// The settings of an [`Sqlite`] source.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SqliteSettings {
    /// The database's file.
    pub path: PathBuf,
    /// A SELECT in which `{subject}`, or each `{name}`, is a bound parameter.
    pub query: String,
    /// Give an array even for one row.
    #[serde(default)]
    pub list: bool,
}

/// A query on an SQLite database.
pub struct Sqlite {
    path: PathBuf,
    query: Query,
    list: bool,
    files: Files,
}

impl Sqlite {
    /// Checks the settings. It opens nothing yet.
    pub fn new(settings: SqliteSettings, agent: Agent) -> Result<Self, Error> {
        let SqliteSettings { path, query, list } = settings;
        let path = std::path::absolute(path).map_err(|error| Error::invalid("path", error))?;
        Ok(Self {
            files: Files::new(agent).with(&path, Protect::Database)?,
            query: Query::new(&query, '?')?,
            path,
            list,
        })
    }
}

#[async_trait]
impl Source for Sqlite {
    fn address(&self) -> String {
        serde_json::json!(["sqlite", self.path.to_string_lossy(), self.query.sql, self.list]).to_string()
    }

    fn accepts(&self, subject: &Subject) -> Result<(), Error> {
        self.query.accepts(subject)
    }

    fn error_pages(&self) -> ErrorPages {
        ErrorPages::Never
    }

    async fn read(&self, subject: &Subject) -> Result<Reading, Unreachable> {
        let (path, query, subject, list) =
            (self.path.clone(), self.query.clone(), subject.clone(), self.list);
        // The query stops once this future is dropped, as it is at the time-out.
        let wanted = Arc::new(());
        let still_wanted = Arc::downgrade(&wanted);
        let rows = Rows::new();
        blocking(move || {
            let mut connection = open(&path).map_err(outage)?;
            connection
                .progress_handler(10_000, Some(move || still_wanted.strong_count() == 0))
                .map_err(outage)?;
            run(&connection, &query, &subject, rows)?.finish(list)
        })
        .await
    }

    async fn boundary(&self) -> Result<Boundary, Unreachable> {
        self.files.check().await
    }
}

/// Each read opens the file anew: a connection kept across a replacement would read the old file.
fn open(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // Otherwise a misspelt "column" is a constant string, which never changes.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_READING as i32)?;
    connection.busy_timeout(Duration::from_secs(2))?;
    Ok(connection)
}

fn run(
    connection: &Connection,
    query: &Query,
    subject: &Subject,
    mut rows: Rows,
) -> Result<Rows, Unreachable> {
    let mut statement = connection.prepare(&query.sql).map_err(outage)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(Unreachable::new(Outage::SourceError, "the query must be one SELECT"));
    }
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let parameters = query.parameters(subject, statement.parameter_count())?;
    let mut found = statement.query(rusqlite::params_from_iter(parameters)).map_err(outage)?;
    // From here on, an error's words could quote a row.
    let failed = |error: rusqlite::Error| match error.sqlite_error() {
        Some(code) => outage(rusqlite::Error::SqliteFailure(*code, None)),
        None => Unreachable::new(Outage::SourceError, "the query failed"),
    };
    while let Some(row) = found.next().map_err(failed)? {
        let mut object = String::from("{");
        for (index, name) in names.iter().enumerate() {
            object += if index > 0 { "," } else { "" };
            push_string(&mut object, name);
            object.push(':');
            push_value(&mut object, row.get_ref(index).map_err(outage)?).ok_or_else(|| {
                Unreachable::new(
                    Outage::Malformed,
                    format_args!("the column \"{name}\" holds a value that JSON cannot"),
                )
            })?;
        }
        rows.push(object + "}")?;
    }
    Ok(rows)
}

fn push_value(out: &mut String, value: ValueRef<'_>) -> Option<()> {
    match value {
        ValueRef::Null => *out += "null",
        ValueRef::Integer(integer) => *out += &integer.to_string(),
        ValueRef::Real(real) => *out += &serde_json::Number::from_f64(real)?.to_string(),
        ValueRef::Text(text) => push_string(out, str::from_utf8(text).ok()?),
        ValueRef::Blob(blob) => *out += &format!(r#"{{"blob":"{}"}}"#, hex::encode(blob)),
    }
    Some(())
}

fn outage(error: rusqlite::Error) -> Unreachable {
    let outage = match error.sqlite_error_code() {
        Some(ErrorCode::CannotOpen | ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Outage::NoAnswer,
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Outage::Malformed,
        Some(ErrorCode::TooBig) => return Unreachable::too_large(),
        _ => Outage::SourceError,
    };
    Unreachable::new(outage, error)
}
