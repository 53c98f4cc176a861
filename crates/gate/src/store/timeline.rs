//! The latest time that the log bears after any given record. A clock can be set back, and this cannot.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The records that no later one has caught up with, as their numbers and times. While clocks run
/// forward that is only the last. A clock that was ahead leaves one more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline(Vec<(u64, Timestamp)>);

/// What a grant's expiry rests on.
#[derive(Clone, Copy)]
pub struct Lifetime {
    /// The number of the last record before its issue.
    pub issued_after: u64,
    /// From then on it allows nothing.
    pub expires_at: Timestamp,
}

impl Timeline {
    /// Notes the time of the log's next record.
    pub fn push(&mut self, seq: u64, at: Timestamp) {
        while self.0.pop_if(|(_, earlier)| *earlier <= at).is_some() {}
        self.0.push((seq, at));
    }

    /// The latest time since a grant's issue, if that is at or past its expiry.
    pub fn past_expiry(&self, lifetime: Lifetime) -> Option<Timestamp> {
        let (_, latest) = self.0.iter().find(|(seq, _)| *seq > lifetime.issued_after)?;
        (*latest >= lifetime.expires_at).then_some(*latest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_search_of_every_record() {
        let time = |second| Timestamp::from_second(second).unwrap();
        let times = [5, 6, 900, 7, 8, 3, 3, 40, 9, 10, 41, 2];
        let mut timeline = Timeline::default();
        for (count, at) in (1..).zip(times) {
            timeline.push(count, time(at));
            for (issued_after, expiry) in
                (0..=count).flat_map(|seq| [4, 10, 41, 901].map(|expiry| (seq, expiry)))
            {
                let latest = times[issued_after as usize..count as usize].iter().max();
                let lifetime = Lifetime { issued_after, expires_at: time(expiry) };
                assert_eq!(
                    timeline.past_expiry(lifetime),
                    latest.filter(|at| **at >= expiry).map(|at| time(*at))
                );
            }
        }
        assert_eq!(timeline.0.len(), 3);
    }
}
