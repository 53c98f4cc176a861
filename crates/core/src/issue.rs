//! Whether a reading justifies a grant, and the snapshot to keep if it does.

use std::borrow::Cow;

use regrant_json::{Document, Kind, Pointer, Value, push_string};

use crate::{
    Error, Grant, Outage, Reading, Rules,
    decide::{counter, kept_text, key_digest},
    limits::MAX_POINTERS,
    matching::{Match, Names, fill, is_recipient, names_recipient},
    rules::{self, pattern, suggestion},
    scope,
};

/// Enough to recognise the source's answer again; a document with more keys is a map of records.
const MAX_DROPPED_KEYS: usize = 256;

/// What a source asks of every grant on it.
#[derive(Clone, Debug)]
pub struct Policy<'a> {
    rules: Rules,
    /// The source's own `watch`, without the paths of `require` and `ceiling`.
    watch: Vec<Pointer>,
    require: Vec<(Pointer, Value<'a>)>,
    ceiling: Option<Pointer>,
    /// A reading is an object of several sources' answers, any of which may be an error page.
    pub has_parts: bool,
}

/// What a new grant keeps of its source: the parts of a [`Snapshot`](crate::Snapshot).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admitted {
    /// What the rules kept, as JSON text.
    pub snapshot: String,
    /// Digests of the top-level keys that the rules dropped.
    pub dropped_keys: Vec<u32>,
    /// Digests of the top-level keys of each part, by its name.
    pub part_keys: Vec<(String, Vec<u32>)>,
    /// The counter, if there is a `version` rule.
    pub version: Option<u64>,
    /// The rules that the grant carries, as its `compare` object.
    pub compare: String,
}

/// Why no grant is issued.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The source answered, and does not justify the grant. The message may quote its values.
    Unjustified(Error),
    /// The source gave no whole, trustworthy answer.
    Unreachable(Outage, Option<String>),
}

