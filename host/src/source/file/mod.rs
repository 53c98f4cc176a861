//! A JSON, YAML or TOML file, read whole each time.

mod number;
pub(crate) mod toml;
pub(crate) mod yaml;

use std::{
    collections::HashMap,
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use regrant_json::{Pointer, Step};

pub(crate) use self::toml::to_json as toml_to_json;
use super::{Reading, Source, Subject, Template, Unreachable, blocking, parse};
use crate::{
    Error, Outage,
    boundary::{Agent, Boundary, Files, Protect},
    text::{self, MAX_READING},
};

type ToJson = fn(&str) -> Result<String, Unreachable>;

pub struct File {
    layout: Arc<Layout>,
    select: String,
    /// A template for each token of `select` from the first placeholder on.
    entry: Vec<Template>,
    files: Files,
}

struct Layout {
    path: PathBuf,
    to_json: ToJson,
    /// The part of `select` that is there for every subject. None if the whole file is the reading.
    frame: Option<Pointer>,
    /// The file is read whole every time. Only parsing the very same text again is saved.
    last: Mutex<Arc<Parsed>>,
}

#[derive(Default)]
struct Parsed {
    text: String,
    json: String,
    /// Where each member or element of the frame lies in `json`.
    entries: HashMap<String, Range<usize>>,
}

impl File {
    /// The format goes by the extension. `select` is a JSON Pointer to the subject's entry, such as
    /// `/agents/{subject}`; without it, the whole file is the reading.
    pub fn new(path: &Path, select: Option<&str>, agent: Agent) -> Result<Self, Error> {
        let to_json: ToJson =
            match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
                Some("json") => |text| Ok(text.to_owned()),
                Some("yaml" | "yml") => yaml::convert,
                Some("toml") => |text| toml::convert(&text.replace("\r\n", "\n")),
                _ => {
                    return Err(Error::invalid(
                        "path",
                        "must end in .json, .yaml, .yml or .toml, which sets its format",
                    ));
                }
            };
        let select = select.unwrap_or_default();
        let mut frame = Pointer::exact(select).map_err(|error| Error::invalid("select", error))?;
        let mut entry: Vec<_> = frame
            .0
            .iter()
            .map(|step| Template::new(if let Step::Name(name, _) = step { name } else { "*" }))
            .collect();
        frame.0.truncate(
            entry.iter().position(|token| !token.places.is_empty()).unwrap_or(entry.len().saturating_sub(1)),
        );
        entry.drain(..frame.0.len());

        let path = std::path::absolute(path).map_err(|error| Error::invalid("path", error))?;
        let files = Files::new(agent).with(&path, Protect::Contents)?;
        let layout =
            Layout { path, to_json, frame: (!entry.is_empty()).then_some(frame), last: Mutex::default() };
        Ok(Self { layout: Arc::new(layout), select: select.to_owned(), entry, files })
    }

    fn tokens(&self, subject: &Subject) -> Result<Vec<String>, Error> {
        self.entry.iter().map(|token| token.fill(|_, name| subject.get(name).map(str::to_owned))).collect()
    }
}

#[async_trait]
impl Source for File {
    fn address(&self) -> String {
        serde_json::json!(["file", self.layout.path.to_string_lossy(), self.select]).to_string()
    }

    fn accepts(&self, subject: &Subject) -> Result<(), Error> {
        self.tokens(subject).map(drop)
    }

    async fn read(&self, subject: &Subject) -> Result<Reading, Unreachable> {
        let (layout, tokens) = (self.layout.clone(), self.tokens(subject)?);
        let reading = blocking(move || layout.read()?.select(&tokens)).await;
        reading.map_err(|error| {
            Unreachable::new(error.outage, format_args!("{}: {}", self.layout.path.display(), error.detail))
        })
    }

    async fn boundary(&self) -> Result<Boundary, Unreachable> {
        self.files.check().await
    }
}

impl Layout {
    fn read(&self) -> Result<Arc<Parsed>, Unreachable> {
        let (text, last) =
            (read_whole(&self.path)?, || self.last.lock().unwrap_or_else(PoisonError::into_inner));
        let known = last().clone();
        if known.text == text {
            return Ok(known);
        }
        let json = (self.to_json)(&text)?;
        let entries = self.frame.as_ref().map(|frame| entries(&json, frame)).transpose()?.unwrap_or_default();
        let parsed = Arc::new(Parsed { text, json, entries });
        *last() = parsed.clone();
        Ok(parsed)
    }
}

fn entries(json: &str, frame: &Pointer) -> Result<HashMap<String, Range<usize>>, Unreachable> {
    let document = parse(json)?;
    let Some(parent) = frame.find(document.root()).filter(|parent| parent.is_container()) else {
        return Err(Unreachable::new(
            Outage::Incomplete,
            format_args!("it has no \"{frame}\" to select from"),
        ));
    };
    let elements = parent.elements().enumerate().map(|(index, value)| (index.to_string(), value.span()));
    Ok(parent.members().map(|(key, value)| (key.into_owned(), value.span())).chain(elements).collect())
}

impl Parsed {
    fn select(&self, tokens: &[String]) -> Result<Reading, Unreachable> {
        let Some((first, rest)) = tokens.split_first() else {
            return Ok(Reading::Document(self.json.clone()));
        };
        let Some(entry) = self.entries.get(first).and_then(|span| self.json.get(span.clone())) else {
            return Ok(Reading::Gone);
        };
        let rest = Pointer(rest.iter().cloned().map(Step::name).collect());
        Ok(rest.find(parse(entry)?.root()).map_or(Reading::Gone, |value| Reading::Document(value.to_json())))
    }
}

/// Reads the file, unless it is being saved.
fn read_whole(path: &Path) -> Result<String, Unreachable> {
    let stamp = |metadata: fs::Metadata| (metadata.len(), metadata.modified().ok());
    let read = || {
        // Opening a pipe would wait for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = fs::File::open(path)?;
        let (before, text) = (stamp(file.metadata()?), text::read(&file, MAX_READING));
        if before == stamp(file.metadata()?) {
            text
        } else {
            Err(io::Error::new(io::ErrorKind::Interrupted, "it changed during the read"))
        }
    };
    match read() {
        Ok(text) if text.trim().is_empty() => Err(empty()),
        Ok(text) => Ok(text),
        Err(error) => Err(Unreachable::new(
            match error.kind() {
                io::ErrorKind::NotFound => Outage::NoAnswer,
                io::ErrorKind::InvalidData => Outage::Malformed,
                io::ErrorKind::Interrupted | io::ErrorKind::FileTooLarge => Outage::Incomplete,
                _ => Outage::SourceError,
            },
            error,
        )),
    }
}

fn empty() -> Unreachable {
    Unreachable::new(Outage::Incomplete, "it is empty")
}
