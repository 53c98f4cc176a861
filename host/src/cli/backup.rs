//! `regrant backup` and `regrant restore`.

use std::path::Path;

use super::{
    Outcome,
    show::{self, plain, say},
};
use crate::{config::Config, store::Restored};

pub fn backup(config: &Path, file: &Path, json: bool) -> Outcome {
    let seq = Config::state(config)?.backup(file)?;
    if json {
        return show::json(&serde_json::json!({ "file": file, "seq": seq })).map(|()| 0);
    }
    say(format_args!("Wrote {}, which ends at record {seq}.", plain(&file.display().to_string())))?;
    show::note("The signing key is not in it. Keep a copy of that too: a backup does not open without it.");
    Ok(0)
}

pub async fn restore(config: &Path, file: Option<&Path>, is_key_lost: bool, json: bool) -> Outcome {
    let restored = Config::state(config)?.restore(file, is_key_lost).await?;
    if json {
        return show::json(&restored).map(|()| 0);
    }
    let Restored { revoked, seq, noted_seq, replaced } = restored;
    let grants = if revoked == 1 { "grant" } else { "grants" };
    say(format_args!(
        "Restored, as record {seq}. Revoked {revoked} {grants}; issue again those that are still wanted."
    ))?;
    if let Some(noted) = noted_seq.filter(|noted| *noted >= seq) {
        say(format_args!(
            "The log had reached record {noted}. Its records from {seq} on are not in this store."
        ))?;
    }
    if let Some(path) = replaced {
        say(format_args!("What was replaced is now {}.", plain(&path.display().to_string())))?;
    }
    Ok(0)
}