impl<'a> Policy<'a> {
    /// Adds the paths of `require` and `ceiling` to `watch`, if that is set: they are always compared.
    pub fn new(
        mut rules: Rules,
        require: impl IntoIterator<Item = (impl AsRef<str>, Value<'a>)>,
        ceiling: Option<&str>,
    ) -> Result<Self, Error> {
        let require: Vec<_> =
            (require.into_iter().map(|(pointer, value)| Ok((pattern(pointer.as_ref())?, value))))
                .collect::<Result<_, Error>>()
                .map_err(|error| error.within("require"))?;
        let ceiling = ceiling.map(pattern).transpose().map_err(|error| error.within("ceiling"))?;
        let watch = rules.watch.clone();
        if require.len() > MAX_POINTERS {
            return Err(rules::too_many().within("require"));
        }
        for needed in require.iter().map(|(pointer, _)| pointer).chain(&ceiling) {
            rules.always_compare(needed, "require or ceiling").map_err(|error| {
                match error.field.as_str() {
                    "ignore" => error,
                    _ => rules::too_many().within("require"),
                }
            })?;
        }
        ceiling.iter().try_for_each(|ceiling| rules.check_stays_whole("ceiling", ceiling))?;
        ceiling.iter().try_for_each(|ceiling| rules.check_keeps_place("ceiling", ceiling))?;
        rules.matches.iter().try_for_each(|rule| rules.check_keeps_place("match", &rule.at))?;
        for (pointer, _) in &require {
            rules.check_keeps_place("require", pointer)?;
            rules.check_picks_none("require", pointer)?;
            // One that leads into a list's elements has those that meet it kept too.
            if rules.cut_lists(pointer).any(|list| list.0.len() >= pointer.0.len()) {
                rules.check_stays_whole("require", pointer)?;
            }
        }
        let is_watched = |path: &Pointer| {
            rules.watch.is_empty() || rules.watch.iter().any(|watched| watched.overlaps(path))
        };
        if let Some(stray) = rules.optional.iter().find(|optional| !is_watched(optional)) {
            return Err(Error::new(
                "optional",
                format_args!("\"{stray}\" is not watched; add it to watch too"),
            ));
        }
        Ok(Self { rules, watch, require, ceiling, has_parts: false })
    }

    /// The rules of every grant, with their placeholders.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// What a grant pins: a text that two policies share exactly when they mean the same. Reordering a
    /// list of rules, or respelling a value, keeps it.
    pub fn definition(&self) -> Result<String, Error> {
        let mut json = format!("[{},{{", self.rules.to_json());
        for (index, (pointer, value)) in self.require.iter().enumerate() {
            json += if index > 0 { "," } else { "" };
            push_string(&mut json, &pointer.to_string());
            json.extend([":", value.raw()]);
        }
        json += "},";
        match &self.ceiling {
            Some(ceiling) => push_string(&mut json, &ceiling.to_string()),
            None => json += "null",
        }
        json += "]";
        let document = Document::parse_envelope(&json, 5)?;
        let compare = document.root().elements().take(1);
        compare.flat_map(Value::members).for_each(|(_, list)| list.mark_unordered());
        Ok(document.root().to_canonical())
    }

    /// Whether it turns some records down. If not, whoever asks again after a demotion gets a grant
    /// that rests on the demotion.
    pub fn is_selective(&self) -> bool {
        !self.require.is_empty() || !self.rules.matches.is_empty() || self.ceiling.is_some()
    }

    /// Whether a grant's justification, or its `version`, lies at, in or around a path.
    pub fn rests_on(&self, path: &Pointer) -> bool {
        let required = self.require.iter().map(|(pointer, _)| pointer);
        let matched = self.rules.matches.iter().map(|rule| &rule.at);
        required
            .chain(matched)
            .chain(&self.ceiling)
            .chain(&self.rules.version)
            .any(|needed| needed.overlaps(path))
    }

    /// The rules of one grant.
    pub(crate) fn rules_for(&self, names: Names<'_>) -> Result<Rules, Error> {
        let mut rules = self.rules.clone();
        rules.matches = self.rules.matches.iter().map(|rule| rule.filled(names)).collect::<Result<_, _>>()?;
        for (at, required) in self.require.iter().filter(|(at, _)| self.rules.cut_lists(at).next().is_some())
        {
            // To `require`, this placeholder is plain text.
            let text = fill(*required, Names { subject: Some("{subject}"), ..names })?;
            match rules.matches.iter_mut().find(|rule| rule.at == *at) {
                Some(rule) => rule.also_names(text),
                None => rules.matches.push(Match { at: at.clone(), any_of: vec![text], none_of: Vec::new() }),
            }
        }
        Ok(rules)
    }

    /// Whether `require` or `match` ties a record to the recipient, so that nobody else's record will do.
    pub fn names_recipient(&self) -> bool {
        self.require.iter().any(|(_, required)| names_recipient(*required))
            || self.rules.matches.iter().any(Match::names_recipient)
    }

    /// Takes the snapshot for `grant`. `subject` is what `"{subject}"` stands for, and `version_floor` is the highest counter seen before the read.
    pub fn admit(
        &self,
        grant: &Grant<'_>,
        subject: Option<&str>,
        reading: Reading<'a>,
        version_floor: Option<u64>,
    ) -> Result<Admitted, Rejection> {
        let root = match reading {
            Reading::Document(root) | Reading::Stored(root) | Reading::Recorded(root, _) => root,
            Reading::Unreachable(outage, detail) => return Err(Rejection::Unreachable(outage, detail)),
        };
        let unjustified = |field, message: &str| Err(Rejection::Unjustified(Error::new(field, message)));
        if root.kind() == Kind::Null {
            return unjustified("subject", "the source has no such subject");
        }
        let version =
            counter(&self.rules, root).map_err(|(outage, detail)| Rejection::Unreachable(outage, detail))?;
        if let Some((read, floor)) = version.zip(version_floor).filter(|(read, floor)| read < floor) {
            let detail = format!("the source gave version {read} after version {floor}");
            return Err(Rejection::Unreachable(Outage::RolledBack, Some(detail)));
        }
        if let Some(blind_spot) = self.rules.blind_spot(root, |_| true) {
            return unjustified("match", &blind_spot);
        }
        self.justifies(grant, subject, root)
            .and_then(|()| self.rules.check_present(root))
            .map_err(Rejection::Unjustified)?;

        let keys = |object: Value<'_>| {
            object.members().take(MAX_DROPPED_KEYS).map(|(key, _)| key_digest(&key)).collect::<Vec<_>>()
        };
        let parts =
            root.members().filter(|_| self.has_parts).map(|(name, part)| (name.into_owned(), keys(part)));
        let (part_keys, mut dropped_keys) =
            (parts.filter(|(_, keys)| !keys.is_empty()).collect(), keys(root));
        if !self.rules.hide_unwatched(root) || root.is_empty() || self.rules.check_present(root).is_err() {
            return unjustified(
                "source",
                "the snapshot would be empty, so it records no fact that a grant could rest on",
            );
        }
        self.check_facts(root).map_err(Rejection::Unjustified)?;
        let rules =
            self.rules_for(Names { recipient: &grant.recipient, subject }).map_err(Rejection::Unjustified)?;
        rules.keep_matched(root);
        for (kept, _) in root.members().take(MAX_DROPPED_KEYS) {
            let kept = key_digest(&kept);
            dropped_keys.retain(|&key| key != kept);
        }
        let snapshot = kept_text(root).map_err(|(outage, detail)| Rejection::Unreachable(outage, detail))?;
        Ok(Admitted { snapshot, dropped_keys, part_keys, version, compare: rules.to_json() })
    }

