//! A proxy for the Model Context Protocol, revisions 2025-11-25 and 2026-07-28.
//!
//! Messages pass as the text that they arrived as, so what is forwarded is exactly what was checked.

mod approvals;
pub(crate) mod events;
mod exchange;
mod front;
mod headers;
mod listing;
pub(crate) mod message;
mod owners;
mod permit;
mod proxy;
mod recheck;
pub(crate) mod request;
mod session;
mod tasks;

pub(super) use self::{
    front::{Front, front},
    request::scope_of,
};
pub(crate) use self::{
    message::Unchecked,
    permit::Check,
    proxy::{Client, Outcome, Proxy},
};
