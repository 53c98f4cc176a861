//! The key that signs a store's log, and changing it.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use regrant_gate::{
    Error, StoreError,
    evidence::{Evidence, KeyChange, PublicKey, SigningKey},
    support::mutex::lock,
};

use crate::{
    chain::Chain,
    database::{Database, sql},
    packed::NewRecord,
    schema,
};

type Find = Box<dyn Fn() -> Vec<SigningKey> + Send + Sync>;

/// A host's signing key, and where it looks for the next.
pub struct SigningKeys {
    present: Mutex<Arc<SigningKey>>,
    find_next: Find,
    pub(crate) replaces_lost: bool,
}

impl From<SigningKey> for SigningKeys {
    fn from(key: SigningKey) -> Self {
        Self { present: Mutex::new(Arc::new(key)), find_next: Box::new(Vec::new), replaces_lost: false }
    }
}

impl SigningKeys {
    /// When the store turns out to be signed by another key, `find` is asked for keys that may be that one.
    pub fn with_next(self, find: impl Fn() -> Vec<SigningKey> + Send + Sync + 'static) -> Self {
        Self { find_next: Box::new(find), ..self }
    }

    /// For a restore: if the store has another key, that one is lost, and this one takes over.
    pub fn replacing_lost(self) -> Self {
        Self { replaces_lost: true, ..self }
    }

    pub(crate) fn present(&self) -> Arc<SigningKey> {
        lock(&self.present).clone()
    }

    /// The key that passes a test. It is the present one from then on.
    pub(crate) fn choose(&self, test: impl Fn(&PublicKey) -> bool) -> Option<Arc<SigningKey>> {
        let mut present = lock(&self.present);
        if !test(&present.public_key()) {
            *present = Arc::new((self.find_next)().into_iter().find(|key| test(&key.public_key()))?);
        }
        Some(present.clone())
    }
}

pub fn wrong_key(theirs: &PublicKey, ours: &PublicKey) -> Error {
    StoreError::WrongKey(format!(
        "its evidence is signed by the key {theirs}, but this host's signing key is {ours}; use the key that the store \
         was made with, and give every host the same signing key. If that key is lost, run `regrant audit rotate-key --lost`, \
         or give `regrant restore` the option --lost-key"
    ))
    .into()
}

/// Appends the record by which `new` takes over. `old` is None if the store's key is lost.
pub async fn change(
    database: &dyn Database,
    old: Option<&SigningKey>,
    new: &SigningKey,
) -> Result<KeyChange, Error> {
    let check = |theirs: &PublicKey| match old.map(SigningKey::public_key) {
        _ if *theirs == new.public_key() => Err(Error::invalid("", "that key signs the evidence already")),
        Some(ours) if ours != *theirs => Err(wrong_key(theirs, &ours)),
        _ => Ok(()),
    };
    let old_key = schema::migrate(database, old.unwrap_or(new), check).await?.public_key;
    let (mut transaction, mut chain) = Chain::lock(database).await?;
    // The new key must not vouch for a log that the old one did not.
    if !old_key.signed(&chain.seal) {
        return Err(StoreError::WrongKey(format!(
            "its newest checkpoint was not signed by its key, {old_key}"
        ))
        .into());
    }
    let change = new.take_over(&chain.head, &old_key, old);
    let KeyChange { old_key, new_key, old_signature, new_signature, .. } = &change;
    let fields = serde_json::json!({
        "old_key": old_key, "new_key": new_key, "old_signature": old_signature, "new_signature": new_signature,
    });
    let record = NewRecord::new(Evidence::of_the_host("key_change", Timestamp::now(), fields)?, None);
    let mut writes = vec![
        chain.append(&record, &[]),
        sql!(schema::SET, "public_key", new_key),
        sql!(
            "INSERT INTO key_changes VALUES ($1, $2)",
            change.seq,
            serde_json::to_string(&change).map_err(Error::internal)?
        ),
    ];
    writes.extend(chain.save(new)?);
    transaction.run(writes).await?;
    transaction.commit().await?;
    Ok(change)
}
