//! A delta in few words: each path's before and after, and for a list the elements that left and joined.

use std::collections::BTreeMap;

use regrant_json::{Document, Kind, SyntaxError, Value, push_string, push_token};

/// One thing that differs. Values are JSON texts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// A JSON Pointer.
    pub path: String,
    /// How it differs there.
    pub difference: Difference,
}

/// How a snapshot and a reading differ at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    /// Another value is there.
    Value {
        /// None if the path was absent.
        before: Option<String>,
        /// None if it is absent now.
        after: Option<String>,
    },
    /// A list has other elements.
    Elements {
        /// Those that only the snapshot has.
        left: Vec<String>,
        /// Those that only the reading has.
        joined: Vec<String>,
    },
    /// A list has the same elements in another order, and its order counts.
    Order,
}

/// Describes a refusal's delta. `changed` is the refusal's own, and tells which lists' order counts.
pub fn describe_changes(before: &str, after: &str, changed: &[String]) -> Result<Vec<Change>, SyntaxError> {
    let (before, after) = (Document::parse(before)?, Document::parse(after)?);
    [before.root(), after.root()].into_iter().for_each(ignore_order);
    let mut changed: Vec<&str> = changed.iter().map(String::as_str).collect();
    changed.sort_unstable();
    let mut walk = Walk { changed, found: Vec::new() };
    walk.values(Some(before.root()), Some(after.root()), "");
    Ok(walk.found)
}

/// The changes as a JSON array. Each has `path`, and `before` and `after`, or `left` and `joined`, or `reordered`.
pub fn changes_to_json(changes: &[Change]) -> String {
    let objects = changes.iter().map(|Change { path, difference }| {
        let mut out = String::from("{\"path\":");
        push_string(&mut out, path);
        match difference {
            Difference::Value { before, after } => {
                out.extend(before.iter().flat_map(|before| [",\"before\":", before]));
                out.extend(after.iter().flat_map(|after| [",\"after\":", after]));
            }
            Difference::Elements { left, joined } => {
                out.extend([",\"left\":[", &left.join(","), "],\"joined\":[", &joined.join(","), "]"]);
            }
            Difference::Order => out += ",\"reordered\":true",
        }
        out + "}"
    });
    format!("[{}]", objects.collect::<Vec<_>>().join(","))
}

fn ignore_order(value: Value<'_>) {
    if value.kind() == Kind::Array {
        value.mark_unordered();
    }
    value.elements().chain(value.members().map(|(_, member)| member)).for_each(ignore_order);
}

fn child(path: &str, token: &str) -> String {
    let mut path = path.to_owned();
    push_token(&mut path, token);
    path
}

struct Walk<'c> {
    /// In order.
    changed: Vec<&'c str>,
    found: Vec<Change>,
}

impl Walk<'_> {
    fn report(&mut self, path: &str, difference: Difference) {
        self.found.push(Change { path: path.to_owned(), difference });
    }

    /// Whether the refusal names this path, or one below it.
    fn is_named(&self, path: &str) -> bool {
        let below = format!("{path}/");
        let first_below = self.changed.get(self.changed.partition_point(|changed| **changed < *below));
        self.changed.binary_search(&path).is_ok()
            || first_below.is_some_and(|changed| changed.starts_with(&below))
    }

    fn values<'a>(&mut self, before: Option<Value<'a>>, after: Option<Value<'a>>, path: &str) {
        match before.zip(after).map(|(before, after)| (before, after, before.kind(), after.kind())) {
            Some((before, after, ..)) if before.raw() == after.raw() => {}
            Some((before, after, Kind::Object, Kind::Object)) => {
                let mut members: BTreeMap<_, (Option<Value<'a>>, Option<Value<'a>>)> = BTreeMap::new();
                before.members().for_each(|(key, value)| members.entry(key).or_default().0 = Some(value));
                after.members().for_each(|(key, value)| members.entry(key).or_default().1 = Some(value));
                for (key, (before, after)) in members {
                    self.values(before, after, &child(path, &key));
                }
            }
            Some((before, after, Kind::Array, Kind::Array)) => self.lists(before, after, path),
            _ if before == after => {}
            _ => self.report(
                path,
                Difference::Value { before: before.map(Value::to_json), after: after.map(Value::to_json) },
            ),
        }
    }

    fn lists<'a>(&mut self, before: Value<'a>, after: Value<'a>, path: &str) {
        let [old, new] = [before, after]
            .map(|list| list.elements().map(|element| (element.to_canonical(), element)).collect::<Vec<_>>());
        let (left, joined) = (unmatched(&old, &new), unmatched(&new, &old));
        // Elements that were edited where they stand are described by what was edited in them.
        let is_in_place = old.len() == new.len()
            && old.iter().zip(&new).filter(|(old, new)| old.0 != new.0).count() == left.len()
            && left.iter().chain(&joined).all(|element| element.is_container());
        if is_in_place
            && (left.is_empty() || left.iter().zip(&joined).all(|(old, new)| is_same_thing(*old, *new)))
        {
            let found = self.found.len();
            for (index, (old, new)) in old.iter().zip(&new).enumerate() {
                self.values(Some(old.1), Some(new.1), &child(path, &index.to_string()));
            }
            // A refusal names an unordered list as a whole, even if only the order within an element differs.
            if self.found.len() == found && self.is_named(path) {
                self.report(path, Difference::Order);
            }
        } else if !left.is_empty() || !joined.is_empty() {
            let texts = |elements: Vec<Value<'_>>| elements.into_iter().map(Value::to_json).collect();
            self.report(path, Difference::Elements { left: texts(left), joined: texts(joined) });
        } else if self.is_named(path) {
            self.report(path, Difference::Order);
        }
    }
}

/// Whether two elements look like one thing that was edited: objects whose first members are equal.
fn is_same_thing<'a>(old: Value<'a>, new: Value<'a>) -> bool {
    old.members().next().is_some_and(|(key, first)| new.get(&key) == Some(first))
}

/// The elements of `own` that `other` has no match for, counting repeats. Each comes with its canonical text.
fn unmatched<'a>(own: &[(String, Value<'a>)], other: &[(String, Value<'a>)]) -> Vec<Value<'a>> {
    let mut spare: BTreeMap<&str, usize> = BTreeMap::new();
    other.iter().for_each(|(text, _)| *spare.entry(text).or_default() += 1);
    let mut unmatched = Vec::new();
    for (text, element) in own {
        match spare.get_mut(text.as_str()).filter(|count| **count > 0) {
            Some(count) => *count -= 1,
            None => unmatched.push(*element),
        }
    }
    unmatched
}
