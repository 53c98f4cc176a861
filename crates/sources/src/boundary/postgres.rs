//! Whether a PostgreSQL role can change what a query reads, found in the catalog.

use std::time::{Duration, Instant};

use deadpool_postgres::PoolError;
use regrant_gate::{Boundary, Outage, source::Unreachable};
use tokio::sync::Mutex;
use tokio_postgres::types::Type;

use crate::net::postgres::{Pool, outage};

/// No read rests on a finding older than this.
const INTERVAL: Duration = Duration::from_secs(5);

pub struct Catalog {
    pool: Pool,
    role: String,
    query: String,
    /// Objects that the catalog cannot see through, and that the operator vouches for.
    trust: Vec<String>,
    /// The role must not read those relations either.
    is_secret: bool,
    last: Mutex<Option<(Instant, Result<Boundary, Unreachable>)>>,
}

/// A way in. `object` is set if it is only a possible one.
struct Opening {
    object: Option<String>,
    what: String,
    fix: String,
}

impl Catalog {
    pub fn new(pool: Pool, role: String, query: String, trust: Vec<String>) -> Self {
        Self { pool, role, query, trust, is_secret: false, last: Mutex::default() }
    }

    /// Also fails a role that can read what the query reads.
    pub fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    pub async fn check(&self) -> Result<Boundary, Unreachable> {
        let mut last = self.last.lock().await;
        if let Some((_, finding)) = last.as_ref().filter(|(at, _)| at.elapsed() < INTERVAL) {
            return finding.clone();
        }
        let started = Instant::now();
        let finding = self.judge(self.openings().await.map_err(outage)?);
        *last = Some((started, finding.clone()));
        finding
    }

    fn judge(&self, openings: Vec<Opening>) -> Result<Boundary, Unreachable> {
        let is_trusted =
            |opening: &Opening| opening.object.as_ref().is_some_and(|object| self.trust.contains(object));
        let message = match openings.iter().find(|opening| !is_trusted(opening)) {
            None if openings.is_empty() => {
                return Ok(Boundary::Verified { identity: format!("postgres role {}", self.role) });
            }
            None => return Ok(Boundary::Declared),
            Some(Opening { object: None, what, fix }) => format!("{what}. To close that: {fix}"),
            Some(Opening { object: Some(object), what, fix }) => {
                format!(
                    "{what}, so its access is unknown. To close that: {fix} Or, to vouch for it, add {object:?} to trust"
                )
            }
        };
        Err(Unreachable::new(
            Outage::AgentWritable,
            format!("the database is not safe from role {}: {message}", self.role),
        ))
    }

    async fn openings(&self) -> Result<Vec<Opening>, PoolError> {
        let client = self.pool.lease().await?;
        client.batch_execute(&self.pool.begin("READ ONLY")).await?;
        // Parsing a query locks every relation that it names, and those under its views.
        client.execute_typed(&format!("PREPARE regrant_examined AS {}", self.query), &[]).await?;
        client.batch_execute("DEALLOCATE regrant_examined").await?;
        let locked = "SELECT ARRAY(SELECT relation FROM pg_catalog.pg_lock_status() \
                      WHERE pid = pg_catalog.pg_backend_pid() AND relation IS NOT NULL), pg_catalog.current_schemas(false)::text[]";
        let row = client.query_typed_one(locked, &[]).await?;
        let (relations, schemas): (Vec<u32>, Vec<String>) = (row.try_get(0)?, row.try_get(1)?);
        client.batch_execute("SET LOCAL search_path = pg_catalog, pg_temp").await?;
        let mut rows = client
            .query_typed(
                include_str!("postgres.sql"),
                &[
                    (&self.role, Type::TEXT),
                    (&relations, Type::OID_ARRAY),
                    (&schemas, Type::TEXT_ARRAY),
                    (&self.query, Type::TEXT),
                ],
            )
            .await?;
        if self.is_secret {
            let parameters = [(&self.role as _, Type::TEXT), (&relations as _, Type::OID_ARRAY)];
            rows.extend(client.query_typed(include_str!("postgres-reads.sql"), &parameters).await?);
        }
        client.batch_execute("ROLLBACK").await?;
        client.release();
        rows.iter()
            .map(|row| Ok(Opening { object: row.try_get(1)?, what: row.try_get(2)?, fix: row.try_get(3)? }))
            .collect()
    }
}
