//! Folding the write-ahead log into the database file, and knowing that the two belong together.
//!
//! SQLite lays a `-wal` file over whatever database it finds, so an old copy beside a new log would
//! be part old and part new. To tell, `user_version` is raised to an even number before each fold, and
//! to the next odd one after it. The file then holds at least the last even number that was folded.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::side_file;

fn generation(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// The pages in the log, and how many of them are in the database file too.
fn checkpoint(connection: &Connection, mode: &str) -> rusqlite::Result<(i64, i64)> {
    let mut statement = connection.prepare_cached(&format!("PRAGMA wal_checkpoint({mode})"))?;
    statement.query_row([], |row| Ok((row.get(1)?, row.get(2)?)))
}

/// How many pages the log holds.
pub fn pages(connection: &Connection) -> rusqlite::Result<u64> {
    checkpoint(connection, "NOOP").map(|(pages, _)| pages.unsigned_abs())
}

/// It waits for no reader. If one is in the way, a later call finishes.
pub fn fold(connection: &Connection) -> rusqlite::Result<()> {
    let mut generation = generation(connection)?;
    if generation % 2 == 1 {
        generation += 1;
        connection.pragma_update(None, "user_version", generation)?;
    }
    let (pages, folded) = checkpoint(connection, "PASSIVE")?;
    if pages == folded {
        connection.pragma_update(None, "user_version", generation + 1)?;
    }
    Ok(())
}

/// Folds the log and gives its space back. It writes nothing to the log, so it works when that cannot grow.
pub fn empty(connection: &Connection) -> rusqlite::Result<()> {
    checkpoint(connection, "TRUNCATE").map(drop)
}

/// How many bytes the database file gains by a fold.
pub fn growth(connection: &Connection, path: &Path) -> rusqlite::Result<u64> {
    let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let size: i64 = connection.query_row(query, [], |row| row.get(0))?;
    Ok(size.unsigned_abs().saturating_sub(path.metadata().map_or(0, |file| file.len())))
}

/// How many bytes of the database file are in pages that hold nothing.
pub fn reusable(connection: &Connection) -> rusqlite::Result<u64> {
    let query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
    connection.query_row(query, [], |row| row.get(0)).map(i64::unsigned_abs)
}

/// Whether the `-wal` file was written for a later state of the database than the file has.
pub fn is_foreign(path: &Path) -> bool {
    if side_file(path, "-wal").metadata().map_or(0, |wal| wal.len()) == 0 {
        return false;
    }
    let read = |parameters: &str| {
        let mut address = url::Url::from_file_path(std::path::absolute(path).ok()?).ok()?;
        address.set_query(Some(parameters));
        // Read-only, so that closing it folds nothing.
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Some(generation(&Connection::open_with_flags(address.as_str(), flags).ok()?))
    };
    // In this order: another host may be folding, which only ever raises the second.
    match (read("mode=ro"), read("immutable=1")) {
        (Some(Ok(with_log)), Some(Ok(alone))) => alone < with_log - 2 + with_log % 2,
        // The file is sound by itself, and not under the log.
        (Some(Err(error)), Some(Ok(_))) => {
            error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseCorrupt)
        }
        // A crash in the middle of a fold leaves a file that needs its log.
        _ => false,
    }
}
