//! The notices that wait to be sent.

use jiff::Timestamp;
use regrant_gate::{Error, Notice};

use crate::{
    SqlStore,
    database::{Statement, damaged, microseconds, sql},
    limits::{DUE_NOTICES, SENT_NOTICES_KEPT},
    write::Write,
};

pub fn add(notice: &Notice) -> Statement {
    sql!(
        "INSERT INTO notices VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        &notice.id,
        microseconds(notice.at),
        microseconds(notice.due_at),
        serde_json::json!(notice).to_string(),
    )
}

pub fn reschedule(id: String, from: Timestamp, to: Option<Timestamp>) -> Write {
    let old = microseconds(from).saturating_sub(SENT_NOTICES_KEPT.as_micros() as u64);
    Write {
        effects: vec![sql!("DELETE FROM notices WHERE due_at IS NULL AND made_at < $1", old)],
        ..Write::only_if(sql!(
            "UPDATE notices SET due_at = $1 WHERE id = $2 AND due_at = $3 RETURNING id",
            to.map(microseconds),
            id,
            microseconds(from),
        ))
    }
}

impl SqlStore {
    pub(crate) async fn find_due_notices(&self, now: Timestamp) -> Result<Vec<Notice>, Error> {
        let due = sql!(
            "SELECT body, due_at FROM notices WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
            microseconds(now),
            DUE_NOTICES
        );
        let notices = self.database.query(due).await?.into_iter().map(|mut row| {
            let notice: Notice = serde_json::from_str(&row.text()?).map_err(|_| damaged())?;
            let due_at = Timestamp::from_microsecond(row.number()? as i64).map_err(|_| damaged())?;
            Ok(Notice { due_at, ..notice })
        });
        notices.collect()
    }
}
