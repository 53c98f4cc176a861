//! A proxy for the Model Context Protocol, revisions 2025-11-25 and 2026-07-28.
//!
//! Messages pass as the text that they arrived as, so what is forwarded is exactly what was checked.

pub(crate) mod events;
mod front;
pub(crate) mod message;
mod proxy;
mod session;

pub(super) use self::front::{Front, front};
pub(crate) use self::{
    message::{Unchecked, rejection},
    proxy::{Check, Client, Outcome, Proxy},
};

/// The largest message that is read at all. A tool's result can be a whole file, or an image.
pub(crate) const MAX_MESSAGE: usize = 64 << 20;
