//! `regrant audit`.

use std::{
    fs,
    io::{self, BufReader, IsTerminal, Read, Write},
    path::Path,
    time::{Duration, Instant},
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
    show::{self, plain, say},
};
use crate::{
    Engine, Verified,
    evidence::{PublicKey, Seal, SigningKey},
    layer::single_header,
};

pub async fn run(command: Audit, client: impl Fn() -> Result<Client, Failure>, json: bool) -> Outcome {
    match command {
        Audit::Export { before } => export(&client()?, before, &mut io::stdout().lock()).await?,
        Audit::Key if json => {
            show::json(&serde_json::json!({ "public_key": public_key(&client()?).await?.to_string() }))?
        }
        Audit::Key => say(public_key(&client()?).await?)?,
        Audit::Verify { file, key, checkpoint } => {
            let is_file = Path::new(&key).is_file() || key.contains(['.', '/']);
            let key = if is_file { files::read_secret(Path::new(&key)) } else { Ok(key) };
            let key = key.and_then(|key| key.parse()).map_err(|error| error.within("--key"))?;
            report(
                &verify(
                    &file,
                    &key,
                    &checkpoint.iter().map(|path| kept(path)).collect::<Result<Vec<_>, _>>()?,
                )?,
                json,
            )?;
        }
        Audit::Archive { file, before } => archive(&client()?, &file, before, json).await?,
        Audit::NewKey { file } => {
            SigningKey::create(&file).map_err(|error| Failure::usage(error).about(file.display()))?;
            say(SigningKey::load(&file)?.public_key())?;
        }
    }
    Ok(0)
}

async fn public_key(client: &Client) -> Result<PublicKey, Failure> {
    #[derive(Deserialize)]
    struct AuditKey {
        public_key: String,
    }
    Ok(client.get::<AuditKey>("/v1/audit/key").await?.public_key.parse()?)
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
    let key = public_key(client).await?;
    let mut file =
        files::create_private(path).map_err(|error| Failure::usage(error).about(path.display()))?;
    let exported =
        export(client, before, &mut file).await.and_then(|()| Ok(files::make_durable(&file, path)?));
    exported.inspect_err(|_| drop(fs::remove_file(path)))?;
    let verified = verify(path, &key, &[])?;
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

fn verify(path: &Path, key: &PublicKey, kept: &[Seal]) -> Result<Verified, Failure> {
    let ((input, name), size) = (super::open(path)?, fs::metadata(path).ok().map(|metadata| metadata.len()));
    let engine =
        if size.is_some_and(|size| size < 4 << 20) { Engine::for_few_calls() } else { Engine::new() }?;
    let counted = Counted { input, progress: Progress::new("verifying", size) };
    let log = BufReader::with_capacity(
        1 << 18,
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(counted),
    );
    crate::verify(&engine, log, key, kept).map_err(|error| Failure::gate(error).about(name))
}

fn report(verified: &Verified, json: bool) -> Result<(), Failure> {
    let Verified { records, verdicts, starts_after, checkpoint } = verified;
    if json {
        return show::json(verified);
    }
    say(format_args!(
        "Verified {records} {}: the chain and the signatures hold, and {verdicts} {}.",
        if *records == 1 { "record" } else { "records" },
        if *verdicts == 1 { "verdict follows from its values" } else { "verdicts follow from their values" },
    ))?;
    if *starts_after > 0 {
        say(format_args!("The log starts after record {starts_after}; what came before was archived."))?;
    }
    say(format_args!("It ends at record {}, signed at {}.", checkpoint.seq, plain(&checkpoint.at)))
}

/// One line on standard error, if that is a terminal.
struct Progress {
    verb: &'static str,
    total: Option<u64>,
    done: u64,
    /// None if there is nobody to show it to.
    shown_at: Option<Instant>,
}

impl Progress {
    fn new(verb: &'static str, total: Option<u64>) -> Self {
        Self {
            verb,
            total: total.filter(|total| *total > 0),
            done: 0,
            shown_at: io::stderr().is_terminal().then(Instant::now),
        }
    }

    fn advance(&mut self, amount: impl FnOnce() -> usize) {
        let Some(shown_at) = &mut self.shown_at else { return };
        self.done += amount() as u64;
        if shown_at.elapsed() > Duration::from_millis(100) {
            *shown_at = Instant::now();
            let _ = match self.total {
                Some(total) => {
                    write!(io::stderr(), "\r{}: {}%", self.verb, (self.done * 100 / total).min(100))
                }
                None => write!(io::stderr(), "\r{}: {} MiB", self.verb, self.done >> 20),
            };
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown_at.is_some() {
            let _ = write!(io::stderr(), "\r{:30}\r", "");
        }
    }
}

struct Counted {
    input: Box<dyn Read>,
    progress: Progress,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&count| self.progress.advance(|| count))
    }
}
