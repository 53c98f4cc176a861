//! Why a text is not an acceptable document.

use std::fmt;

/// What is wrong with the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The text stops before the document does.
    CutOff,
    /// Something else stands where this was expected.
    Expected(&'static str),
    /// An object has the same key twice.
    DuplicateKey,
    /// A `\u` escape names half of a surrogate pair, which is not a code point of any text.
    LoneSurrogate,
    /// A number's exponent is too large to compare exactly.
    HugeExponent,
    /// It is nested beyond the limit.
    TooDeep,
    /// The text is longer than offsets can count.
    TooLong,
}

/// A [`Fault`] and its place. It quotes nothing from the text, which may be secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// What is wrong.
    pub fault: Fault,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
}

impl SyntaxError {
    pub(crate) fn at(text: &str, offset: usize, fault: Fault) -> Self {
        let (line, column) = line_and_column(text, offset);
        Self { fault, line, column }
    }
}

/// The line and column, both from 1, of a byte offset.
pub fn line_and_column(text: &str, offset: usize) -> (usize, usize) {
    text.char_indices().take_while(|(at, _)| *at < offset).fold((1, 1), |(line, column), (_, c)| match c {
        '\n' => (line + 1, 1),
        _ => (line, column + 1),
    })
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CutOff => f.write_str("the JSON is empty or cut off"),
            Self::Expected(what) => write!(f, "not JSON: expected {what}"),
            Self::DuplicateKey => f.write_str("duplicate key: an object has the same key twice"),
            Self::LoneSurrogate => f.write_str("a \\u escape is half of a surrogate pair"),
            Self::HugeExponent => f.write_str("a number's exponent is over the limit of 30 digits"),
            Self::TooDeep => write!(f, "nesting is over the limit of {} levels", crate::MAX_DEPTH),
            Self::TooLong => f.write_str("the text is over the limit of 2 GiB"),
        }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (line {}, column {})", self.fault, self.line, self.column)
    }
}

impl std::error::Error for SyntaxError {}
