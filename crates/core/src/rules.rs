//! The compare rules: which parts of a document count, and how.

use regrant_json::{Kind, Pointer, Step, Value};

use crate::{
    Error,
    error::nearest,
    limits::MAX_POINTERS,
    matching::{self, Match},
    record::push_strings,
};

const SUGGESTION: &str = "; the nearest path there is";

/// How a snapshot and a reading are compared. The default compares everything.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Keep only these paths. Empty keeps all.
    pub(crate) watch: Vec<Pointer>,
    pub(crate) ignore: Vec<Pointer>,
    unordered: Vec<Pointer>,
    pub(crate) optional: Vec<Pointer>,
    pub(crate) version: Option<Pointer>,
    pub(crate) matches: Vec<Match>,
}

pub(crate) fn too_many() -> Error {
    Error::new("", format_args!("is over the limit of {MAX_POINTERS} pointers"))
}

pub(crate) fn pattern(text: &str) -> Result<Pointer, Error> {
    Pointer::pattern(text).map_err(|error| Error::new("", error))
}

impl Rules {
    /// Checks that the rules leave something to compare.
    pub fn new<T: AsRef<str>>(
        watch: Option<&[T]>,
        ignore: &[T],
        unordered: &[T],
        optional: &[T],
        version: Option<&str>,
    ) -> Result<Self, Error> {
        let parse = |field, texts: &[T]| {
            let pointers = match texts.len() {
                ..=MAX_POINTERS => texts.iter().map(|text| pattern(text.as_ref())).collect(),
                _ => Err(too_many()),
            };
            pointers.map_err(|error: Error| error.within(field))
        };
        if watch.is_some_and(<[T]>::is_empty) {
            return Err(Error::new(
                "watch",
                "is empty, so nothing could ever differ; leave it out to watch everything",
            ));
        }
        let rules = Self {
            watch: parse("watch", watch.unwrap_or_default())?,
            ignore: parse("ignore", ignore)?,
            unordered: parse("unordered", unordered)?,
            optional: parse("optional", optional)?,
            version: version.map(pattern).transpose().map_err(|error| error.within("version"))?,
            matches: Vec::new(),
        };
        if rules.version.as_ref().is_some_and(|version| version.0.contains(&Step::Any)) {
            return Err(Error::new("version", "must point at one counter, so it cannot have a \"*\""));
        }
        if rules
            .ignore
            .iter()
            .any(|ignored| ignored.0.iter().all(|step| *step == Step::Any) && ignored.0.len() < 2)
        {
            return Err(Error::new("ignore", "drops the whole document, so nothing could ever differ"));
        }
        if let Some(lost) =
            rules.watch.iter().find(|watched| rules.ignore.iter().any(|ignored| ignored.contains(watched)))
        {
            return Err(Error::new("ignore", format_args!("drops all of \"{lost}\", which is watched")));
        }
        let picks_from = |inner: &Pointer, outer: &Pointer| {
            outer.overlaps(inner) && matches!(inner.0.get(outer.0.len()), Some(Step::Name(_, Some(_))))
        };
        if let Some(inner) =
            rules.unordered.iter().find(|inner| rules.unordered.iter().any(|outer| picks_from(inner, outer)))
        {
            return Err(Error::new(
                "unordered",
                format_args!("\"{inner}\" picks by index from an array that has no order; use \"*\""),
            ));
        }
        Ok(rules)
    }

    /// Adds a `match` table. Its paths are always compared, so they join `watch` if that is set.
    pub fn matching(mut self, table: Value<'_>) -> Result<Self, Error> {
        self.matches = matching::read(table).map_err(|error| error.within("match"))?;
        for at in self.matches.iter().map(|rule| rule.at.clone()).collect::<Vec<_>>() {
            self.always_compare(&at, "match")?;
        }
        let is_whole = |rule: &&Match| !rule.at.0.contains(&Step::Any);
        for whole in self.matches.iter().filter(is_whole) {
            self.check_stays_whole("match", &whole.at)?;
        }
        let rules = [("watch", &self.watch), ("ignore", &self.ignore), ("unordered", &self.unordered)];
        for (field, pointers) in rules {
            pointers.iter().try_for_each(|pointer| self.check_picks_none(field, pointer))?;
        }
        self.matches.iter().try_for_each(|rule| self.check_picks_none("match", &rule.at))?;
        Ok(self)
    }

