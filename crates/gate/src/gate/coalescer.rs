//! Lets callers share a read that has not started yet, and never one that is in flight.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard},
};

use tokio::sync::OnceCell;

use crate::{limits::COALESCE_WAIT, support::mutex::lock};

pub struct ReadCoalescer<K, T> {
    lanes: Mutex<HashMap<K, Lane<T>>>,
}

struct Lane<T> {
    callers: usize,
    turn: Arc<tokio::sync::Mutex<()>>,
    /// The result of the read that has not started yet.
    next: Arc<OnceCell<T>>,
}

impl<K, T> Default for ReadCoalescer<K, T> {
    fn default() -> Self {
        Self { lanes: Mutex::default() }
    }
}

impl<K: Clone + Eq + Hash, T: Clone> ReadCoalescer<K, T> {
    /// The result of a `read` of `key` that began after this call did. If the caller that is
    /// making it is cancelled, another of those that share it begins again.
    pub async fn run<F: Future<Output = T>>(&self, key: &K, read: impl FnOnce() -> F) -> T {
        let (turn, result) = {
            let mut lanes = self.lanes();
            let lane = lanes.entry(key.clone()).or_insert_with(|| Lane {
                callers: 0,
                turn: Arc::default(),
                next: Arc::default(),
            });
            lane.callers += 1;
            (lane.turn.clone(), lane.next.clone())
        };
        let _present = Present { coalescer: self, key };
        let lead = async || {
            let _turn = tokio::time::timeout(COALESCE_WAIT, turn.lock()).await;
            // The other requests that have arrived go first. They can then join, and reads go out in
            // bursts, which wake the source less often.
            tokio::task::yield_now().await;
            // The promise rests on this: from here on, a new caller gets another read.
            if let Some(lane) = self.lanes().get_mut(key).filter(|lane| Arc::ptr_eq(&lane.next, &result)) {
                lane.next = Arc::default();
            }
            read().await
        };
        result.get_or_init(lead).await.clone()
    }
}

impl<K, T> ReadCoalescer<K, T> {
    fn lanes(&self) -> MutexGuard<'_, HashMap<K, Lane<T>>> {
        lock(&self.lanes)
    }
}

/// Removes a lane when its last caller leaves.
struct Present<'a, K: Eq + Hash, T> {
    coalescer: &'a ReadCoalescer<K, T>,
    key: &'a K,
}

impl<K: Eq + Hash, T> Drop for Present<'_, K, T> {
    fn drop(&mut self) {
        let mut lanes = self.coalescer.lanes();
        let Some(lane) = lanes.get_mut(self.key) else { return };
        lane.callers -= 1;
        if lane.callers == 0 {
            lanes.remove(self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    use futures_util::{FutureExt, future::join_all};
    use tokio::sync::Semaphore;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn callers_share_the_next_read_and_never_the_one_in_flight() {
        let (coalescer, reads, release) = (ReadCoalescer::default(), AtomicU32::new(0), Semaphore::new(0));
        let read = || async {
            let number = reads.fetch_add(1, SeqCst) + 1;
            drop(release.acquire().await);
            number
        };
        let mut first = Box::pin(coalescer.run(&"a", read));
        while reads.load(SeqCst) == 0 {
            assert_eq!((&mut first).now_or_never(), None);
        }
        let mut later = join_all((0..5).map(|_| coalescer.run(&"a", read)));
        assert_eq!((&mut later).now_or_never(), None);
        release.add_permits(1);
        assert_eq!(tokio::join!(first, later), (1, vec![2; 5]));
        assert!(coalescer.lanes().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_that_hangs_or_is_cancelled_strands_nobody() {
        let (coalescer, reads) = (ReadCoalescer::default(), AtomicU32::new(0));
        let mut hanging = Box::pin(coalescer.run(&"a", || {
            reads.fetch_add(1, SeqCst);
            std::future::pending()
        }));
        while reads.load(SeqCst) == 0 {
            assert_eq!((&mut hanging).now_or_never(), None);
        }
        let mut cancelled = Box::pin(coalescer.run(&"a", || async { "cancelled" }));
        let mut follower = Box::pin(coalescer.run(&"a", || async { "own read" }));
        assert_eq!([(&mut cancelled).now_or_never(), (&mut follower).now_or_never()], [None; 2]);
        drop(cancelled);
        assert_eq!(tokio::time::timeout(2 * COALESCE_WAIT, follower).await, Ok("own read"));
    }
}
