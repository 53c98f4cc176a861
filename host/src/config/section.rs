//! A table of `regrant.toml`.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use regrant_sources::toml_to_json;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use toml::{
    Spanned,
    de::{DeTable, DeValue, ValueDeserializer},
};

use super::{Kind, fields::fields_of};
use crate::{Error, Json};

/// Each method removes the key that it reads, fills in `${NAME}`, and names the key in its errors.
pub struct Section<'a> {
    table: DeTable<'a>,
    /// What relative paths start from.
    pub(super) folder: &'a Path,
    /// The kinds of source that the program adds.
    pub(super) kinds: &'a [Kind],
}

impl<'a> Section<'a> {
    pub(super) fn new(table: DeTable<'a>, folder: &'a Path) -> Self {
        Self { table, folder, kinds: &[] }
    }

    fn child(&self, value: Spanned<DeValue<'a>>) -> Result<Self, Error> {
        match value.into_inner() {
            DeValue::Table(table) => Ok(Self { table, ..*self }),
            _ => Err(Error::invalid("", "expected a table")),
        }
    }

    /// None if the key is absent.
    pub fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Error> {
        self.table.remove(key).map(deserialize).transpose().map_err(|error| error.within(key))
    }

    /// A path, which starts from the configuration's folder if it is relative.
    pub fn take_path(&mut self, key: &str) -> Result<Option<PathBuf>, Error> {
        Ok(self.take::<String>(key)?.map(|path| self.folder.join(path)))
    }

    /// An error if the key is absent.
    pub fn require<T: DeserializeOwned>(&mut self, key: &str) -> Result<T, Error> {
        self.take(key)?.ok_or_else(|| Error::invalid(key, "is required"))
    }

    /// A path, which starts from the configuration's folder if it is relative.
    pub fn require_path(&mut self, key: &str) -> Result<PathBuf, Error> {
        Ok(self.folder.join(self.require::<String>(key)?))
    }

    /// A table of pointers and values. The values become JSON with their numbers exact.
    pub(super) fn take_values(&mut self, key: &str) -> Result<BTreeMap<String, Json>, Error> {
        let Some(value) = self.table.remove(key) else { return Ok(BTreeMap::new()) };
        let json = |mut value: Spanned<DeValue<'_>>| {
            expand(value.get_mut())?;
            let json = toml_to_json(value.get_ref())
                .ok_or_else(|| Error::invalid("", "holds a number that JSON cannot"))?;
            RawValue::from_string(json).map_err(Error::internal)
        };
        let values = self.child(value).and_then(|section| {
            section
                .table
                .into_iter()
                .map(|(key, value)| Ok((key.into_inner().into(), json(value)?)))
                .collect()
        });
        values.map_err(|error| error.within(key))
    }

    /// Reads each of `[key.NAME]`.
    pub(super) fn take_named<T>(
        &mut self,
        key: &str,
        mut read: impl FnMut(Self) -> Result<T, Error>,
    ) -> Result<BTreeMap<String, T>, Error> {
        let Some(value) = self.table.remove(key) else { return Ok(BTreeMap::new()) };
        let named =
            self.child(value).map_err(|error| error.within(key))?.table.into_iter().map(|(name, value)| {
                let name = String::from(name.into_inner());
                let item = check_name(&name).and_then(|()| self.child(value)).and_then(&mut read);
                item.map_err(|error| error.within(&format!("{key}.{name}"))).map(|item| (name, item))
            });
        named.collect()
    }

    /// Reads each of `[[key]]`, or the one `[key]`.
    pub(super) fn take_each<T>(
        &mut self,
        key: &str,
        mut read: impl FnMut(Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let Some(value) = self.table.remove(key) else { return Ok(Vec::new()) };
        let Some(values) = value.get_ref().as_array() else {
            return self
                .child(value)
                .and_then(read)
                .map(|item| vec![item])
                .map_err(|error| error.within(key));
        };
        let item = |(index, value): (usize, &Spanned<_>)| {
            self.child(value.clone())
                .and_then(&mut read)
                .map_err(|error| error.within(&format!("{key}[{index}]")))
        };
        values.iter().enumerate().map(item).collect()
    }

    /// Reads the keys that are left.
    pub fn rest<T: DeserializeOwned>(self) -> Result<T, Error> {
        deserialize(Spanned::new(0..0, DeValue::Table(self.table)))
    }

    /// Reads the keys that `T` has fields for, and leaves the others, whose variables need not be set.
    pub(super) fn take_fields<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let table = fields_of::<T>().iter().filter_map(|name| self.table.remove_entry(*name)).collect();
        Self { table, ..*self }.rest()
    }

    /// Reads the whole table, which may have no key but `T`'s fields.
    pub(super) fn into_struct<T: DeserializeOwned>(self) -> Result<T, Error> {
        self.allow(fields_of::<T>())?;
        self.rest()
    }

    /// Refuses a key that is neither taken already nor in `known`. It comes first, since a slip in
    /// a key's name is the likeliest cause of any other error.
    pub(super) fn allow(&self, known: &[&str]) -> Result<(), Error> {
        match self.table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) {
            Some(key) => Err(Error::invalid(
                key.get_ref(),
                format_args!("unknown key; the keys here are {}", known.join(", ")),
            )),
            None => Ok(()),
        }
    }
}

