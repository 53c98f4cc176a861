//! `regrant audit`.

use std::{
    fs,
    io::{self, BufReader, Write},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use http::{Method, StatusCode};
use http_body_util::BodyExt;
use jiff::Timestamp;
use regrant_gate::support::files;
use regrant_sources::net::http::encode;
use serde::Deserialize;

use super::{
    Failure, Outcome,
    args::Audit,
    client::{Client, Problem},
    progress::{Counted, Progress},
    records,
    show::{self, plain, say},
};
use crate::{
    Engine, Error, Json, Verified,
    config::Config,
    evidence::{PublicKey, Seal, SigningKey},
    layer::single_header,
    verify_with_keys,
};

pub async fn run(command: Audit, config: &Path, json: bool) -> Outcome {
    let client = || Client::find(config);
    match command {
        Audit::List(options) => records::list(&client()?, *options, json).await?,
        Audit::Show { record_id } => records::show(&client()?, &record_id, json).await?,
        Audit::Export { before } => export(&client()?, before, &mut io::stdout().lock()).await?,
        Audit::Key if json => show::json(&client()?.get::<Json>("/v1/audit/key").await?)?,
        Audit::Key => say(plain(&client()?.get::<AuditKey>("/v1/audit/key").await?.public_key))?,
        Audit::Verify { file, key, checkpoint } => {
            let keys = key.into_iter().map(given_key).collect::<Result<Vec<_>, _>>()?;
            let kept = checkpoint.iter().map(|path| kept(path)).collect::<Result<Vec<_>, _>>()?;
            report(&verify(&file, &keys, &kept)?, json)?;
        }
        Audit::RotateKey { lost } => rotate_key(config, lost, json).await?,
        Audit::Archive { file, before } => archive(&client()?, &file, before, json).await?,
        Audit::NewKey { file } => {
            SigningKey::create(&file).map_err(|error| Failure::usage(error).about(file.display()))?;
            say(SigningKey::load(&file)?.public_key())?;
        }
    }
    Ok(0)
}

#[derive(Deserialize)]
struct AuditKey {
    public_key: String,
    #[serde(default)]
    earlier_keys: Vec<String>,
}

/// A key, or the name of a file that holds one.
fn given_key(text: String) -> Result<PublicKey, Error> {
    let is_file = Path::new(&text).is_file() || text.contains(['.', '/']);
    let key = if is_file { files::read_secret(Path::new(&text)) } else { Ok(text) };
    key.and_then(|key| key.parse()).map_err(|error| error.within("--key"))
}

async fn rotate_key(config: &Path, is_lost: bool, json: bool) -> Result<(), Failure> {
    let state = Config::state(config)?;
    let (change, not_moved) =
        if is_lost { (state.replace_lost_key().await?, None) } else { state.rotate_key().await? };
    if json {
        return show::json(&change);
    }
    show::note(format_args!("This key signs the evidence from record {} on:", change.seq));
    say(&change.new_key)?;
    show::note(if is_lost {
        "The old key could not sign the change, so give this one to your auditors, by a way that they trust."
    } else {
        "Auditors can go on with the key that they have. Make this one the signing key of every host, and keep a copy of it."
    });
    if let Some(file) = not_moved {
        show::note(format_args!("It is still in {}.", plain(&file.display().to_string())));
    }
    Ok(())
}

async fn export(client: &Client, before: Option<Timestamp>, out: &mut impl Write) -> Result<(), Failure> {
    let query = before.map(|time| format!("?before={}", encode(&time.to_string()))).unwrap_or_default();
    let response = client.send(Method::GET, &format!("/v1/audit/export{query}"), None::<&()>).await?;
    if response.status() != StatusCode::OK {
        return Err(client.read::<Problem>(response).await?.into());
    }
    let total = single_header(response.headers(), "regrant-records").and_then(|count| count.parse().ok());
    let (mut body, mut progress) = (response.into_body(), Progress::new("exporting", total));
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| Failure::gate("the export was cut off; the host's log says why"))?;
        let bytes = frame.into_data().unwrap_or_default();
        out.write_all(&bytes)?;
        progress.advance(|| bytes.iter().filter(|&&byte| byte == b'\n').count());
    }
    Ok(out.flush()?)
}

