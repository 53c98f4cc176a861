//! Values that records share. Each is written once, raw, and records refer to it by its SHA-256.

use std::collections::{BTreeMap, BTreeSet};

use regrant_json::{Document, Kind, Value};

use super::{Checks, Fault};
use crate::limits::{MAX_LINE, MAX_VALUE_BYTES, RECORD_LEVELS, VALUE_WINDOW};

const BEFORE_DIGEST: &str = r#"{"v":2,"kind":"value","digest":""#;
const BEFORE_VALUE: &str = r#"","value":"#;
const FORGET: &str = r#"{"v":2,"kind":"forget"}"#;

/// What a value counts for besides its own bytes, so that many small ones are bounded too.
const OVERHEAD: usize = 128;

/// The line that gives a value, without its end.
pub fn value_line(digest: &str, text: &str) -> String {
    [BEFORE_DIGEST, digest, BEFORE_VALUE, text, "}"].concat()
}

/// The values that a writer has given since it last told the reader to forget them.
#[derive(Default)]
pub struct ValueWindow {
    given: BTreeSet<String>,
    bytes: usize,
}

impl ValueWindow {
    /// Call it before each record's values. If it gives a line, write that first.
    pub fn make_room(&mut self) -> Option<&'static str> {
        (self.bytes > VALUE_WINDOW).then(|| {
            *self = Self::default();
            FORGET
        })
    }

    /// Whether the reader lacks a value of this size. From here on it counts as given.
    pub fn is_needed(&mut self, digest: &str, size: usize) -> bool {
        let is_new = !self.given.contains(digest) && self.given.insert(digest.to_owned());
        if is_new {
            self.bytes += size + OVERHEAD;
        }
        is_new
    }
}

/// The values that a reader of a log has been given.
#[derive(Default)]
pub struct Values {
    texts: BTreeMap<String, String>,
    bytes: usize,
}

impl Values {
    /// Takes a line if it gives a value or says to forget them all. False for any other line.
    pub fn take(&mut self, line: &str, checks: &impl Checks) -> Result<bool, Fault> {
        if line == FORGET {
            *self = Self::default();
            return Ok(true);
        }
        let Some(rest) = line.strip_prefix(BEFORE_DIGEST) else { return Ok(false) };
        let (digest, text) = rest.split_once(BEFORE_VALUE).ok_or(Fault::EditedValue)?;
        let text = text
            .strip_suffix('}')
            .filter(|text| checks.sha256(&[text]) == digest)
            .ok_or(Fault::EditedValue)?;
        // By itself, so that it cannot close the member that it is put in and begin another.
        parse(text)?;
        if self.texts.insert(digest.to_owned(), text.to_owned()).is_none() {
            self.bytes += text.len() + OVERHEAD;
        }
        if self.bytes > MAX_VALUE_BYTES { Err(Fault::TooManyValues) } else { Ok(true) }
    }

    /// A record of format 2 with its values in their places.
    pub fn expand(&self, record: Value<'_>) -> Result<String, Fault> {
        expand(record, &mut |_, digest| match self.texts.get(digest) {
            Some(text) => Ok(Some(text.as_str())),
            None => Err(Fault::MissingValue(digest.to_owned())),
        })
    }
}

/// A line, or a value, with no duplicate key.
pub(super) fn parse(text: &str) -> Result<Document<'_>, Fault> {
    let document =
        Document::parse_envelope(text, RECORD_LEVELS).map_err(|error| Fault::Syntax(error.fault))?;
    match document.root().flaw(None) {
        Some(flaw) => Err(Fault::Syntax(flaw.fault)),
        None => Ok(document),
    }
}

/// Finds a value by the name of the member that it belongs in, and its digest. None leaves that member out.
type Find<'f, 'v> = &'f mut dyn FnMut(&str, &str) -> Result<Option<&'v str>, Fault>;

/// A record of format 2 with its values in their places: each member `NAME_digest` becomes `NAME`, and each
/// member `shared` becomes the members of its value.
pub fn expand(record: Value<'_>, find: Find<'_, '_>) -> Result<String, Fault> {
    let mut out = String::with_capacity(2048);
    write_value(&mut out, record, find, true)?;
    Ok(out)
}

fn write_value(out: &mut String, value: Value<'_>, find: Find<'_, '_>, may_share: bool) -> Result<(), Fault> {
    match value.kind() {
        Kind::Object => {
            out.push('{');
            write_members(out, value, find, may_share)?;
            close(out, '}');
        }
        Kind::Array => {
            out.push('[');
            for element in value.elements() {
                write_value(out, element, find, may_share)?;
                out.push(',');
            }
            close(out, ']');
        }
        _ => out.push_str(value.raw()),
    }
    Ok(())
}

fn close(out: &mut String, bracket: char) {
    out.truncate(out.trim_end_matches(',').len());
    out.push(bracket);
}

/// Each is followed by a comma.
fn write_members(
    out: &mut String,
    object: Value<'_>,
    find: Find<'_, '_>,
    may_share: bool,
) -> Result<(), Fault> {
    for (key, value) in object.members() {
        let digest = || value.as_str().ok_or(Fault::BadReference);
        if key == "shared" {
            let Some(text) = find(&key, &digest()?)? else { continue };
            let shared = parse(text)?;
            if !may_share || shared.root().kind() != Kind::Object {
                return Err(Fault::BadReference);
            }
            write_members(out, shared.root(), find, false)?;
        } else if let Some(name) = key.strip_suffix("_digest") {
            let Some(text) = find(name, &digest()?)? else { continue };
            regrant_json::push_string(out, name);
            out.extend([":", text, ","]);
        } else {
            out.extend([value.key().raw(), ":"]);
            // A subject's keys are a user's own, so none of them refers to anything.
            if key == "subject" {
                out.push_str(value.raw())
            } else {
                write_value(out, value, find, may_share)?
            }
            out.push(',');
        }
        if out.len() > MAX_LINE {
            return Err(Fault::TooLong);
        }
    }
    Ok(())
}
