//! Accepting a store that was put back.

use jiff::Timestamp;
use regrant_gate::{
    Error,
    evidence::{Evidence, PublicKey},
};
use serde::Serialize;

use crate::{
    SigningKeys,
    chain::Chain,
    database::{Database, sql},
    head_file::{HeadFile, Noted},
    keys::{change, wrong_key},
    packed::NewRecord,
    schema,
};

/// What a restore did.
#[derive(Clone, Debug, Serialize)]
pub struct Restored {
    /// How many grants it revoked.
    pub revoked: u64,
    /// The number of its own record.
    pub seq: u64,
    /// The number of the last record that the host had seen, if it had noted one.
    pub noted_seq: Option<u64>,
    /// Where the store that it replaced is now.
    pub replaced: Option<std::path::PathBuf>,
}

/// Revokes every grant, since any may have been revoked or spent after the copy was made, and records that.
/// It gives the head to note once the store is in its place.
pub(super) async fn accept(
    database: &dyn Database,
    keys: &SigningKeys,
    head_file: &mut HeadFile,
) -> Result<(Restored, Noted), Error> {
    // A damaged head file is one more thing that a restore mends.
    let noted = head_file.read().ok().flatten();
    let mut is_lost = false;
    let check = |theirs: &PublicKey| {
        is_lost = keys.choose(|key| key == theirs).is_none();
        if is_lost && !keys.replaces_lost {
            Err(wrong_key(theirs, &keys.present().public_key()))
        } else {
            Ok(())
        }
    };
    schema::migrate(database, &keys.present(), check).await?;
    if is_lost {
        change(database, None, &keys.present()).await?;
    }
    let (mut transaction, mut chain) = Chain::lock(database).await?;
    let key = chain.signer(keys)?;
    let counted =
        transaction.run(vec![sql!("SELECT count(*) FROM grants WHERE status <> 'revoked'")]).await?;
    let revoked = counted.into_iter().flatten().next().map_or(Ok(0), |mut row| row.number())?;
    transaction
        .run_script("UPDATE grants SET status = 'revoked' WHERE status <> 'revoked'; DELETE FROM meta WHERE name = 'backup'")
        .await?;

    chain.state.diverged = false;
    // The time too, since a restore of the same backup may have been run from another machine.
    let now = Timestamp::now();
    let earlier = chain.state.restores.max(noted.as_ref().map_or(0, |noted| noted.restores));
    chain.state.restores = now.as_microsecond().unsigned_abs().max(earlier + 1);
    let head =
        noted.as_ref().map(|Noted { head, .. }| serde_json::json!({ "seq": head.seq, "head": head.hash }));
    let record = Evidence::of_the_host("restore", now, serde_json::json!({ "noted": head }))?;
    let mut writes = vec![chain.append(&NewRecord::new(record, None), &[])];
    let to_note = Noted::take(&mut chain, Noted::host(noted.as_ref())?);
    writes.extend(chain.save(&key)?);
    transaction.run(writes).await?;
    transaction.commit().await?;
    let noted_seq = noted.map(|noted| noted.head.seq);
    Ok((Restored { revoked, seq: chain.head.seq, noted_seq, replaced: None }, to_note))
}
