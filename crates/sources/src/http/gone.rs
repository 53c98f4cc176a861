//! The answers by which a service says that there is no such subject.

use std::collections::BTreeMap;

use regrant_gate::{Error, Json, support::text};
use regrant_json::{Document, Kind, Pointer, Value};

use super::HttpResponse;

/// An answer matches if all three parts do.
#[derive(Clone, Debug, Default)]
pub struct Gone {
    /// The answer's status.
    pub status: u16,
    /// JSON Pointers into the body, and the values that they must have.
    pub body: BTreeMap<String, Json>,
    /// JSON Pointers into the body that must be there, and not be null or "".
    pub set: Vec<String>,
}

impl Gone {
    fn pointers(&self) -> impl Iterator<Item = &String> {
        self.body.keys().chain(&self.set)
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        self.pointers()
            .try_for_each(|pointer| Pointer::exact(pointer).map(drop))
            .map_err(|error| Error::invalid("", error))?;
        match self.status {
            204 | 404 | 410 => Ok(()),
            200 | 400..500 if self.pointers().next().is_some() => Ok(()),
            _ => Err(Error::invalid(
                "status",
                "must be 404, 410 or 204; or 200 or another 4xx together with `body` or `set`",
            )),
        }
    }

    pub(super) fn matches(&self, answer: &HttpResponse) -> bool {
        let body_matches = || {
            let text = text::decode(&answer.body).ok()?;
            let document = Document::parse(&text).ok()?;
            let find = |pointer: &str| Pointer::exact(pointer).ok()?.find(document.root());
            let is_set = |value: Value<'_>| value.kind() != Kind::Null && value.raw() != "\"\"";
            let equals = |(pointer, wanted): (&String, &Json)| {
                Document::parse(wanted.get()).is_ok_and(|wanted| find(pointer) == Some(wanted.root()))
            };
            Some(
                self.body.iter().all(equals)
                    && self.set.iter().all(|pointer| find(pointer).is_some_and(is_set)),
            )
        };
        answer.status == self.status && (self.pointers().next().is_none() || body_matches() == Some(true))
    }
}
