//! Lists that come a page at a time. A change on a page that was not read must never pass unseen.

use http::header;
use regrant_json::{Kind, Pointer, Step, Value};
use serde::Deserialize;
use url::Url;

use super::{Answer, Http};
use crate::{
    Error, Outage,
    source::{Unreachable, parse},
    text::MAX_READING,
};

/// How to read a list to its end. With neither `next` nor `offset`, the `Link` header is followed.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pages {
    /// A JSON Pointer to each page's array. The page itself, if left out.
    #[serde(default)]
    pub items: String,
    /// A JSON Pointer to the next page's URL, or to its cursor.
    pub next: Option<String>,
    /// The query parameter that takes the cursor found at `next`.
    pub cursor: Option<String>,
    /// The query parameter that takes the number of items to skip. The list ends at an empty page.
    pub offset: Option<String>,
    /// The offset of the first item: 0 if left out, 1 for SCIM.
    #[serde(default)]
    pub start: usize,
    /// The most pages to read. 100, if left out.
    pub max: Option<usize>,
}

pub struct Pager {
    settings: Pages,
    items: Pointer,
    next: Option<Pointer>,
}

fn incomplete(detail: impl std::fmt::Display) -> Unreachable {
    Unreachable::new(Outage::Incomplete, detail)
}

impl Pager {
    pub fn new(settings: Pages) -> Result<Self, Error> {
        let pointer = |field, text: &str| Pointer::exact(text).map_err(|error| Error::invalid(field, error));
        match (&settings.next, &settings.cursor, &settings.offset) {
            (None, Some(_), _) => {
                Err(Error::invalid("cursor", "needs `next`, the place of the cursor in a page"))
            }
            (Some(_), _, Some(_)) => Err(Error::invalid("offset", "cannot go with `next`")),
            (next, ..) => Ok(Self {
                items: pointer("items", &settings.items)?,
                next: next.as_deref().map(|next| pointer("next", next)).transpose()?,
                settings,
            }),
        }
    }

    /// What decides the shape of the reading.
    pub fn shape(&self) -> (&str, Option<&str>) {
        (&self.settings.items, self.settings.next.as_deref())
    }

    /// The first page, without its `next` field and with every page's items in its array.
    pub async fn read_all(&self, source: &Http, url: &str, first: Answer) -> Result<String, Unreachable> {
        let mut url = Url::parse(url).map_err(incomplete)?;
        let (mut answer, mut frame, mut items, mut size) = (first, None, Vec::new(), 0);
        let max = self.settings.max.unwrap_or(100);
        for number in 1.. {
            let text = answer.text()?;
            size += text.len();
            let next = self.take_page(&text, &answer, &url, &mut items, source.whole)?;
            let frame = frame.get_or_insert(text);
            url = match next {
                _ if size > MAX_READING => return Err(Unreachable::too_large()),
                None => return self.assemble(frame, &items),
                Some(_) if number >= max => break,
                // The credentials go with every request, so they must not be led elsewhere.
                Some(next) if next.origin() != url.origin() => {
                    return Err(incomplete("the next page is at another origin"));
                }
                Some(next) => next,
            };
            answer = source.get(url.as_str()).await?;
        }
        Err(incomplete(format_args!("there are more pages than the limit of {max}; raise pages.max")))
    }

    /// Adds a page's items, and returns the address of the page after it.
    fn take_page(
        &self,
        text: &str,
        answer: &Answer,
        url: &Url,
        items: &mut Vec<String>,
        whole: bool,
    ) -> Result<Option<Url>, Unreachable> {
        let page = parse(text)?;
        let (page, before) = (page.root(), items.len());
        match self.items.find(page) {
            Some(array) if array.kind() == Kind::Array => items.extend(array.elements().map(Value::to_json)),
            // SCIM may leave the array out of a page past the end.
            None if before > 0 && page.get("totalResults").and_then(Value::as_u64) == Some(before as u64) => {
            }
            _ => {
                return Err(Unreachable::new(
                    Outage::Malformed,
                    format_args!("a page has no array at \"{}\"", self.items),
                ));
            }
        }
        let join =
            |target: &str| url.join(target).map_err(|_| incomplete("the next page's address is not a URL"));
        let field = self.next.as_ref().and_then(|next| next.find(page)).filter(|value| value.names_a_page());
        let field = field.map(|value| value.as_str().unwrap_or(value.raw().into()));
        match (&self.settings.offset, field, &self.settings.cursor, next_link(answer)) {
            (Some(offset), ..) => Ok((items.len() > before)
                .then(|| with_parameter(url, offset, &(self.settings.start + items.len()).to_string()))),
            (_, Some(cursor), Some(parameter), _) => Ok(Some(with_parameter(url, parameter, &cursor))),
            (_, Some(target), ..) => join(&target).map(Some),
            (.., Some(target)) => join(&target).map(Some),
            _ => match page.sign_of_more(items.len()).filter(|_| !whole) {
                Some(sign) => Err(incomplete(format_args!(
                    "the last page read has {sign}, which `pages` does not follow"
                ))),
                None => Ok(None),
            },
        }
    }

    fn assemble(&self, first: &str, items: &[String]) -> Result<String, Unreachable> {
        let mut text = first.to_owned();
        let span = self.items.find(parse(first)?.root()).map(Value::span).unwrap_or_default();
        text.replace_range(span, &format!("[{}]", items.join(",")));
        let document = parse(&text)?;
        if let Some(next) = &self.next {
            hide(document.root(), &next.0);
        }
        Ok(document.root().to_json())
    }
}

/// The body of a source with no `pages`, unless there is more to it.
pub fn only_page(answer: &Answer, whole: bool) -> Result<String, Unreachable> {
    let text = answer.text()?;
    if next_link(answer).is_some() {
        return Err(incomplete("the answer links to a next page; set `pages` to read them all"));
    }
    if !whole && let Some(sign) = parse(&text)?.root().sign_of_first_page(true) {
        return Err(incomplete(format_args!(
            "the answer has {sign}; set `pages` to read them all, or `whole = true` if there are no more"
        )));
    }
    Ok(text)
}

fn hide(value: Value<'_>, steps: &[Step]) {
    let Some((step, rest)) = steps.split_first() else { return };
    value.retain(|place, child| {
        if step.matches(place) {
            hide(child, rest);
        }
        !(step.matches(place) && rest.is_empty())
    });
}

fn with_parameter(url: &Url, name: &str, value: &str) -> Url {
    let mut next = url.clone();
    next.query_pairs_mut()
        .clear()
        .extend_pairs(url.query_pairs().filter(|(key, _)| key != name))
        .append_pair(name, value);
    next
}

/// The target of `Link: <target>; rel="next"` (RFC 8288).
fn next_link(answer: &Answer) -> Option<String> {
    answer.headers.get_all(header::LINK).iter().find_map(|links| {
        let links = String::from_utf8_lossy(links.as_bytes());
        let mut links = links.split('<').filter_map(|link| link.split_once('>'));
        let says_next = |parameter: &str| match parameter.split_once('=') {
            Some((name, types)) => {
                name.trim().eq_ignore_ascii_case("rel")
                    && types.split([' ', '"', ',']).any(|kind| kind.eq_ignore_ascii_case("next"))
            }
            None => false,
        };
        links
            .find(|(_, parameters)| parameters.split(';').any(says_next))
            .map(|(target, _)| target.to_owned())
    })
}
