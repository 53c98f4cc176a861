//! Reading the fields of a JSON object, with errors that name the field and its line.

use std::borrow::Cow;

use regrant_json::{Fault, Kind, Value, same_text};

use crate::{Error, Instant, error::nearest, limits::MAX_READING};

/// A field that may or may not have been given. `null` counts as not given, except to [`Self::value`].
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    name: &'static str,
    pub value: Option<Value<'a>>,
    parent: Value<'a>,
}

/// Takes an object apart. A key that is in neither `names` nor `unused` is an error.
pub(crate) fn fields<'a, const N: usize>(
    object: Value<'a>,
    names: [&'static str; N],
    unused: &[&str],
) -> Result<[Field<'a>; N], Error> {
    let mut found = names.map(|name| Field { name, value: None, parent: object });
    fill(object, &mut found, unused).map(|()| found)
}

fn fill<'a>(object: Value<'a>, found: &mut [Field<'a>], unused: &[&str]) -> Result<(), Error> {
    for (key, value) in self::object(object).map_err(|error| error.near(object))?.members() {
        if let Some(field) = found.iter_mut().find(|field| same_text(field.name, &key)) {
            field.value = Some(value);
        } else if !unused.contains(&key.as_ref()) {
            let nearest = nearest(&key, found.iter().map(|field| field.name));
            let hint =
                nearest.map(|name| format!("; the nearest known one is \"{name}\"")).unwrap_or_default();
            return Err(Error::new(&key, format_args!("unknown field{hint}")).near(value));
        }
    }
    Ok(())
}

impl<'a> Field<'a> {
    pub fn optional<T>(self, read: impl FnOnce(Value<'a>) -> Result<T, Error>) -> Result<Option<T>, Error> {
        let given = self.value.filter(|value| value.kind() != Kind::Null);
        given.map(|value| read(value).map_err(|error| self.blame(error))).transpose()
    }

    pub fn required<T>(self, read: impl FnOnce(Value<'a>) -> Result<T, Error>) -> Result<T, Error> {
        self.optional(read)?.ok_or_else(|| self.blame(Error::new("", "is required")))
    }

    #[cold]
    pub fn blame(self, error: Error) -> Error {
        error.within(self.name).near(self.value.unwrap_or(self.parent))
    }
}

/// Gives an error that names one of `object`'s fields the position of that field.
pub(crate) fn locate(object: Value<'_>) -> impl Fn(Error) -> Error {
    move |error| {
        let place = error.field.split('.').fold(object, |value, name| value.get(name).unwrap_or(value));
        error.near(place)
    }
}

fn expected(what: &str) -> Error {
    Error::new("", format_args!("expected {what}"))
}

pub(crate) fn object(value: Value<'_>) -> Result<Value<'_>, Error> {
    if value.kind() == Kind::Object { Ok(value) } else { Err(expected("an object")) }
}

pub(crate) fn string(value: Value<'_>) -> Result<Cow<'_, str>, Error> {
    value.as_str().ok_or_else(|| expected("a string"))
}

pub(crate) fn boolean(value: Value<'_>) -> Result<bool, Error> {
    value.as_bool().ok_or_else(|| expected("true or false"))
}

pub(crate) fn count(value: Value<'_>) -> Result<u64, Error> {
    value.as_u64().ok_or_else(|| expected("a whole number, 0 or more"))
}

pub(crate) fn number(value: Value<'_>) -> Result<f64, Error> {
    value.as_f64().ok_or_else(|| expected("a number"))
}

pub(crate) fn instant(value: Value<'_>) -> Result<Instant, Error> {
    Instant::parse(&value.as_str().ok_or_else(Instant::misspelt)?)
}

pub(crate) fn list<'a, T>(
    item: impl Fn(Value<'a>) -> Result<T, Error>,
) -> impl Fn(Value<'a>) -> Result<Vec<T>, Error> {
    move |value| match value.kind() {
        Kind::Array => value.elements().map(&item).collect(),
        _ => Err(expected("an array")),
    }
}

pub(crate) fn one_of<T: Copy>(codes: &'static [(&str, T)]) -> impl Fn(Value<'_>) -> Result<T, Error> {
    move |value| {
        let found = codes.iter().find(|(code, _)| value.as_str().as_deref() == Some(code));
        let names = || codes.iter().map(|(code, _)| *code).collect::<Vec<_>>().join(", ");
        found.map(|(_, variant)| *variant).ok_or_else(|| expected(&format!("one of {}", names())))
    }
}

/// Any value within the limits on a document.
pub(crate) fn document(value: Value<'_>) -> Result<Value<'_>, Error> {
    if value.raw().len() > MAX_READING {
        return Err(Error::new("", "is over the limit of 8 MiB"));
    }
    if value.is_too_deep() { Err(Error::new("", Fault::TooDeep)) } else { Ok(value) }
}