pub fn check_name(name: &str) -> Result<(), Error> {
    if (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        Ok(())
    } else {
        Err(Error::invalid("", "a name is 1 to 64 letters, digits, \"-\" and \"_\""))
    }
}

fn deserialize<T: DeserializeOwned>(mut value: Spanned<DeValue<'_>>) -> Result<T, Error> {
    expand(value.get_mut())?;
    serde_path_to_error::deserialize(ValueDeserializer::from(value))
        .map_err(|error| invalid_field(error.path(), error.inner().message()))
}

/// An error from serde, without the value that it quotes, which may be a secret.
pub fn invalid_field(path: &serde_path_to_error::Path, message: &str) -> Error {
    let field = Some(path.to_string()).filter(|path| path != ".").unwrap_or_default();
    if let Some(name) = message.strip_prefix("missing field `").and_then(|rest| rest.split('`').next()) {
        return if field.is_empty() {
            Error::invalid(name, "is required")
        } else {
            Error::invalid(name, "is required").within(&field)
        };
    }
    let quotes_value =
        ["invalid type", "invalid value", "unknown variant"].iter().any(|start| message.starts_with(start));
    match message.rsplit_once(", expected ").filter(|_| quotes_value) {
        Some((_, expected)) => Error::invalid(&field, format_args!("expected {expected}")),
        None => Error::invalid(&field, message),
    }
}

/// Replaces each `${NAME}` in every string. `$${` stands for a plain `${`.
fn expand(value: &mut DeValue<'_>) -> Result<(), Error> {
    match value {
        DeValue::String(text) if text.contains("${") => {
            let (mut expanded, mut rest) = (String::new(), &**text);
            while let Some((before, after)) = rest.split_once("${") {
                if let Some(before) = before.strip_suffix('$') {
                    expanded.extend([before, "${"]);
                    rest = after;
                    continue;
                }
                let (name, after) =
                    after.split_once('}').ok_or_else(|| Error::invalid("", "has a ${ with no }"))?;
                let value = env::var(name).ok().filter(|value| !value.is_empty());
                expanded.extend([
                    before,
                    &value.ok_or_else(|| {
                        Error::invalid("", format_args!("the environment variable {name} is not set"))
                    })?,
                ]);
                rest = after;
            }
            *text = (expanded + rest).into();
            Ok(())
        }
        DeValue::Array(values) => values.iter_mut().try_for_each(|value| expand(value.get_mut())),
        DeValue::Table(table) => table.iter_mut().try_for_each(|(key, value)| {
            expand(value.get_mut()).map_err(|error| error.within(key.get_ref()))
        }),
        _ => Ok(()),
    }
}
