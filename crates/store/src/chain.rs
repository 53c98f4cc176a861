//! The end of the log, as one transaction finds it and leaves it.

use std::sync::Arc;

use jiff::Timestamp;
use regrant_gate::{
    Error, StoreError,
    evidence::{Head, Seal, SigningKey, seal_line},
    store::Timeline,
};
use serde::{Deserialize, Serialize};

use crate::{
    SigningKeys,
    database::{Database, Statement, Transaction, damaged, microseconds, sql},
    limits::MAX_HOSTS,
    packed::NewRecord,
    search,
};

/// What each commit hands to the next, in the row of its checkpoint.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub timeline: Timeline,
    /// It rises with each restore, which lets the hosts that noted an earlier log go on.
    pub restores: u64,
    /// A host has found that this log does not extend the one that it knew. Only a restore clears it.
    pub diverged: bool,
    /// The id of the newest shared value.
    pub last_value: u64,
    /// The head's number when the log was last pruned: see values.rs.
    pub swept_at: u64,
    /// Each host's id and the last record that it saw, the latest last. Once that record has been pruned, only
    /// this shows a host that the store was not put back meanwhile.
    hosts: Vec<(u64, u64)>,
}

impl State {
    pub fn seen_by(&self, host: u64) -> Option<u64> {
        self.hosts.iter().find(|(id, _)| *id == host).map(|(_, seq)| *seq)
    }

    pub fn note_seen(&mut self, host: u64, seq: u64) {
        if self.seen_by(host) != Some(seq) {
            self.hosts.retain(|(id, _)| *id != host);
            self.hosts.push((host, seq));
            self.hosts.drain(..self.hosts.len().saturating_sub(MAX_HOSTS));
        }
    }
}

pub struct Chain {
    position: u64,
    minute: u64,
    /// The newest checkpoint.
    pub seal: Seal,
    pub head: Head,
    pub state: State,
    /// As the transaction found it.
    saved: State,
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
        let state: State = match row.maybe_text() {
            Some(state) => serde_json::from_str(&state).map_err(|_| damaged())?,
            // Schema 1 kept no state, but its last checkpoint is later than the issue of all its grants.
            None => {
                let mut state = State::default();
                state.timeline.push(seal.seq, seal.at.parse().map_err(|_| damaged())?);
                state
            }
        };
        Ok((
            transaction,
            Self { position, minute, head: seal.chain_head(), seal, saved: state.clone(), state },
        ))
    }

    /// The key that signed the head. The chain is only ever extended by that, so a rewritten log never gets a signature.
    pub fn signer(&self, keys: &SigningKeys) -> Result<Arc<SigningKey>, Error> {
        let wrong = || {
            StoreError::WrongKey(
                "its newest checkpoint was not signed by this host's key, nor by its next one".to_owned(),
            )
        };
        Ok(keys.choose(|key| key.signed(&self.seal)).ok_or_else(wrong)?)
    }

    pub fn append(&mut self, record: &NewRecord, value_ids: &[u64]) -> Statement {
        let evidence = &record.evidence;
        self.head = evidence.head_after(&self.head);
        self.state.timeline.push(self.head.seq, evidence.at);
        sql!(
            "INSERT INTO evidence VALUES ($1, $2, $3, '', $4, $5, $6)",
            self.head.seq,
            evidence.json.len() as u64,
            record.open_call.as_ref(),
            microseconds(evidence.at),
            search::keys_to_bytes(&evidence.search_keys),
            record.pack(&self.head.hash, value_ids),
        )
    }

    /// Signs the head if records were appended, and writes whatever has changed. The last checkpoint of each
    /// minute is kept.
    pub fn save(&mut self, key: &SigningKey) -> Result<Option<Statement>, Error> {
        if self.head.seq != self.seal.seq {
            let now = Timestamp::now();
            let minute = now.as_second().unsigned_abs() / 60;
            if minute != self.minute {
                self.position += 1;
                self.minute = minute;
            }
            self.seal = key.checkpoint(&self.head, now);
        } else if self.state == self.saved {
            return Ok(None);
        }
        Ok(Some(sql!(
            "INSERT INTO checkpoints VALUES ($1, $2, $3, $4, $5) \
             ON CONFLICT (position) DO UPDATE SET seq = $2, line = $3, state = $5",
            self.position,
            self.seal.seq,
            seal_line(&self.seal)?,
            self.minute,
            serde_json::to_string(&self.state).map_err(Error::internal)?,
        )))
    }
}