/// Nothing is deleted until the archive is on disk and has verified.
async fn archive(client: &Client, path: &Path, before: Option<Timestamp>, json: bool) -> Result<(), Failure> {
    let AuditKey { public_key, earlier_keys } = client.get("/v1/audit/key").await?;
    let keys =
        earlier_keys.iter().chain([&public_key]).map(|key| key.parse()).collect::<Result<Vec<_>, _>>()?;
    let mut file =
        files::create_private(path).map_err(|error| Failure::usage(error).about(path.display()))?;
    let exported =
        export(client, before, &mut file).await.and_then(|()| Ok(files::make_durable(&file, path)?));
    exported.inspect_err(|_| drop(fs::remove_file(path)))?;
    let verified = verify(path, &keys, &[])?;
    let response = client.send(Method::POST, "/v1/audit/prune", Some(&verified.checkpoint)).await?;
    if response.status() != StatusCode::NO_CONTENT {
        return Err(Failure::from(client.read::<Problem>(response).await?)
            .about("the archive is whole, but pruning failed"));
    }
    report(&verified, json)?;
    show::note(format_args!("Those records are now only in {}.", plain(&path.display().to_string())));
    Ok(())
}

/// The checkpoint on a file's last line.
fn kept(path: &Path) -> Result<Seal, Failure> {
    let text = files::read_file(path)
        .map_err(|error| Failure::from(error).about("--checkpoint takes the last line of an export"))?;
    let seal = serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(text.trim_end().lines().next_back().unwrap_or_default()));
    seal.map_err(|_| Failure::usage("does not end in a checkpoint").about(path.display()))
}

fn verify(path: &Path, keys: &[PublicKey], kept: &[Seal]) -> Result<Verified, Failure> {
    let (key, more_keys) = keys.split_first().ok_or_else(|| Failure::usage("--key is required"))?;
    let ((input, name), size) = (super::open(path)?, fs::metadata(path).ok().map(|metadata| metadata.len()));
    let engine =
        if size.is_some_and(|size| size < 1 << 20) { Engine::for_few_calls() } else { Engine::new() }?;
    let counted = Counted { input, progress: Progress::new("verifying", size) };
    let log = BufReader::with_capacity(
        1 << 18,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(counted),
    );
    verify_with_keys(&engine, log, key, more_keys, kept).map_err(|error| Failure::gate(error).about(name))
}

fn report(verified: &Verified, json: bool) -> Result<(), Failure> {
    let Verified { records, verdicts, starts_after, has_history, unchecked_grants, lost_keys, checkpoint } =
        verified;
    if json {
        return show::json(verified);
    }
    say(format_args!(
        "Verified {records} {}: the chain and the signatures hold, the records agree, and {verdicts} {}.",
        if *records == 1 { "record" } else { "records" },
        if *verdicts == 1 { "verdict follows from its values" } else { "verdicts follow from their values" },
    ))?;
    if *starts_after > 0 {
        say(format_args!("The log starts after record {starts_after}; what came before was archived."))?;
    }
    if !has_history {
        say(
            "It does not give the grants' state at its start, so what was done to them before could not be checked.",
        )?;
    }
    if *unchecked_grants > 0 {
        say(format_args!(
            "The issue of {unchecked_grants} of its grants is not in it, or was long before. It could not be checked that those \
             were issued so, and were not revoked, pending or used up already."
        ))?;
    }
    for seq in lost_keys {
        say(format_args!("The signing key was lost, and another began a new chain at record {seq}."))?;
    }
    say(format_args!("It ends at record {}, signed at {}.", checkpoint.seq, plain(&checkpoint.at)))
}
