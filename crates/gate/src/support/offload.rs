//! Keeps long computations from stalling the other tasks of a runtime's thread.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Work on this many bytes takes about a millisecond. Below that, moving it would cost more than it saves.
pub const LARGE: usize = 256 << 10;

/// Runs work on so many bytes. If they are many, the thread's other tasks are handed to another first.
/// A runtime with one thread has none to hand them to.
pub fn sized<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    let has_threads =
        || Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
    if bytes >= LARGE && has_threads() { tokio::task::block_in_place(work) } else { work() }
}
