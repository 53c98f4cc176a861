//! A response that arrived whole.

use http::{HeaderMap, Response, StatusCode, header};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use regrant_core::{
    answer::{Flaw, main_list},
    limits::MAX_READING,
};
use regrant_gate::{
    Outage,
    source::{Unreachable, scope},
    support::{cause::root_cause, text},
};
use regrant_json::Value;

pub struct HttpResponse {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl HttpResponse {
    pub async fn read(
        response: Result<Response<Incoming>, hyper_util::client::legacy::Error>,
    ) -> Result<Self, Unreachable> {
        let (head, mut body) =
            response.map_err(|error| Unreachable::new(Outage::NoAnswer, root_cause(&error)))?.into_parts();
        if body.size_hint().lower() > MAX_READING as u64 {
            return Err(Unreachable::too_large());
        }
        let is_framed =
            body.size_hint().exact().is_some() || head.headers.contains_key(header::TRANSFER_ENCODING);
        let charge = scope::charger();
        let announced = body.size_hint().lower() as usize;
        charge(announced)?;
        let mut bytes = Vec::with_capacity(announced);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Unreachable::new(Outage::Incomplete, "the body was cut off"))?;
            let Some(data) = frame.data_ref() else { continue };
            if bytes.len() + data.len() > MAX_READING {
                return Err(Unreachable::too_large());
            }
            if announced == 0 {
                charge(data.len())?;
            }
            bytes.extend_from_slice(data);
        }
        // Of all JSON texts, only a bare number does not show that it was cut off.
        if head.status == 200 && !is_framed && bytes.last().is_some_and(u8::is_ascii_digit) {
            return Err(Unreachable::new(
                Outage::Incomplete,
                "the body ends in a digit and has no length, so it may have been cut off",
            ));
        }
        Ok(Self { status: head.status, headers: head.headers, body: bytes })
    }

    /// The headers as the core takes them. Of a value that is not UTF-8, only the start is kept.
    pub fn headers(&self) -> Vec<(&str, &str)> {
        fn text(value: &header::HeaderValue) -> &str {
            value.as_bytes().utf8_chunks().next().map_or("", |chunk| chunk.valid())
        }
        self.headers.iter().map(|(name, value)| (name.as_str(), text(value))).collect()
    }

    /// The body, if the status says that it is the resource itself.
    pub fn text(&self) -> Result<String, Unreachable> {
        let hint = match self.status.as_u16() {
            200 => {
                return text::decode(&self.body)
                    .map(Into::into)
                    .map_err(|_| Unreachable::new(Outage::Malformed, "the body is not UTF-8"));
            }
            300..400 => "; redirects are not followed",
            404 | 410 => "; if that means no such subject, say so with `gone`",
            _ => "",
        };
        Err(Unreachable::new(
            Outage::SourceError,
            format_args!("the answer's status is {}{hint}", self.status),
        ))
    }
}

/// The core's finding about a body, with the line of configuration that would mend it.
pub fn with_remedy(flaw: Flaw, body: Option<Value<'_>>) -> Unreachable {
    let pages = || {
        let list = body.and_then(main_list).map(|(pointer, _)| pointer).filter(|pointer| !pointer.is_empty());
        let items = list.map(|pointer| format!(" items = {pointer:?}"));
        let (alone, first) =
            items.map_or_else(Default::default, |items| (format!("{items} "), format!("{items},")));
        format!(
            "set `pages` to read them all, such as `pages = {{{first} page = \"page\" }}` for page numbers \
             or `pages = {{{alone}}}` for a Link header"
        )
    };
    match flaw {
        Flaw::Cached(sign) => Unreachable::new(Outage::NotFresh, sign),
        Flaw::Error(sign) => Unreachable::new(
            Outage::Malformed,
            format_args!("{sign}; if that field is a fact of the record, add `errors_are_facts = true`"),
        ),
        Flaw::MayBePage(sign) => Unreachable::new(
            Outage::Incomplete,
            format_args!("{sign}; {}, or add `whole = true` if there can never be more", pages()),
        ),
        Flaw::Partial(sign) => Unreachable::new(Outage::Incomplete, format_args!("{sign}; {}", pages())),
    }
}
