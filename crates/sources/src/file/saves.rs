//! Whether a file is being saved. The first half of a YAML or TOML file can be valid, so the text cannot tell.

use std::{
    fs::Metadata,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant, SystemTime},
};

use regrant_gate::support::mutex::lock;

use super::writers::{Event, Events, is_open_for_writing};

/// Where no event says that a writer has finished, the file must have been still for this long.
const STILL_FOR: Duration = Duration::from_millis(500);
/// The kernel keeps 16,384 events, so in a busy folder they are taken even while nobody reads.
const DRAIN_EVERY: Duration = Duration::from_millis(200);

/// What tells one state of a file from the next, short of reading it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: (u64, u64),
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (metadata.dev(), metadata.ino())
        };
        #[cfg(not(unix))]
        let inode = (0, 0);
        Self { inode, length: metadata.len(), modified: metadata.modified().ok() }
    }
}

#[derive(Clone, Copy)]
enum State {
    /// Nothing is known of its writers.
    Unknown,
    /// The same, and it has had this stamp since then.
    Still(Stamp, Instant),
    /// A writer has changed it, and has not closed it. Others have opened it since and not closed it,
    /// and a close by one of those, such as `touch`, does not end the save.
    Writing { others: u32, has_a_writer_closed: bool },
    /// A writer has closed it, or it was renamed into place.
    Saved,
    /// It was whole with this stamp.
    Whole(Stamp),
}

impl State {
    fn after(self, event: Event) -> Self {
        match (event, self) {
            (Event::Created | Event::Lost, _) => Self::Unknown,
            (Event::RenamedHere, _) => Self::Saved,
            (Event::Changed, _) => Self::Writing { others: 0, has_a_writer_closed: false },
            (Event::Opened, Self::Writing { others, has_a_writer_closed }) => {
                Self::Writing { others: others.saturating_add(1), has_a_writer_closed }
            }
            (_, Self::Writing { others, has_a_writer_closed }) => {
                let has_a_writer_closed = has_a_writer_closed || event == Event::WriterClosed;
                match others.checked_sub(1) {
                    Some(others) => Self::Writing { others, has_a_writer_closed },
                    None if has_a_writer_closed => Self::Saved,
                    None => self,
                }
            }
            // A close with no change before it says nothing of a writer that was never seen.
            _ => self,
        }
    }
}

struct Watch {
    path: PathBuf,
    /// None where the system gives no events.
    events: Option<Events>,
    inode: Option<(u64, u64)>,
    state: State,
    /// How many events there have been.
    count: u64,
}

pub struct Saves(Arc<Mutex<Watch>>);

/// One whole state of the file. A read counts if this is the same before it and after it.
#[derive(PartialEq, Eq)]
pub struct Version(Stamp, u64);

impl Saves {
    pub fn watch(path: &Path) -> Self {
        let mut watch = Watch {
            path: path.to_owned(),
            events: Events::new(),
            inode: None,
            state: State::Unknown,
            count: 0,
        };
        watch.follow();
        let has_events = watch.events.is_some();
        let saves = Self(Arc::new(Mutex::new(watch)));
        let weak = Arc::downgrade(&saves.0);
        let drain = move || {
            while weak.upgrade().map(|watch| lock(&watch).drain()).is_some() {
                thread::sleep(DRAIN_EVERY);
            }
        };
        if has_events {
            // Without the thread, events may overflow, and that is noticed.
            let _ = thread::Builder::new().name("regrant-saves".into()).spawn(drain);
        }
        saves
    }

    /// The version of the file that has this stamp, unless it is being saved.
    pub fn version(&self, stamp: Stamp) -> Option<Version> {
        let mut watch = lock(&self.0);
        watch.drain();
        if watch.inode.replace(stamp.inode) != Some(stamp.inode) {
            watch.follow();
        }
        watch.is_whole(stamp).then_some(Version(stamp, watch.count))
    }
}

impl Watch {
    /// Watches what the path leads to now. Events tell nothing of a place that was not watched.
    fn follow(&mut self) {
        if !self.events.as_mut().is_some_and(|events| events.follow(&self.path)) {
            self.state = State::Unknown;
        }
    }

    fn drain(&mut self) {
        let Some(events) = &mut self.events else { return };
        let mut is_replaced = false;
        for event in events.take() {
            self.state = self.state.after(event);
            self.count += u64::from(!matches!(event, Event::Opened | Event::ReaderClosed));
            is_replaced |= matches!(event, Event::Created | Event::RenamedHere | Event::Lost);
        }
        // At once, since a new file may be given the number of the one that it replaces.
        if is_replaced {
            self.inode = None;
            self.follow();
        }
    }

    fn is_whole(&mut self, stamp: Stamp) -> bool {
        self.state = match self.state {
            // The kernel merges equal events that follow each other, so rarely this lasts until the next save.
            // No wait can end it: a writer under another account cannot be seen.
            State::Writing { .. } => return false,
            State::Saved => State::Whole(stamp),
            State::Whole(known) if known == stamp => return true,
            State::Still(known, since) if known == stamp && since.elapsed() < STILL_FOR => return false,
            State::Still(known, _) if known == stamp => self.unless_open(stamp),
            State::Unknown if has_long_been_still(stamp) => self.unless_open(stamp),
            // It has changed with no event, as on a network file system.
            _ => State::Still(stamp, Instant::now()),
        };
        matches!(self.state, State::Whole(_))
    }

    /// A writer that began before the file was watched has sent no event.
    fn unless_open(&self, stamp: Stamp) -> State {
        if is_open_for_writing(&self.path) {
            State::Still(stamp, Instant::now())
        } else {
            State::Whole(stamp)
        }
    }
}

fn has_long_been_still(stamp: Stamp) -> bool {
    stamp.modified.and_then(|modified| modified.elapsed().ok()).is_some_and(|age| age >= STILL_FOR)
}

#[cfg(test)]
mod tests {
    use super::{
        Event::{Changed, Opened, ReaderClosed, WriterClosed},
        *,
    };

    fn is_saved(events: &[Event]) -> bool {
        matches!(events.iter().fold(State::Unknown, |state, event| state.after(*event)), State::Saved)
    }

    #[test]
    fn only_its_own_writer_ends_a_save() {
        assert!(is_saved(&[Opened, Changed, WriterClosed]));
        assert!(!is_saved(&[Opened, Changed, ReaderClosed]));
        assert!(!is_saved(&[Opened, WriterClosed]));
        let touched = [Opened, Changed, Opened, WriterClosed];
        assert!(!is_saved(&touched));
        assert!(!is_saved(&[&touched[..], &[Opened, ReaderClosed]].concat()));
        assert!(is_saved(&[&touched[..], &[WriterClosed]].concat()));
        // The same events, where the second to open it turns out to have been a reader.
        assert!(is_saved(&[&touched[..], &[ReaderClosed]].concat()));
    }
}
