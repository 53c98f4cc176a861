//! Checks that the agent cannot write what decisions rest on, nor read the gate's secrets.

#[cfg(feature = "postgres")]
#[doc(hidden)]
pub mod postgres;
#[cfg(target_os = "linux")]
mod walk;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use regrant_gate::{
    Boundary, Error, Outage, OwnFiles,
    source::{Unreachable, blocking},
};

/// Where the agent runs.
#[derive(Clone, Debug)]
pub enum Agent {
    /// As this account on this machine. Only Linux can check that; elsewhere findings are `Declared`.
    User(String),
    /// Where it cannot touch this machine's files.
    Elsewhere,
}

/// What the agent must not be able to do to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protect {
    /// Write, replace or create it. For a folder: add anything to it, even if it is sticky.
    Contents,
    /// The same, nor read it.
    Secret,
    /// Write an SQLite database, its side files or the folder in which those appear.
    Database,
    /// The same, nor read it or its side files.
    SecretDatabase,
}

/// Paths to keep from the agent.
#[derive(Clone, Debug)]
pub struct Files {
    agent: Agent,
    paths: Arc<Vec<(PathBuf, Protect)>>,
}

impl Files {
    /// None yet.
    pub fn new(agent: Agent) -> Self {
        Self { agent, paths: Arc::default() }
    }

    /// Adds a path.
    pub fn with(mut self, path: &Path, protect: Protect) -> Result<Self, Error> {
        let absolute = std::path::absolute(path)
            .map_err(|error| Error::invalid("", format_args!("bad path: {error}")))?;
        Arc::make_mut(&mut self.paths).push((absolute, protect));
        Ok(self)
    }

    /// Walks every path as it is now. The error names the opening, and a command that closes it.
    pub async fn check(&self) -> Result<Boundary, Unreachable> {
        #[cfg(target_os = "linux")]
        if let (Agent::User(name), true) = (self.agent.clone(), self.is_checkable()) {
            let paths = self.paths.clone();
            let walk = move || {
                walk::check(&name, &paths).map(|()| Boundary::Verified { identity: format!("user {name}") })
            };
            return blocking(move || {
                walk().map_err(|opening| Unreachable::new(Outage::AgentWritable, opening))
            })
            .await;
        }
        Ok(Boundary::Declared)
    }
}

#[async_trait]
impl OwnFiles for Files {
    fn is_checkable(&self) -> bool {
        cfg!(target_os = "linux") && matches!(self.agent, Agent::User(_)) && !self.paths.is_empty()
    }

    async fn check(&self) -> Result<Boundary, Unreachable> {
        Files::check(self).await
    }
}

/// `text` as one word of a shell command.
pub(crate) fn shell_word(text: &str) -> String {
    if !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-:,=@".contains(&byte))
    {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
