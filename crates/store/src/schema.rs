//! The schema's versions, and the key that a store belongs to.

use std::collections::HashMap;

use jiff::Timestamp;
use regrant_gate::{
    Error, StoreError,
    evidence::{Head, SealKind, SigningKey, seal_line},
};

use crate::database::{Database, damaged, sql};

/// The one table that comes before any version. It says which version the rest is.
pub const META: &str = "CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)";

pub const SET: &str =
    "INSERT INTO meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";

/// Version N is the first N scripts. A released script never changes.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];

/// Brings a store to the newest version. True if it is a backup that has not been restored.
pub async fn migrate(database: &dyn Database, key: &SigningKey) -> Result<bool, Error> {
    let (mut transaction, rows) = database.begin(sql!("SELECT name, value FROM meta")).await?;
    let meta: HashMap<String, String> =
        rows.into_iter().map(|mut row| Ok((row.text()?, row.text()?))).collect::<Result<_, Error>>()?;
    let (found, newest) = (
        meta.get("schema").map_or(Ok(0), |version| version.parse()).map_err(|_| damaged())?,
        MIGRATIONS.len(),
    );
    if found > newest {
        return Err(Error::Store(StoreError::NewerSchema { found, known: newest }));
    }
    let ours = key.public_key().to_string();
    if let Some(theirs) = meta.get("public_key").filter(|theirs| **theirs != ours) {
        return Err(Error::Store(StoreError::WrongKey(format!(
            "its evidence is signed by the key {theirs}, but this host's signing key is {ours}; use the key that the store was made with, and give every host the same signing key"
        ))));
    }
    for script in MIGRATIONS.iter().skip(found) {
        transaction.run_script(script).await?;
    }
    let mut statements = vec![sql!(SET, "schema", newest.to_string())];
    if found == 0 {
        let start = seal_line(&key.seal(SealKind::Checkpoint, &Head::default(), Timestamp::now()))?;
        statements.extend([
            sql!(SET, "public_key", ours),
            sql!("INSERT INTO checkpoints VALUES (0, 0, $1, 0, NULL)", start),
        ]);
    }
    transaction.run(statements).await?;
    transaction.commit().await?;
    Ok(meta.contains_key("backup"))
}