    /// Makes sure that a path on which `rule` rests is compared.
    pub(crate) fn always_compare(&mut self, needed: &Pointer, rule: &str) -> Result<(), Error> {
        if let Some(ignored) = self.ignore.iter().find(|ignored| ignored.overlaps(needed)) {
            return Err(Error::new(
                "ignore",
                format_args!("\"{ignored}\" hides \"{needed}\", which {rule} rests on"),
            ));
        }
        if !self.watch.is_empty() && !self.watch.iter().any(|watched| watched.contains(needed)) {
            self.watch.push(needed.clone());
        }
        if self.watch.len() > MAX_POINTERS { Err(too_many().within(rule)) } else { Ok(()) }
    }

    /// The lists that `match` cuts down, and that a path leads to, into or around.
    pub(crate) fn cut_lists(&self, path: &Pointer) -> impl Iterator<Item = Pointer> {
        self.matches.iter().flat_map(Match::lists).filter(move |list| list.overlaps(path))
    }

    /// Refuses a path whose whole value is needed, if `match` would drop some of that.
    pub(crate) fn check_stays_whole(&self, field: &str, path: &Pointer) -> Result<(), Error> {
        let Some(list) = self.cut_lists(path).next() else { return Ok(()) };
        Err(Error::new(
            field,
            format_args!("\"{path}\" needs all of \"{list}\", of which match keeps only some elements"),
        ))
    }

    /// Refuses a path that picks by index or by name from a list that `match` cuts down.
    pub(crate) fn check_picks_none(&self, field: &str, path: &Pointer) -> Result<(), Error> {
        let picked =
            self.cut_lists(path).find(|list| matches!(path.0.get(list.0.len()), Some(Step::Name(..))));
        let Some(list) = picked else { return Ok(()) };
        Err(Error::new(
            field,
            format_args!(
                "\"{path}\" picks from \"{list}\", of which match keeps only some elements; use \"*\""
            ),
        ))
    }

