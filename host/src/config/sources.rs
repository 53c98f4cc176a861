//! `[sources.NAME]`.

use std::{sync::Arc, time::Duration};

use regrant_core::parse_duration;

use super::{
    kinds::{BUILT_IN, Kind},
    section::Section,
};
use crate::{Error, Policy, Rules, Source, boundary::Agent};

const COMMON: [&str; 11] = [
    "kind",
    "agent_writable",
    "timeout",
    "watch",
    "ignore",
    "unordered",
    "optional",
    "version",
    "require",
    "ceiling",
    "any_subject",
];

pub fn read(mut section: Section<'_>, agent: &Agent) -> Result<(Arc<dyn Source>, Policy), Error> {
    let kind = kind(&mut section)?;
    section.allow(&[&COMMON, kind.keys].concat())?;
    if section.take("agent_writable")? != Some(false) {
        return Err(agent_writable());
    }
    let policy = Policy {
        compare: Rules {
            watch: section.take("watch")?,
            ignore: section.take("ignore")?.unwrap_or_default(),
            unordered: section.take("unordered")?.unwrap_or_default(),
            optional: section.take("optional")?.unwrap_or_default(),
            version: section.take("version")?,
        },
        require: section.take_values("require")?,
        ceiling: section.take("ceiling")?,
        any_subject: section.take("any_subject")?.unwrap_or(false),
        timeout: timeout(&mut section)?,
    };
    Ok(((kind.open)(section, agent)?, policy))
}

fn agent_writable() -> Error {
    Error::invalid(
        "agent_writable",
        "must be given as false: a source that the agent can write proves nothing",
    )
}

fn timeout(section: &mut Section<'_>) -> Result<Duration, Error> {
    let timeout = match section.take::<toml::Value>("timeout")? {
        None => return Ok(Policy::default().timeout),
        Some(value) => value
            .as_str()
            .and_then(|text| Duration::try_from_secs_f64(parse_duration(text).ok()? / 1000.0).ok()),
    };
    let timeout = timeout.filter(|timeout: &Duration| !timeout.is_zero() && timeout.as_secs() <= 60);
    timeout.ok_or_else(|| {
        Error::invalid("timeout", "expected a duration of up to 60s, such as \"2s\" or \"500ms\"")
    })
}

/// A member of `all` only says where to read. The rules and the time-out belong to the whole.
pub fn member(mut section: Section<'_>, agent: &Agent) -> Result<Arc<dyn Source>, Error> {
    let kind = kind(&mut section)?;
    if section.take("agent_writable")? == Some(true) {
        return Err(agent_writable());
    }
    section.allow(kind.keys)?;
    (kind.open)(section, agent)
}

fn kind(section: &mut Section<'_>) -> Result<Kind, Error> {
    let (name, kinds) = (section.require::<String>("kind")?, || section.kinds.iter().chain(BUILT_IN));
    let names = || kinds().map(|kind| kind.name).collect::<Vec<_>>().join(", ");
    kinds()
        .find(|kind| kind.name == name)
        .copied()
        .ok_or_else(|| Error::invalid("kind", format_args!("expected one of {}", names())))
}
