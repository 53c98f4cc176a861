//! What a field's or a header's name says about paging, word by word.
//!
//! No list of whole names could be complete, so `nextPageToken`, `X-Next-Page` and `hasmore` are
//! all taken apart into words, and each word has a meaning.

/// A set of the meanings below.
pub type Meaning = u16;

pub const PAGE: Meaning = 1;
/// The plural, which a number of pages has.
pub const PAGES: Meaning = 1 << 1;
/// There is more to come.
pub const MORE: Meaning = 1 << 2;
pub const CURSOR: Meaning = 1 << 3;
pub const TOTAL: Meaning = 1 << 4;
pub const COUNT: Meaning = 1 << 5;
/// A place in a list, or a bound on a page.
pub const PLACE: Meaning = 1 << 6;
/// What has not been sent.
pub const REMAINING: Meaning = 1 << 7;
/// As a boolean, it says that the list ends here.
pub const END: Meaning = 1 << 8;
/// It points back, or at this page.
pub const BACK: Meaning = 1 << 9;
/// Ordinary records use it too, as in `"last": "Lovelace"`.
pub const PLAIN: Meaning = 1 << 10;
/// What a page calls its list.
pub const ITEMS: Meaning = 1 << 11;
/// It only joins other words.
const FILLER: Meaning = 1 << 12;
/// A word that is not in the vocabulary.
pub const UNKNOWN: Meaning = 1 << 13;

/// Words that speak of paging in any name.
pub const STRONG: Meaning = PAGE | MORE | CURSOR;
/// Words that speak of paging unless the name is about something else, as `loginCount` is.
pub const WEAK: Meaning = TOTAL | COUNT | PLACE | REMAINING;

/// No paging field has a longer name.
pub const MAX_NAME: usize = 64;

fn meaning(word: &[u8]) -> Meaning {
    match word {
        b"page" | b"paged" | b"paging" | b"pagination" | b"paginated" | b"paginator" => PAGE,
        b"pages" => PAGE | PAGES,
        b"next" | b"more" | b"truncated" | b"continue" | b"continuation" | b"partial" | b"incomplete"
        | b"overage" => MORE,
        b"cursor" | b"cursors" | b"marker" | b"bookmark" | b"scroll" | b"resumption" => CURSOR,
        b"total" | b"totals" => TOTAL,
        b"count" | b"found" | b"matched" => COUNT,
        b"offset" | b"limit" | b"limited" | b"skip" | b"take" | b"after" | b"resume" | b"batch"
        | b"evaluated" | b"returned" | b"shown" | b"seek" => PLACE,
        b"before" | b"prev" | b"previous" => PLACE | BACK,
        b"remaining" | b"omitted" => REMAINING,
        b"done" | b"complete" | b"finished" | b"exhausted" | b"eof" => PLACE | END,
        b"last" | b"end" | b"final" => PLAIN | END,
        b"first" | b"start" | b"starting" | b"from" | b"since" => PLAIN | BACK,
        b"size" | b"max" | b"top" | b"position" | b"range" | b"num" | b"nb" | b"length" => PLAIN,
        b"item" | b"items" | b"result" | b"results" | b"record" | b"records" | b"data" | b"value"
        | b"values" | b"resources" | b"entries" | b"elements" | b"rows" | b"hits" | b"nodes" | b"edges"
        | b"objects" | b"list" | b"docs" | b"documents" | b"content" | b"contents" | b"matches" => ITEMS,
        b"is" | b"has" | b"per" | b"of" | b"at" | b"x" | b"ms" | b"wp" | b"odata" | b"id" | b"key"
        | b"url" | b"uri" | b"link" | b"href" | b"token" | b"index" | b"number" | b"info" | b"current"
        | b"available" | b"all" => FILLER,
        _ => UNKNOWN,
    }
}

/// The meanings of words that are run together, such as `hasmore`. UNKNOWN unless all are known.
fn run_together(letters: &[u8]) -> Meaning {
    const LONGEST_WORD: usize = 12;
    let (mut rest, mut meanings) = (letters, 0);
    while !rest.is_empty() {
        let mut splits = (1..=rest.len().min(LONGEST_WORD)).rev().map(|length| rest.split_at(length));
        let Some((word, after)) = splits.find(|(word, _)| meaning(word) != UNKNOWN) else { return UNKNOWN };
        meanings |= meaning(word);
        rest = after;
    }
    meanings
}

/// The words of a name, which end at punctuation and where a capital follows a small letter.
pub fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    let joined = |a: &u8, b: &u8| !(a.is_ascii_lowercase() && b.is_ascii_uppercase());
    let parts = name.as_bytes().split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic());
    parts.flat_map(move |part| part.chunk_by(joined))
}

/// The meanings of all the words of one name.
#[derive(Clone, Copy)]
pub struct Name {
    meanings: Meaning,
}

impl Name {
    pub fn of(name: &str) -> Self {
        // As in JSON-LD's "hydra:totalItems".
        let name = name.rsplit(':').next().unwrap_or(name);
        let mut small = [0; MAX_NAME];
        let mut meanings = 0;
        for word in words(name) {
            let Some(small) = small.get_mut(..word.len()) else { return Self { meanings: UNKNOWN } };
            small.copy_from_slice(word);
            small.make_ascii_lowercase();
            meanings |= run_together(small);
        }
        Self { meanings }
    }

    /// Whether a word has one of these meanings.
    pub fn has(self, meanings: Meaning) -> bool {
        self.meanings & meanings != 0
    }

    /// Whether a word has a meaning other than these.
    pub fn has_besides(self, meanings: Meaning) -> bool {
        self.meanings & !meanings != 0
    }

    /// Whether a word has one of these meanings, and no word is about something else.
    pub fn is(self, meanings: Meaning) -> bool {
        self.has(meanings) && !self.has(UNKNOWN)
    }
}

/// Whether a word of `name` is the name of `list`, as in `memberCount` and `members`.
pub fn mentions(name: &str, list: &str) -> bool {
    let singular = |word: &[u8]| word.strip_suffix(b"s").unwrap_or(word).to_ascii_lowercase();
    words(list).last().is_some_and(|list| words(name).any(|word| singular(word) == singular(list)))
}