    /// The pointers of `watch`, `ignore`, `unordered` and `optional`, by the rule's name.
    pub fn lists(&self) -> [(&'static str, Vec<String>); 4] {
        [
            ("watch", &self.watch),
            ("ignore", &self.ignore),
            ("unordered", &self.unordered),
            ("optional", &self.optional),
        ]
        .map(|(name, pointers)| (name, pointers.iter().map(Pointer::to_string).collect()))
    }

    /// The rules as a grant's `compare` object.
    pub fn to_json(&self) -> String {
        let mut out = String::new();
        for (name, pointers) in self.lists().iter().filter(|(_, pointers)| !pointers.is_empty()) {
            out.extend([",\"", name, "\":"]);
            push_strings(&mut out, pointers);
        }
        if let Some(version) = &self.version {
            out.push_str(",\"version\":");
            regrant_json::push_string(&mut out, &version.to_string());
        }
        if !self.matches.is_empty() {
            out.push_str(",\"match\":");
            matching::write(&mut out, &self.matches);
        }
        format!("{{{}}}", out.trim_start_matches(','))
    }

    /// Hides what is not compared and marks the unordered arrays. Doing it twice changes nothing.
    /// False if paths are watched and the document is a scalar, which has none.
    pub(crate) fn apply(&self, root: Value<'_>) -> bool {
        let has_paths = self.hide_unwatched(root);
        self.keep_matched(root);
        has_paths
    }

    /// The first half of [`Self::apply`].
    pub(crate) fn hide_unwatched(&self, root: Value<'_>) -> bool {
        let watch = (!self.watch.is_empty()).then_some(self.watch.as_slice());
        project(root, watch, &self.ignore) || root.is_container()
    }

    /// The second.
    pub(crate) fn keep_matched(&self, root: Value<'_>) {
        if !self.matches.is_empty() {
            matching::keep_named(root, &self.matches, &|rule| self.is_optional(&rule.at));
        }
        self.unordered.iter().flat_map(|pointer| pointer.find_all(root)).for_each(Value::mark_unordered);
    }

    /// Why a `match` that passes a test cannot see into a reading, if one cannot.
    pub(crate) fn blind_spot(&self, root: Value<'_>, test: impl Fn(&Match) -> bool) -> Option<String> {
        self.matches.iter().filter(|rule| test(rule)).find_map(|rule| {
            let is_inner =
                |optional: &Pointer| optional.0.iter().rev().skip(1).any(|step| *step == Step::Any);
            rule.blind_spot(
                root,
                self.optional.iter().any(|optional| is_inner(optional) && optional.contains(&rule.at)),
            )
        })
    }

    /// The `version` counter in a reading's text, if there is such a rule and the reading has one.
    pub fn counter_in(&self, reading: &str) -> Option<u64> {
        self.version.as_ref()?;
        crate::decide::counter(self, regrant_json::Document::parse(reading).ok()?.root()).ok()?
    }

    /// Refuses a path that picks by index from a list whose order is not compared.
    pub(crate) fn check_keeps_place(&self, field: &str, path: &Pointer) -> Result<(), Error> {
        let picks = |list: &&Pointer| {
            list.overlaps(path) && matches!(path.0.get(list.0.len()), Some(Step::Name(_, Some(_))))
        };
        let Some(list) = self.unordered.iter().find(picks) else { return Ok(()) };
        Err(Error::new(
            field,
            format_args!("\"{path}\" picks by its place from \"{list}\", which is unordered; use \"*\""),
        ))
    }

    fn is_optional(&self, path: &Pointer) -> bool {
        self.optional.iter().any(|optional| optional.contains(path))
    }

    /// The first place at which two passes over a source's pages differ in what may be compared. It hides the
    /// rest of both. All of a list counts, since what `match` names in it depends on the grant.
    pub fn first_difference<'a>(&self, first: Value<'a>, second: Value<'a>) -> Option<String> {
        for root in [first, second] {
            self.hide_unwatched(root);
            let lists = self.unordered.iter().cloned().chain(self.matches.iter().flat_map(Match::lists));
            lists.flat_map(|pointer| pointer.find_all(root)).for_each(Value::mark_unordered);
        }
        first.differences(second, 1).into_iter().next()
    }

    /// The watched paths at which a reading has nothing, or only what is empty.
    pub fn empty_paths(&self, reading: Value<'_>) -> Vec<String> {
        self.watch.iter().filter(|pointer| !selects_fact(pointer, reading)).map(Pointer::to_string).collect()
    }

    /// Refuses a document that lacks a watched path which is not optional: a slip in `watch` must
    /// not leave a grant that nothing can make stale.
    pub(crate) fn check_present(&self, root: Value<'_>) -> Result<(), Error> {
        let watched = self.watch.iter().map(|watched| ("watch", watched));
        self.check_paths(self.matches.iter().map(|rule| ("match", &rule.at)).chain(watched), root)
    }

    /// The same for a snapshot, which lacks the elements that `match` does not name.
    pub(crate) fn check_present_in_snapshot(&self, root: Value<'_>) -> Result<(), Error> {
        let watched = self
            .watch
            .iter()
            .filter(|watched| self.cut_lists(watched).all(|list| list.0.len() >= watched.0.len()));
        self.check_paths(watched.map(|watched| ("watch", watched)), root)
    }

    fn check_paths<'p>(
        &self,
        mut needed: impl Iterator<Item = (&'p str, &'p Pointer)>,
        root: Value<'_>,
    ) -> Result<(), Error> {
        let is_absent = |(_, path): &(&str, &Pointer)| !self.is_optional(path) && !present(&path.0, root);
        let Some((field, absent)) = needed.find(is_absent) else { return Ok(()) };
        let hint = suggestion(absent, root);
        Err(Error::new(
            field,
            format_args!("\"{absent}\" is not in the source{hint}. If it may be absent, list it in optional"),
        ))
    }
}

