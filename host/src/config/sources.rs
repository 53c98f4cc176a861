//! `[sources.NAME]`.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    fields::fields_of,
    kinds::{BUILT_IN, Kind},
    section::Section,
    values::Timeout,
};
use crate::{Error, Policy, Rules, Source, boundary::Agent};

/// The keys that every source has, but for `kind` and `require`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Common {
    agent_writable: Option<bool>,
    timeout: Timeout,
    ceiling: Option<String>,
    any_subject: bool,
    mode: Mode,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Enforce,
    Observe,
}

pub fn read(mut section: Section<'_>, agent: &Agent) -> Result<(Arc<dyn Source>, Policy), Error> {
    let kind = kind(&mut section)?;
    section
        .allow(&[&["kind", "require"], fields_of::<Common>(), fields_of::<Rules>(), kind.keys].concat())?;
    let Common { agent_writable: writable, timeout, ceiling, any_subject, mode } = section.take_fields()?;
    if writable != Some(false) {
        return Err(agent_writable());
    }
    let matches = section.take_values("match")?;
    let policy = Policy {
        compare: Rules { matches, ..section.take_fields()? },
        require: section.take_values("require")?,
        ceiling,
        any_subject,
        observe: mode == Mode::Observe,
        timeout: timeout.0,
    };
    Ok(((kind.open)(section, agent)?, policy))
}

fn agent_writable() -> Error {
    Error::invalid(
        "agent_writable",
        "must be given as false: a source that the agent can write proves nothing",
    )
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
