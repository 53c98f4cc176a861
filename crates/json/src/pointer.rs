//! JSON Pointers (RFC 6901), and patterns in which `*` stands for every element or member.

use std::fmt;

use crate::{MAX_DEPTH, Value, same_text};

/// One step of a pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `*`: every member and element.
    Any,
    /// A key, and the array index that it also spells, if any.
    Name(String, Option<usize>),
}

impl Step {
    /// The step to the member of this name, or the element of this index.
    pub fn name(name: String) -> Self {
        let is_index =
            name.bytes().all(|byte| byte.is_ascii_digit()) && (name == "0" || !name.starts_with('0'));
        let index = is_index.then(|| name.parse().ok()).flatten();
        Self::Name(name, index)
    }

    /// Whether this step leads to the member with this key, or the element with this index.
    #[inline]
    pub fn matches(&self, place: Result<&str, usize>) -> bool {
        match (self, place) {
            (Self::Any, _) => true,
            (Self::Name(name, _), Ok(key)) => same_text(name, key),
            (Self::Name(_, index), Err(at)) => *index == Some(at),
        }
    }

    /// The children of `value` that this step leads to.
    pub fn children<'a>(&self, value: Value<'a>) -> impl Iterator<Item = Value<'a>> {
        let members = value.members().filter(|(key, _)| self.matches(Ok(key))).map(|(_, child)| child);
        let elements =
            value.elements().enumerate().filter(|(at, _)| self.matches(Err(*at))).map(|(_, child)| child);
        members.chain(elements).take(if *self == Self::Any { usize::MAX } else { 1 })
    }
}

/// A JSON Pointer (RFC 6901).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pointer(pub Vec<Step>);

/// A text that is no pointer, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointerError(String, &'static str);

impl Pointer {
    /// A plain pointer, in which `*` is a key like any other.
    pub fn exact(text: &str) -> Result<Self, PointerError> {
        Self::parse(text, false)
    }

    /// A pointer in which `*` stands for every element or member.
    pub fn pattern(text: &str) -> Result<Self, PointerError> {
        Self::parse(text, true)
    }

    fn parse(text: &str, wildcards: bool) -> Result<Self, PointerError> {
        let error = |why| Err(PointerError(text.to_owned(), why));
        let (mut characters, mut steps) = (text.chars(), Vec::new());
        let mut goes_on = match characters.next() {
            Some('/') => true,
            None => false,
            Some(_) => return error("it must start with \"/\", as in \"/role\""),
        };
        while goes_on {
            let mut name = String::with_capacity(16);
            goes_on = loop {
                name.push(match characters.next() {
                    None => break false,
                    Some('/') => break true,
                    Some('~') => match characters.next() {
                        Some('0') => '~',
                        Some('1') => '/',
                        _ => return error("in a key, write \"~\" as \"~0\" and \"/\" as \"~1\""),
                    },
                    Some(character) => character,
                });
            };
            steps.push(if wildcards && name == "*" { Step::Any } else { Step::name(name) });
            if steps.len() > MAX_DEPTH {
                return error("it is over the limit of 100 levels");
            }
        }
        Ok(Self(steps))
    }

    /// Every value that the pointer leads to from `root`.
    pub fn find_all<'a>(&self, root: Value<'a>) -> Vec<Value<'a>> {
        fn descend<'a>(steps: &[Step], value: Value<'a>, found: &mut Vec<Value<'a>>) {
            match steps {
                [] => found.push(value),
                [step, rest @ ..] => step.children(value).for_each(|child| descend(rest, child, found)),
            }
        }
        let mut found = Vec::new();
        descend(&self.0, root, &mut found);
        found
    }

    /// The value that a pointer without `*` leads to from `root`.
    pub fn find<'a>(&self, root: Value<'a>) -> Option<Value<'a>> {
        self.0.iter().try_fold(root, |value, step| step.children(value).next())
    }

    /// Whether one of the two can lead to, or into, a value that the other leads to.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a == b || *a == Step::Any || *b == Step::Any)
    }

    /// Whether everything that `other` leads to lies within what this leads to.
    pub fn contains(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a == b || *a == Step::Any)
    }
}

/// Appends `/` and one key to a pointer's text.
pub fn push_token(pointer: &mut String, key: &str) {
    pointer.push('/');
    for character in key.chars() {
        match character {
            '~' => pointer.push_str("~0"),
            '/' => pointer.push_str("~1"),
            other => pointer.push(other),
        }
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for step in &self.0 {
            push_token(&mut text, if let Step::Name(name, _) = step { name } else { "*" });
        }
        f.write_str(&text)
    }
}

impl fmt::Display for PointerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\" is not a JSON Pointer: {}", self.0, self.1)
    }
}

impl std::error::Error for PointerError {}
