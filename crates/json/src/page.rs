//! How the common APIs say that a list goes on. A change on a page that was not read would pass unseen.

use crate::{Kind, Value};

/// Objects in which a page keeps its links.
const WRAPPERS: [&str; 7] =
    ["metadata", "meta", "links", "_links", "paging", "pagination", "response_metadata"];

/// Only their letters count, whatever the style: nextToken, NextToken, next_token.
const NAMES: [&str; 9] = [
    "odatanextlink",
    "nextlink",
    "nextpage",
    "nextpagetoken",
    "nextpageurl",
    "nexttoken",
    "nextcursor",
    "hasmore",
    "continue",
];

impl Value<'_> {
    /// Why an answer that was taken for a whole list looks like its first page, as a phrase. With
    /// `as_sent`, its length counts too: Keycloak, for one, stops at 100 and gives no sign of it.
    pub fn sign_of_first_page(self, as_sent: bool) -> Option<String> {
        let count = self.get("Resources").unwrap_or(self).elements().count();
        let is_full = as_sent && self.kind() == Kind::Array && count == 100;
        self.sign_of_more(count).or_else(|| is_full.then(|| "exactly 100 items, a common page size".into()))
    }

    /// The field by which a page says that there are more than the `count` items so far, as a phrase.
    pub fn sign_of_more(self, count: usize) -> Option<String> {
        let wrapped = |wrapper: &&str| Some(format!("/{wrapper}{}", self.get(wrapper)?.next_field(true)?));
        let total = self.get("totalResults").and_then(Value::as_u64);
        let field = (self.next_field(false))
            .or_else(|| WRAPPERS.iter().find_map(wrapped))
            .or_else(|| (total? > count as u64).then(|| "/totalResults".into()))?;
        Some(format!("\"{field}\", a sign of another page"))
    }

    /// Whether a field that names the next page does so, rather than say that there is none.
    pub fn names_a_page(self) -> bool {
        !matches!(self.kind(), Kind::Null | Kind::False) && self.raw() != "\"\""
    }

    fn next_field(self, wrapped: bool) -> Option<String> {
        self.members().find_map(|(key, value)| {
            let letters =
                || key.bytes().filter(u8::is_ascii_alphabetic).map(|byte| byte.to_ascii_lowercase());
            let is_address = || {
                value.as_str().is_some_and(|next| next.starts_with("http") || next.starts_with(['/', '?']))
            };
            let is_sign = NAMES.iter().any(|known| letters().eq(known.bytes()))
                || (key == "next" && (wrapped || is_address()));
            (is_sign && value.names_a_page()).then(|| format!("/{key}"))
        })
    }
}
