//! Requests with neither a key nor a known token. Anyone can send those, so they are counted and not stored.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use super::{Gate, Inner, check::call};
use crate::{
    CheckRequest, Error, Record,
    evidence::Evidence,
    limits::COUNT_EVERY,
    store::{Change, Entry},
};

impl Gate {
    /// As [`Self::check`], for a caller who needed no key to get here. `key` names the way in. If its
    /// token is unknown, the BLOCK has no record of its own, and no `record_id`.
    pub async fn check_without_key(&self, key: &str, request: &CheckRequest) -> Result<Record, Error> {
        if self.holder(request.token.as_deref()).await?.is_some() {
            return self.check(key, request).await;
        }
        let block = self.0.engine.without_grant(self.0.now().as_microsecond(), Some(&call(request, None)))?;
        self.0.strangers.fetch_add(1, Relaxed);
        if !self.0.is_count_due.swap(true, Relaxed) {
            let gate = Arc::downgrade(&self.0);
            tokio::spawn(async move {
                tokio::time::sleep(COUNT_EVERY).await;
                let Some(gate) = gate.upgrade() else { return };
                gate.is_count_due.store(false, Relaxed);
                gate.record_strangers().await;
            });
        }
        Ok(block)
    }
}

impl Inner {
    /// Records how many there have been since the last such record. If it cannot, the next one has them.
    pub(super) async fn record_strangers(&self) {
        let count = self.strangers.swap(0, Relaxed);
        if count == 0 {
            return;
        }
        let commit = async {
            let record =
                Evidence::of_the_host("count", self.now(), serde_json::json!({ "requests": count }))?;
            self.store.commit(Entry { record: Some(record), ..Change::Nothing.into() }).await
        };
        if commit.await.is_err() {
            self.strangers.fetch_add(count, Relaxed);
        }
    }
}
