//! A gate that reads the facts behind an AI agent's grant again at the moment of use.
//!
//! A [`Gate`] joins three parts: an [`Engine`], which runs Regrant's core as a WebAssembly component
//! with no imports; [`Source`]s, which it reads; and a [`Store`](store::Store), which holds grants
//! and evidence.
//!
//! ```
//! # #[cfg(feature = "sqlite")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use regrant::{
//!     CheckRequest, Decision, Engine, Gate, IssueRequest, Policy,
//!     boundary::Agent,
//!     evidence::SigningKey,
//!     source::File,
//!     store::Store,
//! };
//!
//! # let dir = tempfile::tempdir()?;
//! # let (dir, roles) = (dir.path(), dir.path().join("roles.json"));
//! std::fs::write(&roles, r#"{ "agent:a": { "role": "admin" } }"#)?;
//! let store = Store::sqlite(&dir.join("regrant.db"), SigningKey::load_or_create(&dir.join("signing.key"))?).await?;
//! let gate = Gate::builder(Engine::new()?, store)
//!     .source("roles", File::new(&roles, Some("/{subject}"), Agent::Elsewhere)?, Policy::default())
//!     .build()
//!     .await?;
//!
//! let issued = gate.issue("ops", IssueRequest::new("agent:a", "refund", "roles", "15m")).await?;
//! let call = CheckRequest::new(&issued.token, "agent:a", "refund");
//! assert_eq!(gate.check("app", &call).await?.decision, Decision::Allow);
//!
//! std::fs::write(&roles, r#"{ "agent:a": { "role": "viewer" } }"#)?;
//! assert_eq!(gate.check("app", &call).await?.decision, Decision::RefusedStale);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "sqlite"))]
//! # fn main() {}
//! ```
//!
//! | feature | adds |
//! |---|---|
//! | `sqlite`, `postgres` | that database, as a store and as a source. A gate needs one store. |
//! | `server` | the HTTP API, the gateway endpoints and `regrant.toml` |
//! | `cli` (default) | all of those, and the `regrant` binary |
#![cfg_attr(
    not(feature = "cli"),
    allow(
        dead_code,
        unused_imports,
        unused_variables,
        reason = "helpers that only the features left out would call"
    )
)]

pub mod boundary;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "server")]
pub mod config;
mod descriptors;
mod engine;
mod error;
pub mod evidence;
mod gate;
mod grant;
mod layer;
mod memory;
mod mutex;
mod net;
mod offload;
mod record;
#[cfg(feature = "server")]
mod route;
#[cfg(feature = "server")]
pub mod serve;
pub mod source;
pub mod store;
mod text;

pub use async_trait::async_trait;
pub use engine::{COMPONENT, Engine, WIT, wasmtime};
pub use error::Error;
pub use gate::{Builder, Gate, Policy, verify};
pub use grant::{CheckRequest, Grant, GrantFilter, GrantPage, IssueRequest, Issued, Json, Rules};
pub use layer::{GateLayer, Guarded};
pub use record::{Delta, Record, Version};
pub use regrant_core::{Advice, Decision, Outage, Reason, Status, evidence::Verified};
pub use source::Source;

/// The private parsers, for the targets in tests/fuzz.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::{
        route::{Route, find as find_route},
        serve::mcp::{
            events::Events,
            message::{Message, Unchecked},
            request::Need,
        },
        source::file::{toml::convert as toml_to_json, yaml::convert as yaml_to_json},
        source::http::secrets::Secrets,
    };
}
