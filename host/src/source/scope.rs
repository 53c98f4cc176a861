//! What the gate tells the built-in sources about the read that is under way.

use std::time::Duration;

use tokio::time::Instant;

/// For a source that is read directly, and not through a gate.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct ReadScope {
    /// When the gate stops waiting for the answer.
    pub deadline: Instant,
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
