//! The end of the log, as one transaction finds it and leaves it.

use jiff::Timestamp;
use regrant_gate::{
    Error, StoreError,
    evidence::{Head, Seal, SealKind, SigningKey, seal_line},
    store::{Evidence, Timeline},
};
use serde::{Deserialize, Serialize};

use crate::database::{Database, Statement, Transaction, Value, damaged, sql};

/// What each commit hands to the next, in the row of its checkpoint.
#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub timeline: Timeline,
    /// It rises with each restore, which lets the hosts that noted an earlier log go on.
    pub restores: u64,
    /// A host has found that this log does not extend the one that it knew. Only a restore clears it.
    pub diverged: bool,
}

pub struct Chain {
    position: u64,
    minute: u64,
    /// The newest checkpoint.
    pub seal: Seal,
    pub head: Head,
    pub state: State,
}

impl Chain {
    /// Begins a transaction, and finds the end of the log under its lock.
    pub async fn lock(database: &dyn Database) -> Result<(Box<dyn Transaction>, Self), Error> {
        let newest =
            sql!("SELECT position, minute, line, state FROM checkpoints ORDER BY position DESC LIMIT 1");
        let (transaction, mut rows) = database.begin(newest).await?;
        let mut row = rows.pop().ok_or_else(damaged)?;
        let (position, minute) = (row.number()?, row.number()?);
        let seal: Seal = serde_json::from_str(&row.text()?).map_err(|_| damaged())?;
        let state = match row.maybe_text() {
            Some(state) => serde_json::from_str(&state).map_err(|_| damaged())?,
            // Schema 1 kept no state, but its last checkpoint is later than the issue of all its grants.
            None => {
                let mut state = State::default();
                state.timeline.push(seal.seq, seal.at.parse().map_err(|_| damaged())?);
                state
            }
        };
        Ok((transaction, Self { position, minute, head: seal.chain_head(), seal, state }))
    }

    /// The chain is only ever extended from a signed head, so a rewritten log never gets a signature.
    pub fn check_signature(&self, key: &SigningKey) -> Result<(), Error> {
        if key.public_key().signed(&self.seal) {
            Ok(())
        } else {
            Err(Error::Store(StoreError::WrongKey(
                "its newest checkpoint was not signed by this host's key".to_owned(),
            )))
        }
    }

    pub fn append(&mut self, record: &Evidence, open_call: Option<String>) -> Statement {
        let line = record.append_to(&mut self.head);
        self.state.timeline.push(self.head.seq, record.at);
        let size = line.len() as u64;
        sql!(
            "INSERT INTO evidence VALUES ($1, $2, $3, $4)",
            self.head.seq,
            size,
            open_call,
            Value::Opaque(line)
        )
    }

    /// Signs the head, if records were appended. The last checkpoint of each minute is kept.
    pub fn checkpoint(&mut self, key: &SigningKey) -> Result<Option<Statement>, Error> {
        if self.head.seq == self.seal.seq {
            return Ok(None);
        }
        let now = Timestamp::now();
        let minute = now.as_second().unsigned_abs() / 60;
        if minute != self.minute {
            self.position += 1;
            self.minute = minute;
        }
        self.seal = key.seal(SealKind::Checkpoint, &self.head, now);
        self.save().map(Some)
    }

    pub fn save(&self) -> Result<Statement, Error> {
        Ok(sql!(
            "INSERT INTO checkpoints VALUES ($1, $2, $3, $4, $5) \
             ON CONFLICT (position) DO UPDATE SET seq = $2, line = $3, state = $5",
            self.position,
            self.seal.seq,
            seal_line(&self.seal)?,
            self.minute,
            serde_json::to_string(&self.state).map_err(Error::internal)?,
        ))
    }
}
