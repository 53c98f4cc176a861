//! A grant's `limits`: bounds on a call's arguments.

use std::{borrow::Cow, cmp::Ordering};

use regrant_json::{Kind, Pointer, Step, Value};

use crate::{
    Call, Error, Scopes,
    fields::{fields, list, string},
    limits::{MAX_MATCHED, MAX_POINTERS},
    rules::{pattern, too_many},
};

/// Bounds that a call's arguments must keep to.
#[derive(Clone, Debug, Default)]
pub struct Limits<'a>(Vec<Limit<'a>>);

#[derive(Clone, Debug)]
struct Limit<'a> {
    /// None if it applies to every call.
    scope: Option<Scopes<'a>>,
    at: Pointer,
    min: Option<Value<'a>>,
    max: Option<Value<'a>>,
    one_of: Option<Vec<Value<'a>>>,
    under: Option<Cow<'a, str>>,
}

impl<'a> Limits<'a> {
    /// Reads a list of limits.
    pub fn read(value: Value<'a>) -> Result<Self, Error> {
        let limits = list(Ok)(value)?;
        if limits.len() > MAX_POINTERS {
            return Err(too_many());
        }
        let read =
            |(index, limit): (usize, _)| Limit::read(limit).map_err(|error| error.within(&index.to_string()));
        limits.into_iter().enumerate().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// Refuses a limit that no call in `scope` would meet with, since it was most likely misspelt.
    pub(crate) fn check_applicable(&self, scope: &Scopes<'_>) -> Result<(), Error> {
        match self.0.iter().position(|limit| limit.scope.as_ref().is_some_and(|own| !own.overlap(scope))) {
            Some(index) => Err(Error::new(
                &format!("{index}.scope"),
                "is none of the grant's scopes, so it would limit nothing",
            )),
            None => Ok(()),
        }
    }

    /// With no call, they all apply.
    fn applying(&self, call: Option<&Call<'_>>) -> impl Iterator<Item = &Limit<'a>> {
        self.0.iter().filter(move |limit| {
            limit.scope.as_ref().zip(call).is_none_or(|(scope, call)| scope.cover(&call.scope))
        })
    }

    pub(crate) fn admit(&self, call: Option<&Call<'a>>) -> bool {
        let arguments = call.and_then(|call| call.arguments);
        self.applying(call)
            .all(|limit| arguments.is_some_and(|arguments| limit.admits(&limit.at.0, arguments)))
    }

    /// The path of the first limit on calls in `scope` that is not kept by any of the values that `bound` gives for
    /// it. Each of those comes with the rest of the way to that path.
    pub(crate) fn first_unmet(
        &self,
        scope: &Scopes<'_>,
        bound: impl Fn(&Pointer) -> Vec<(Value<'a>, Pointer)>,
    ) -> Option<&Pointer> {
        let mut applying =
            self.0.iter().filter(|limit| limit.scope.as_ref().is_none_or(|own| own.overlap(scope)));
        applying
            .find(|limit| !bound(&limit.at).iter().any(|(value, rest)| limit.admits(&rest.0, *value)))
            .map(|limit| &limit.at)
    }

    /// The paths that are limited in a call.
    pub(crate) fn paths(&self, call: &Call<'_>) -> impl Iterator<Item = &Pointer> {
        self.applying(Some(call)).map(|limit| &limit.at)
    }
}

impl<'a> Limit<'a> {
    fn read(value: Value<'a>) -> Result<Self, Error> {
        let [scope, at, min, max, one_of, under] =
            fields(value, ["scope", "at", "min", "max", "one_of", "under"], &[])?;
        // A bound that is null was most likely meant to be there.
        if let Some(null) = [scope, min, max, one_of, under]
            .into_iter()
            .find(|field| field.value.is_some_and(|value| value.kind() == Kind::Null))
        {
            return Err(null.blame(Error::new("", "is null; give it a value, or leave it out")));
        }
        let number = |value: Value<'a>| {
            if value.kind() == Kind::Number { Ok(value) } else { Err(Error::new("", "expected a number")) }
        };
        let limit = Self {
            scope: scope.optional(|scope| Scopes::parse(string(scope)?))?,
            at: at.required(|at| pattern(&string(at)?))?,
            min: min.optional(number)?,
            max: max.optional(number)?,
            one_of: one_of.optional(list(Ok))?,
            under: under.optional(string)?,
        };
        let has_bounds = limit.min.is_some() || limit.max.is_some();
        let (field, fault) = if !has_bounds && limit.one_of.is_none() && limit.under.is_none() {
            ("", "needs min, max, one_of or under")
        } else if limit.min.zip(limit.max).and_then(|(min, max)| min.compare_number(max))
            == Some(Ordering::Greater)
        {
            ("min", "is above max, so nothing could pass")
        } else if limit.one_of.as_ref().is_some_and(|values| values.is_empty() || values.len() > MAX_MATCHED)
        {
            ("one_of", "must have from 1 to 1024 values")
        } else if has_bounds && limit.under.is_some() {
            ("under", "is for a path, and min and max are for a number, so nothing could pass")
        } else if limit.under.as_deref().is_some_and(|folder| !is_plain_path(folder)) {
            ("under", "expected an absolute path, with no dot segment, backslash or control character")
        } else {
            return Ok(limit);
        };
        Err(Error::new(field, fault).near(value))
    }

    /// Whether the rest of its path leads from `value` to values, all within the bounds.
    fn admits(&self, steps: &[Step], value: Value<'a>) -> bool {
        match steps.split_first() {
            Some((Step::Any, rest)) => {
                // An object's keys would be under no limit.
                value.kind() == Kind::Array && Step::Any.children(value).all(|child| self.admits(rest, child))
            }
            Some((step, rest)) => step.children(value).next().is_some_and(|child| self.admits(rest, child)),
            None => {
                self.min.is_none_or(|min| value.compare_number(min).is_some_and(Ordering::is_ge))
                    && self.max.is_none_or(|max| value.compare_number(max).is_some_and(Ordering::is_le))
                    && self.one_of.as_ref().is_none_or(|values| values.contains(&value))
                    && self
                        .under
                        .as_ref()
                        .is_none_or(|folder| value.as_str().is_some_and(|path| is_under(&path, folder)))
            }
        }
    }
}

/// Whether every program would read a path alike. Some take what follows two slashes for a host.
fn is_plain_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && !path.contains(|c: char| c == '\\' || c.is_control())
        && !path.split('/').any(|segment| matches!(segment, "." | ".."))
}

fn is_under(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder.trim_end_matches('/'));
    is_plain_path(path) && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
