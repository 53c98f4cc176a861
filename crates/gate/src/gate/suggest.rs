//! Rules that would quieten what looks like noise in a source's refusals. None drops what justifies a grant.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::{Difference, Noise, describe_changes};
use regrant_json::{Pointer, Step, SyntaxError};
use serde::Serialize;
use serde_json::value::to_raw_value;

use super::{Policy, reader::Reader};
use crate::{Error, Json, Rules};

/// What differed in some refusals.
#[derive(Default)]
pub struct Findings {
    noise: Noise,
    /// The paths that differed again in each of three refusals in a row.
    pub churning: BTreeSet<String>,
    /// The paths of the lists that gained or lost elements.
    lists: BTreeSet<String>,
}

#[derive(Serialize)]
struct AnyOf<'a> {
    any_of: [&'a Json; 1],
}

impl Findings {
    pub fn add(&mut self, before: &str, after: &str) -> Result<(), SyntaxError> {
        self.noise.compare(before, after, &[])?;
        let changes = describe_changes(before, after, &[])?.into_iter();
        self.lists.extend(
            changes
                .filter(|change| matches!(change.difference, Difference::Elements { .. }))
                .map(|change| change.path),
        );
        Ok(())
    }

    /// The rules of the source that would change, by their names.
    pub fn suggest(self, reader: &Reader) -> Result<BTreeMap<String, Json>, Error> {
        let own = Policy {
            compare: Rules { watch: reader.wit_policy.rules.watch.clone(), ..reader.policy.compare.clone() },
            ..reader.policy.clone()
        };
        let mut policy = own.clone();
        // Each step is kept only if the source would still load with it.
        let mut attempt = |step: &dyn Fn(&mut Policy)| {
            let mut changed = policy.clone();
            step(&mut changed);
            if changed.in_core(|_| ()).is_ok() {
                policy = changed;
            }
        };
        for path in &self.noise.ignore {
            let Ok(pointer) = Pointer::pattern(path) else { continue };
            let is_noise = self.noise.is_bookkeeping(path)
                || (self.churning.contains(path) && !Noise::is_about_access(path));
            if is_noise && !own.in_core(|policy| policy.rests_on(&pointer))? {
                attempt(&|policy| leave_out(&mut policy.compare, path, &pointer));
            }
        }
        for path in self.noise.unordered.iter().filter(|path| !own.compare.unordered.contains(path)) {
            let is_matched = own.compare.matches.keys().any(|at| picks_from(at, path));
            if !is_matched {
                attempt(&|policy| policy.compare.unordered.push(path.clone()));
            }
        }
        // A grant that needs one element of a list need not rest on the others.
        for (at, required) in
            own.require.iter().filter(|(at, _)| self.lists.iter().any(|list| picks_from(at, list)))
        {
            let rule = to_raw_value(&AnyOf { any_of: [required] }).map_err(Error::internal)?;
            if !own.compare.matches.contains_key(at) {
                attempt(&|policy| {
                    policy.require.remove(at);
                    policy.compare.matches.insert(at.clone(), rule.clone());
                });
            }
        }
        let changed = rules(&policy)?
            .into_iter()
            .zip(rules(&own)?)
            .filter(|((_, new), (_, old))| new.get() != old.get());
        Ok(changed.map(|((name, rule), _)| (name.to_owned(), rule)).collect())
    }
}

/// Whether the pattern `at` goes through the elements of `list`.
fn picks_from(at: &str, list: &str) -> bool {
    let pointers = Pointer::pattern(at).ok().zip(Pointer::pattern(list).ok());
    pointers.is_some_and(|(at, list)| at.overlaps(&list) && at.0.get(list.0.len()) == Some(&Step::Any))
}

fn leave_out(rules: &mut Rules, path: &str, pointer: &Pointer) {
    let covers = |rule: &String| Pointer::pattern(rule).is_ok_and(|rule| rule.contains(pointer));
    match &mut rules.watch {
        Some(watch) if watch.iter().any(|watched| watched == path) => {
            watch.retain(|watched| watched != path);
            rules.optional.retain(|optional| optional != path);
        }
        // The source may have been tuned since.
        Some(watch) if !watch.iter().any(covers) => {}
        _ if rules.ignore.iter().any(covers) => {}
        _ => rules.ignore.push(path.to_owned()),
    }
}

fn rules(Policy { compare, require, .. }: &Policy) -> Result<Vec<(&'static str, Json)>, Error> {
    let rules = [
        ("watch", to_raw_value(&compare.watch)),
        ("ignore", to_raw_value(&compare.ignore)),
        ("unordered", to_raw_value(&compare.unordered)),
        ("optional", to_raw_value(&compare.optional)),
        ("match", to_raw_value(&compare.matches)),
        ("require", to_raw_value(require)),
    ];
    rules.into_iter().map(|(name, rule)| Ok((name, rule.map_err(Error::internal)?))).collect()
}