    /// Refuses a snapshot in which all that is watched is empty. That is how a service answers a caller
    /// who may not see, and it would go on answering so whatever became of the subject.
    fn check_facts(&self, snapshot: Value<'_>) -> Result<(), Error> {
        let whole = [Pointer::default()];
        let watched = if self.watch.is_empty() { &whole } else { self.watch.as_slice() };
        if watched.iter().any(|pointer| rules::selects_fact(pointer, snapshot)) {
            return Ok(());
        }
        let is_optional = |pointer| self.rules.optional.iter().any(|optional| optional.overlaps(pointer));
        let Some(empty) = watched.iter().find(|pointer| !is_optional(pointer)) else { return Ok(()) };
        let (field, what) = if self.watch.is_empty() {
            ("source", "every value in the reading is empty".to_owned())
        } else {
            ("watch", format!("\"{empty}\" is empty, and so is all else that is watched"))
        };
        let advice = "Check that the source shows these facts to this reader. If they may be empty, list them in optional";
        Err(Error::new(field, format_args!("{what}, so no fact would justify the grant. {advice}")))
    }

    pub(crate) fn justifies(
        &self,
        grant: &Grant<'_>,
        subject: Option<&str>,
        root: Value<'a>,
    ) -> Result<(), Error> {
        for rule in &self.rules.matches {
            if let Some(fault) = rule.filled(Names { recipient: &grant.recipient, subject })?.fault(root) {
                return Err(Error::new("match", fault));
            }
        }
        for (pointer, required) in &self.require {
            if !pointer.find_all(root).into_iter().any(|value| fulfils(value, *required, &grant.recipient)) {
                let wanted = if is_recipient(*required) {
                    format!("the recipient, \"{}\"", grant.recipient)
                } else if names_recipient(*required) {
                    format!("{} for the recipient \"{}\"", required.to_json(), grant.recipient)
                } else {
                    required.to_json()
                };
                return Err(Error::new(
                    "require",
                    format_args!("\"{pointer}\" must be {wanted}, but {}", describe(pointer, root)),
                ));
            }
        }
        let Some(pointer) = &self.ceiling else { return Ok(()) };
        let values = pointer.find_all(root).into_iter().flat_map(|value| value.elements().chain([value]));
        let ceiling: Vec<Cow<'_, str>> = values.filter_map(Value::as_str).collect();
        let covered = |scope: &str| {
            ceiling.iter().flat_map(|text| scope::split(text)).any(|limit| scope::covers(limit, scope))
        };
        match grant.scope.iter().find(|scope| !covered(scope)) {
            Some(scope) => Err(Error::new(
                "ceiling",
                format_args!("\"{pointer}\" must cover \"{scope}\", but {}", describe(pointer, root)),
            )),
            None => Ok(()),
        }
    }
}

/// Whether `value` equals `required`, in which "{recipient}" stands for the recipient.
fn fulfils<'a>(value: Value<'a>, required: Value<'a>, recipient: &str) -> bool {
    if is_recipient(required) {
        return value.as_str().is_some_and(|name| name == recipient);
    }
    if !names_recipient(required) {
        return value == required;
    }
    value.members().count() == required.members().count()
        && required
            .members()
            .all(|(key, required)| value.get(&key).is_some_and(|value| fulfils(value, required, recipient)))
}

/// What the source has at `pointer`, in a few words.
fn describe(pointer: &Pointer, root: Value<'_>) -> String {
    match pointer.find_all(root).as_slice() {
        [] => format!("the source has no such path{}", suggestion(pointer, root)),
        [only] if only.raw().len() <= 200 => format!("the source has {}", only.to_json()),
        _ => "nothing there does".to_owned(),
    }
}