/// Whether the pointer leads to more than null, "" and containers of those.
pub(crate) fn selects_fact(pointer: &Pointer, root: Value<'_>) -> bool {
    fn is_fact(value: Value<'_>) -> bool {
        match value.kind() {
            Kind::Null => false,
            Kind::Array => value.elements().any(is_fact),
            // A key may be the fact, as in { "admins": { "ada": {} } }. The top level's keys are only field names.
            Kind::Object => !value.is_empty(),
            _ => value.raw() != "\"\"",
        }
    }
    if pointer.0.is_empty() && root.kind() == Kind::Object {
        return root.members().any(|(_, member)| is_fact(member));
    }
    pointer.find_all(root).into_iter().any(is_fact)
}

/// Whether the path leads somewhere. A `*` over an empty container does: it watches for arrivals.
fn present(steps: &[Step], value: Value<'_>) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    (*step == Step::Any && value.is_empty()) || step.children(value).any(|child| present(rest, child))
}

/// A phrase that names the real path most like `wanted`, if there is one.
pub(crate) fn suggestion(wanted: &Pointer, root: Value<'_>) -> String {
    let (mut real, mut value) = (Pointer::default(), root);
    for step in &wanted.0 {
        let renamed = match step {
            Step::Name(name, _) => {
                nearest(name, value.members().map(|(key, _)| key)).map(|key| Step::name(key.into_owned()))
            }
            Step::Any => None,
        };
        let fallback = if value.kind() == Kind::Array { Step::Any } else { renamed.unwrap_or(Step::Any) };
        let Some((step, child)) = [step.clone(), fallback].into_iter().find_map(|step| {
            let child = step.children(value).next()?;
            Some((step, child))
        }) else {
            break;
        };
        real.0.push(step);
        value = child;
    }
    if real.0.is_empty() || real == *wanted { String::new() } else { format!("{SUGGESTION} \"{real}\"") }
}

/// A rejection's message up to the path that it suggests. That path is not watched, so evidence must not hold it.
pub fn without_suggestion(message: &str) -> &str {
    message.split_once(SUGGESTION).map_or(message, |(before, _)| before)
}

/// Hides all but `watch`, if given, and hides `ignore`. False if nothing watched is there.
pub(crate) fn project(root: Value<'_>, watch: Option<&[Pointer]>, ignore: &[Pointer]) -> bool {
    let watch = watch.filter(|pointers| pointers.iter().all(|pointer| !pointer.0.is_empty()));
    if watch.is_none() && ignore.is_empty() {
        return true;
    }
    let watched = watch.unwrap_or_default().iter().map(|pointer| (Rule::Watch, pointer.0.as_slice()));
    let mut open = watched.chain(ignore.iter().map(|pointer| (Rule::Ignore, pointer.0.as_slice()))).collect();
    walk(root, watch.is_none(), &mut open, 0)
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Watch,
    Ignore,
}

/// `open[from..]` holds the rest of each pointer that has matched down to `value`. `whole` says that
/// `value` lies within a watched path. Returns whether anything of `value` is kept.
fn walk(value: Value<'_>, whole: bool, open: &mut Vec<(Rule, &[Step])>, from: usize) -> bool {
    let until = open.len();
    if !value.is_container() || from == until {
        return whole;
    }
    let by_star = |&(rule, steps): &(Rule, &[Step])| rule == Rule::Watch && steps.first() == Some(&Step::Any);
    let starred = open.iter().skip(from).any(by_star);
    let mut any_kept = false;
    value.retain(|place, child| {
        let mut child_whole = whole;
        open.truncate(until);
        for index in from..until {
            match open.get(index).copied() {
                Some((Rule::Ignore, [last])) if last.matches(place) => return false,
                Some((Rule::Watch, [last])) => child_whole |= last.matches(place),
                Some((rule, [step, rest @ ..])) if step.matches(place) => open.push((rule, rest)),
                _ => {}
            }
        }
        let kept = walk(child, child_whole, open, until);
        // Adding or removing an element is always a change. With `/groups/*/id` watched, a group that
        // has no `id` is kept as `{}`.
        if !kept && starred && (!child.is_container() || open.len() == until) {
            child.blank();
        }
        any_kept |= kept;
        kept || starred
    });
    whole || starred || any_kept
}
