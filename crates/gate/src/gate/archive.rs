//! Taking evidence out of the store: exporting, pruning, and archiving into a folder.

use std::{
    fs,
    io::{self, BufReader, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::{Stream, StreamExt, TryStreamExt};
use jiff::Timestamp;
use regrant_core::evidence::Verifier;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::{
    Gate,
    records::{Event, Occasion, Values},
};
use crate::{
    Error, Verified,
    evidence::{PublicKey, Seal, verify::Native},
    limits::TURN_WAIT,
    store::{End, Export},
    support::{files, offload},
    verify_with_keys,
};

pub(super) async fn take_turn(turns: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Error> {
    timeout(TURN_WAIT, turns.clone().acquire_owned()).await.ok().and_then(Result::ok).ok_or(Error::Overloaded)
}

impl Gate {
    /// The key that signs the evidence, as of this gate's last commit.
    pub fn public_key(&self) -> PublicKey {
        self.0.store.public_key()
    }

    /// Every key that has signed the evidence, the present one last.
    pub async fn public_keys(&self) -> Result<Vec<PublicKey>, Error> {
        self.0.store.public_keys().await
    }

    /// The number of records, and the evidence as chunks of JSON Lines that end in a checkpoint.
    /// With `before`, it ends at the last whole minute before that time.
    pub async fn export(
        &self,
        before: Option<Timestamp>,
    ) -> Result<(u64, impl Stream<Item = Result<String, Error>> + use<>), Error> {
        let turn = take_turn(&self.0.exports).await?;
        self.0.record_strangers().await;
        let Export { records, chunks } = self.0.store.export(before.map_or(End::Newest, End::Before)).await?;
        let chunks = chunks.inspect(move |_| {
            let _held = &turn;
        });
        Ok((records, chunks))
    }

    /// Deletes the evidence up to the checkpoint that ends an export. Keep that export first.
    pub async fn prune(&self, key: &str, through: &Seal) -> Result<(), Error> {
        let state = self.state_at(through).await?;
        let event = Event::Prune { through: through.seq };
        let evidence = self.0.evidence(&event, Values::default(), Occasion::new(key, self.0.now(), None))?;
        self.0.store.prune(through, state, evidence).await
    }

    /// What the records up to a checkpoint say of each grant, so that the rest verifies without them.
    /// It is empty if they do not agree with each other.
    async fn state_at(&self, checkpoint: &Seal) -> Result<Vec<String>, Error> {
        let _turn = take_turn(&self.0.exports).await?;
        let mut chunks = self.0.store.export(End::At(checkpoint)).await?.chunks;
        let keys = self.public_keys().await?.iter().map(PublicKey::to_string).collect();
        let mut verifier = Verifier::new(keys, Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            let replay =
                || chunk.lines().try_for_each(|line| verifier.take(line, &mut Native::without_replay()));
            if let Err(fault) = offload::sized(chunk.len(), replay) {
                tracing::warn!(%fault, "the evidence that is being pruned does not verify, so its anchor has no state");
                return Ok(Vec::new());
            }
        }
        Ok(verifier.into_state_lines().collect())
    }

    /// Exports the evidence from before a time to a new file in `folder`, verifies that, and only then prunes.
    /// It returns the file, or None if the log holds nothing that old. The files' names sort in the log's order.
    pub async fn archive(
        &self,
        key: &str,
        folder: &Path,
        before: Timestamp,
    ) -> Result<Option<PathBuf>, Error> {
        let chunks = match self.export(Some(before)).await {
            Ok((0, _)) | Err(Error::Invalid { .. }) => return Ok(None),
            export => export?.1,
        };
        let failed =
            |error| Error::store_while(format_args!("cannot archive into {}", folder.display()), error);
        files::create_private_dir(folder).map_err(failed)?;
        let mut partial = tempfile::Builder::new().prefix(".partial-").tempfile_in(folder).map_err(failed)?;
        let mut chunks = std::pin::pin!(chunks);
        while let Some(chunk) = chunks.try_next().await? {
            offload::sized(chunk.len(), || partial.write_all(chunk.as_bytes())).map_err(failed)?;
        }

        let (gate, keys, folder) = (self.clone(), self.public_keys().await?, folder.to_owned());
        let keep = move || {
            let failed =
                |error| Error::store_while(format_args!("cannot archive into {}", folder.display()), error);
            let log = BufReader::new(partial.reopen().map_err(failed)?);
            let verified = verify_with_keys(&gate.0.engine, log, &gate.public_key(), &keys, &[])?;
            let path = name_part(partial, &folder, &verified).map_err(failed)?;
            Ok::<_, Error>((path, verified.checkpoint))
        };
        let (path, checkpoint) = tokio::task::spawn_blocking(keep).await.map_err(Error::internal)??;
        self.prune(key, &checkpoint).await?;
        Ok(Some(path))
    }
}

/// Gives a verified part its name, durably. The name has the start of its last hash, since after a restore
/// other records may have the same numbers.
fn name_part(partial: tempfile::NamedTempFile, folder: &Path, verified: &Verified) -> io::Result<PathBuf> {
    let Seal { seq, head, .. } = &verified.checkpoint;
    let path = folder.join(format!("evidence-{:012}-{seq:012}-{head:.8}.jsonl", verified.starts_after + 1));
    partial.as_file().sync_all()?;
    let file: fs::File = partial.persist(&path)?;
    files::make_durable(&file, &path).map(|()| path)
}
