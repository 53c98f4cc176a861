//! Archiving old evidence with nobody asking.

use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinSet;

use crate::{Gate, config::Retention};

/// The log can be cut only at whole minutes, and one file for each day is easy to find one's way in.
const SHORTEST_PART: u64 = 60;
const LONGEST_PART: u64 = 86_400;

/// How often it looks, so that a failure is tried again, and a clock's jump is noticed.
const LOOK_EVERY: Duration = Duration::from_secs(15);
const RETRY_AFTER: Duration = Duration::from_secs(600);

/// It goes on until the set is dropped.
pub fn start(gate: Gate, Retention { keep, folder }: Retention) -> JoinSet<()> {
    let keep = keep.0.as_secs();
    let part = keep.clamp(SHORTEST_PART, LONGEST_PART);
    let mut task = JoinSet::new();
    task.spawn(async move {
        let mut done = None;
        loop {
            // Every host cuts at the same times, so two that race write the same file.
            let cut = Timestamp::now().as_second().unsigned_abs().saturating_sub(keep) / part * part;
            let mut pause = LOOK_EVERY;
            if done != Some(cut)
                && let Ok(before) = Timestamp::from_second(cut as i64)
            {
                match gate.archive("retention", &folder, before).await {
                    Ok(file) => {
                        file.inspect(|file| tracing::info!(file = %file.display(), "archived"));
                        done = Some(cut);
                    }
                    Err(error) => {
                        tracing::error!(%error, "old evidence could not be archived, and is kept");
                        pause = RETRY_AFTER.min(Duration::from_secs(part));
                    }
                }
            }
            tokio::time::sleep(pause).await;
        }
    });
    task
}
