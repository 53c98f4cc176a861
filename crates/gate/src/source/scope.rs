//! What the gate tells the built-in sources about the read that is under way.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use tokio::time::Instant;

use super::Unreachable;
use crate::{Outage, limits::DEFAULT_TIMEOUT, memory::Lease, support::offload::LARGE};

/// The most that a check holds at once, for a reading and a snapshot of these sizes. Each is copied
/// into the component, the verdict and the record. Large ones are also indexed by many checks at once,
/// where small ones are indexed on the runtime's few threads.
pub fn memory_needed(reading: usize, snapshot: usize) -> usize {
    const FIXED: usize = 16 << 10;
    FIXED
        + if reading.max(snapshot) < LARGE { 4 * reading + 3 * snapshot } else { 12 * reading + 8 * snapshot }
}

/// Charges a reading to its check's lease as it arrives.
pub struct Meter {
    lease: Lease,
    snapshot: usize,
    bytes: AtomicUsize,
    is_short: AtomicBool,
}

impl Meter {
    pub fn new(lease: Lease, snapshot: usize) -> Arc<Self> {
        Arc::new(Self { lease, snapshot, bytes: AtomicUsize::new(0), is_short: AtomicBool::new(false) })
    }

    /// The error only ends the read. The gate then waits for memory and reads again, and reports no outage.
    pub fn add(&self, bytes: usize) -> Result<(), Unreachable> {
        let total = self.bytes.fetch_add(bytes, Relaxed) + bytes;
        if self.lease.try_grow(memory_needed(total, self.snapshot)) {
            return Ok(());
        }
        self.is_short.store(true, Relaxed);
        Err(Unreachable::new(Outage::NoAnswer, "the host has no memory for the reading"))
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub fn is_short(&self) -> bool {
        self.is_short.load(Relaxed)
    }
}

pub struct ReadScope {
    /// When the gate stops waiting for the answer.
    pub deadline: Instant,
    pub meter: Option<Arc<Meter>>,
}

tokio::task_local! {
    static SCOPE: ReadScope;
}

impl ReadScope {
    pub async fn around<T>(self, read: impl Future<Output = T>) -> T {
        SCOPE.scope(self, read).await
    }
}

/// When the gate stops waiting for the read that is under way.
pub fn deadline() -> Instant {
    SCOPE.try_with(|scope| scope.deadline).unwrap_or_else(|_| Instant::now() + DEFAULT_TIMEOUT)
}

/// A function that charges further bytes to the read that is under way. It can be sent to another thread.
pub fn charger() -> impl Fn(usize) -> Result<(), Unreachable> + Send + Sync + 'static {
    let meter = SCOPE.try_with(|scope| scope.meter.clone()).ok().flatten();
    move |bytes| meter.as_ref().map_or(Ok(()), |meter| meter.add(bytes))
}
