//! Regrant's grants and evidence, in SQLite or PostgreSQL. The logic and the SQL are the same for both.
//!
//! Each database is a feature, `sqlite` or `postgres`. With neither, the crate is empty.
#![forbid(unsafe_code)]
#![cfg(any(feature = "sqlite", feature = "postgres"))]

mod chain;
mod committer;
mod database;
mod grants;
mod head_file;
mod limits;
mod log;
#[cfg(feature = "postgres")]
mod postgres;
mod restore;
mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
mod write;
mod writer;

#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use restore::Restored;
pub use store::SqlStore;
