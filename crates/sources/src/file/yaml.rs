//! YAML 1.2 (its core schema, with aliases and `<<` merges) as JSON, with numbers kept exact.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use regrant_core::limits::MAX_READING;
use regrant_gate::{Outage, source::Unreachable};
use regrant_json::{Document, Kind, MAX_DEPTH, push_string};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::number;

pub fn convert(text: &str) -> Result<String, Unreachable> {
    let mut writer = Writer {
        events: Parser::new_from_str(text),
        line: 1,
        out: String::new(),
        anchors: HashMap::new(),
        copied: 0,
    };
    writer.stream().map_err(|why| {
        Unreachable::new(Outage::Malformed, format_args!("unusable YAML: {why} (line {})", writer.line))
    })?;
    Ok(if writer.out.is_empty() { "null".to_owned() } else { writer.out })
}

struct Writer<'a> {
    events: Parser<'a, StrInput<'a>>,
    line: usize,
    out: String,
    anchors: HashMap<usize, String>,
    /// Bytes copied for anchors, aliases and merges. A few lines of those can stand for gigabytes.
    copied: usize,
}

impl<'a> Writer<'a> {
    fn next(&mut self) -> Result<Event<'a>, String> {
        let next = self.events.next_event().ok_or("it is cut off")?;
        self.line = next.as_ref().map_or_else(|error| error.marker().line(), |(_, span)| span.start.line());
        next.map(|(event, _)| event).map_err(|error| error.info().to_owned())
    }

    fn stream(&mut self) -> Result<(), String> {
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(()),
                Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
                event if self.out.is_empty() => self.node(event, 0)?,
                Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() || text == "~" => {}
                _ => return Err("it holds more than one document".into()),
            }
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<(), String> {
        let start = self.out.len();
        let (anchor, tag) = match event {
            Event::Alias(anchor) => {
                self.out += self.anchors.get(&anchor).ok_or("an alias lies inside its own anchor")?;
                return self.count_copy(start..self.out.len());
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_string =
                    style != ScalarStyle::Plain || tag.as_ref().is_some_and(|tag| tag.suffix == "str");
                match Some(&text).filter(|_| !is_string).and_then(|text| plain(text)) {
                    Some(json) => self.out += &json,
                    None => push_string(&mut self.out, &text),
                }
                (anchor, tag)
            }
            _ if depth == MAX_DEPTH => return Err(regrant_json::Fault::TooDeep.to_string()),
            Event::SequenceStart(anchor, tag) => self.sequence(depth + 1).map(|()| (anchor, tag))?,
            Event::MappingStart(anchor, tag) => self.mapping(depth + 1).map(|()| (anchor, tag))?,
            _ => return Err("a value is missing".into()),
        };
        // Dropping a tag would hide a change to it.
        if tag.as_deref().is_some_and(|tag| !Tag::is_yaml_core_schema(tag)) {
            return Err("it has a custom tag, which JSON cannot hold".into());
        }
        if anchor != 0 {
            self.count_copy(start..self.out.len())?;
            self.anchors.insert(anchor, self.out.get(start..).unwrap_or_default().to_owned());
        }
        Ok(())
    }

    fn count_copy(&mut self, copy: Range<usize>) -> Result<(), String> {
        self.copied += copy.len();
        if self.copied > 4 * MAX_READING {
            Err("its aliases expand past the limit of 32 MiB".into())
        } else {
            Ok(())
        }
    }

    fn sequence(&mut self, depth: usize) -> Result<(), String> {
        self.out.push('[');
        loop {
            match self.next()? {
                Event::SequenceEnd => return self.close(']'),
                event => self.node(event, depth)?,
            }
            self.out.push(',');
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<(), String> {
        let (mut keys, mut merge) = (HashSet::new(), None);
        self.out.push('{');
        loop {
            let (key, style) = match self.next()? {
                Event::MappingEnd => break,
                Event::Scalar(key, style, ..) => (key.into_owned(), style),
                _ => return Err("a key is not a plain value".into()),
            };
            let (start, value) = (self.out.len(), self.next()?);
            if key == "<<" && style == ScalarStyle::Plain {
                self.node(value, depth)?;
                merge = Some(self.out.split_off(start));
            } else {
                push_string(&mut self.out, &key);
                self.out.push(':');
                self.node(value, depth)?;
                self.out.push(',');
            }
            if !keys.insert(key) {
                return Err("duplicate key: a mapping has the same key twice".into());
            }
        }
        if let Some(merged) = merge {
            self.count_copy(0..merged.len())?;
            self.merge(&merged, keys)?;
        }
        self.close('}')
    }

    /// Adds the members of a mapping, or of a list of them, that are not yet among `keys`.
    fn merge(&mut self, merged: &str, mut keys: HashSet<String>) -> Result<(), String> {
        let document = Document::parse(merged).map_err(|error| error.fault.to_string())?;
        let root = document.root();
        for mapping in root.elements().chain(Some(root).filter(|root| root.kind() != Kind::Array)) {
            if mapping.kind() != Kind::Object {
                return Err("`<<` must be given mappings".into());
            }
            for (key, value) in mapping.members().filter(|(key, _)| keys.insert(key.to_string())) {
                push_string(&mut self.out, &key);
                self.out.extend([":", value.raw(), ","]);
            }
        }
        Ok(())
    }

    fn close(&mut self, bracket: char) -> Result<(), String> {
        if self.out.ends_with(',') {
            self.out.pop();
        }
        self.out.push(bracket);
        Ok(())
    }
}

/// The JSON of a plain scalar that is not a string. `.inf` and `.nan` stay strings.
fn plain(text: &str) -> Option<String> {
    match (text, text.split_at_checked(2)) {
        ("" | "~" | "null" | "Null" | "NULL", _) => Some("null".into()),
        ("true" | "True" | "TRUE", _) => Some("true".into()),
        ("false" | "False" | "FALSE", _) => Some("false".into()),
        (_, Some(("0x", digits))) => number::radix(digits, 16),
        (_, Some(("0o", digits))) => number::radix(digits, 8),
        // YAML 1.1 reads 0123 as 83, and 1.2 as 123. As text, it equals neither.
        _ if matches!(text.trim_start_matches(['+', '-']).as_bytes(), [b'0', b'0'..=b'9', ..]) => None,
        _ => number::decimal(text),
    }
}
