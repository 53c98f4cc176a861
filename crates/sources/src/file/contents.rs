//! A file's contents: read whole for each reading, and parsed once for each change.

use std::{
    collections::HashMap,
    fs, io,
    ops::Range,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use regrant_core::limits::MAX_READING;
use regrant_gate::{
    Outage,
    source::{Reading, Unreachable, blocking, parse, scope},
    support::{offload, text},
};
use regrant_json::{Kind, Pointer, Step};
use tokio::sync::Mutex;

use super::saves::{Saves, Stamp};

/// How often a file that is being saved is looked at. The pause doubles from the first to the last.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(16);

pub type ToJson = fn(&str) -> Result<String, Unreachable>;

pub struct Contents {
    pub path: PathBuf,
    to_json: ToJson,
    /// The part of `select` that is there for every subject. None if the whole file is the reading.
    frame: Option<Pointer>,
    saves: Saves,
    /// Held during a read, so that however many checks wait, one copy is read and parsed at a time.
    last: Arc<Mutex<Last>>,
}

#[derive(Default)]
struct Last {
    /// When the last read began, and whether the file was being saved then.
    attempt: Option<(Instant, bool)>,
    /// The last whole text, and what it holds.
    text: String,
    parsed: Option<Result<Arc<Parsed>, Unreachable>>,
}

pub struct Parsed {
    json: String,
    /// Where each member or element of the frame lies in `json`.
    entries: HashMap<String, Range<usize>>,
}

impl Contents {
    pub fn new(path: PathBuf, to_json: ToJson, frame: Option<Pointer>) -> Self {
        Self { saves: Saves::watch(&path), path, to_json, frame, last: Arc::default() }
    }

    /// What a read that began after this call found. It waits for a save to end.
    pub async fn read(self: &Arc<Self>) -> Result<Arc<Parsed>, Unreachable> {
        let deadline = scope::deadline();
        let (mut pause, mut is_saving) = (FIRST_PAUSE, false);
        let wait = async {
            loop {
                if let Some(parsed) = self.attempt().await? {
                    return Ok(parsed);
                }
                is_saving = true;
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        };
        tokio::time::timeout_at(deadline, wait).await.unwrap_or_else(|_| {
            Err(if is_saving {
                Unreachable::new(
                    Outage::Incomplete,
                    "it is being saved: it changed during the read, or its writer has not closed it. \
                     If nothing is writing it, save it again",
                )
            } else {
                Unreachable::new(Outage::NoAnswer, "it could not be read in time")
            })
        })
    }

    /// None if the file is being saved.
    async fn attempt(self: &Arc<Self>) -> Result<Option<Arc<Parsed>>, Unreachable> {
        let arrived = Instant::now();
        let mut last = self.last.clone().lock_owned().await;
        match last.attempt.filter(|(began, _)| *began > arrived) {
            Some((_, true)) => return Ok(None),
            Some((_, false)) => return last.parsed.clone().transpose(),
            None => {}
        }
        let this = self.clone();
        blocking(move || {
            let began = Instant::now();
            let text = this.read_text()?;
            last.attempt = Some((began, text.is_none()));
            let Some(text) = text else { return Ok(None) };
            if last.parsed.is_none() || last.text != text {
                // The old one goes first, so that a large file is not held twice.
                last.parsed = None;
                last.parsed = Some(this.parse(&text).map(Arc::new));
                last.text = text;
            }
            last.parsed.clone().transpose()
        })
        .await
    }

    fn read_text(&self) -> Result<Option<String>, Unreachable> {
        let read = || {
            let metadata = fs::metadata(&self.path)?;
            // Opening a pipe would wait for ever.
            if !metadata.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            // Before it is opened, since an open during a save makes it harder to tell whose the close is.
            let Some(before) = self.saves.version(Stamp::of(&metadata)) else { return Ok(None) };
            let text = text::read(fs::File::open(&self.path)?, MAX_READING);
            let after = self.saves.version(Stamp::of(&fs::metadata(&self.path)?));
            if after == Some(before) { text.map(Some) } else { Ok(None) }
        };
        read().map_err(|error| {
            let outage = match error.kind() {
                io::ErrorKind::NotFound => Outage::NoAnswer,
                io::ErrorKind::InvalidData => Outage::Malformed,
                io::ErrorKind::FileTooLarge => Outage::Incomplete,
                _ => Outage::SourceError,
            };
            Unreachable::new(outage, error)
        })
    }

    fn parse(&self, text: &str) -> Result<Parsed, Unreachable> {
        // That is what a crash or a full disk leaves of a save.
        if text.trim().is_empty() {
            return Err(Unreachable::new(Outage::Incomplete, "it is empty"));
        }
        let json = (self.to_json)(text)?;
        let entries = self.frame.as_ref().map(|frame| entries(&json, frame)).transpose()?.unwrap_or_default();
        Ok(Parsed { json, entries })
    }
}

/// Removing the last entry may leave the frame null, or remove it too. Every subject is then gone.
fn entries(json: &str, frame: &Pointer) -> Result<HashMap<String, Range<usize>>, Unreachable> {
    let document = parse(json)?;
    let Some(parent) = frame.find(document.root()) else { return Ok(HashMap::new()) };
    Ok(match parent.kind() {
        Kind::Array => {
            parent.elements().enumerate().map(|(at, value)| (at.to_string(), value.span())).collect()
        }
        _ => parent.members().map(|(key, value)| (key.into_owned(), value.span())).collect(),
    })
}

impl Parsed {
    /// The entry that the tokens lead to from the frame.
    pub fn select(&self, tokens: &[String]) -> Result<Reading, Unreachable> {
        let Some((first, rest)) = tokens.split_first() else {
            scope::charger()(self.json.len())?;
            return Ok(Reading::Document(self.json.clone()));
        };
        let Some(entry) = self.entries.get(first).and_then(|span| self.json.get(span.clone())) else {
            return Ok(Reading::Gone);
        };
        scope::charger()(entry.len())?;
        let rest = Pointer(rest.iter().cloned().map(Step::name).collect());
        offload::sized(entry.len(), || {
            Ok(rest
                .find(parse(entry)?.root())
                .map_or(Reading::Gone, |value| Reading::Document(value.to_json())))
        })
    }
}
