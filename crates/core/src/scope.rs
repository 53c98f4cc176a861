//! Scopes: colon-separated segments, where a last segment `*` covers what is below it.

use std::borrow::Cow;

use regrant_json::same_text;

use crate::{Error, limits::MAX_SCOPES};

/// One or more scopes, separated by spaces.
#[derive(Clone, Debug)]
pub struct Scopes<'a>(Cow<'a, str>);

/// The one scope of a call. It has no `*`.
#[derive(Clone, Debug)]
pub struct CallScope<'a>(Cow<'a, str>);

impl<'a> Scopes<'a> {
    /// Checks each scope's syntax.
    pub fn parse(text: impl Into<Cow<'a, str>>) -> Result<Self, Error> {
        let scopes = Self(text.into());
        if scopes.0.len() > MAX_SCOPES {
            return Err(Error::new("", format_args!("is over the limit of {MAX_SCOPES} bytes")));
        }
        if scopes.iter().next().is_none() {
            return Err(Error::new("", "is empty; expected a scope such as \"read:logs:dev\""));
        }
        scopes.iter().try_for_each(check)?;
        Ok(scopes)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        split(&self.0)
    }

    /// The first of `inner` that allows something which none of these does.
    pub(crate) fn first_uncovered<'i>(&self, inner: &'i Scopes<'_>) -> Option<&'i str> {
        inner.iter().find(|scope| !self.iter().any(|outer| covers(outer, scope)))
    }

    /// Whether some call is in both.
    pub(crate) fn overlap(&self, other: &Scopes<'_>) -> bool {
        self.iter().any(|own| other.iter().any(|other| covers(own, other) || covers(other, own)))
    }

    /// Whether one of them allows the call's.
    pub fn cover(&self, call: &CallScope<'_>) -> bool {
        self.iter().any(|scope| covers(scope, &call.0))
    }
}

impl<'a> CallScope<'a> {
    /// Checks its syntax.
    pub fn parse(text: impl Into<Cow<'a, str>>) -> Result<Self, Error> {
        let Scopes(text) = Scopes::parse(text)?;
        if text.bytes().any(|byte| matches!(byte, b' ' | b'*')) {
            return Err(Error::new("", "a call has exactly one scope, with no space and no \"*\""));
        }
        Ok(Self(text))
    }
}

pub(crate) fn split(scopes: &str) -> impl Iterator<Item = &str> {
    scopes.split(' ').filter(|scope| !scope.is_empty())
}

/// Whether `outer` allows everything that `inner` does.
pub(crate) fn covers(outer: &str, inner: &str) -> bool {
    match outer.strip_suffix('*') {
        Some(stem) if stem.is_empty() || stem.ends_with(':') => inner.starts_with(stem),
        _ => same_text(outer, inner),
    }
}

fn check(scope: &str) -> Result<(), Error> {
    let named = if scope == "*" { return Ok(()) } else { scope.strip_suffix(":*").unwrap_or(scope) };
    let mut last = ':';
    let fault = named.chars().chain([':']).find(|&c| match std::mem::replace(&mut last, c) {
        before if c == ':' => before == ':',
        _ if c.is_ascii_graphic() => c == '*',
        _ => c.is_whitespace() || c.is_control(),
    });
    let problem = match fault {
        None => return Ok(()),
        Some(':') => "has an empty segment",
        Some('*') => "has a \"*\" that is not the whole last segment",
        Some(_) => "has white space or a control character; percent-encode it",
    };
    Err(Error::new("", format_args!("\"{scope}\" {problem}")))
}
