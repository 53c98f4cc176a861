//! What the system can tell of a file's writers. Only Linux tells anything.

#[cfg(target_os = "linux")]
pub use linux::{Events, is_open_for_writing};
#[cfg(not(target_os = "linux"))]
pub use others::{Events, is_open_for_writing};

#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has events"))]
pub enum Event {
    Created,
    Changed,
    /// To read or to write: the event does not say.
    Opened,
    WriterClosed,
    ReaderClosed,
    RenamedHere,
    /// Some events were dropped, or the folder is gone.
    Lost,
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{
        fs,
        mem::MaybeUninit,
        os::{
            fd::OwnedFd,
            unix::{ffi::OsStrExt, fs::PermissionsExt},
        },
        path::{Path, PathBuf},
    };

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    use super::Event;

    /// The folder tells of files that take the name. The file tells of writes through its other names.
    pub struct Events {
        inotify: OwnedFd,
        /// The path without symbolic links.
        real: PathBuf,
        folder: Option<i32>,
        file: Option<i32>,
        /// The last event, if the folder reported it. The file reports it again, next.
        twin: Option<Event>,
    }

    impl Events {
        pub fn new() -> Option<Self> {
            let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
            let inotify =
                inotify.inspect_err(|error| tracing::warn!(%error, "inotify is not available")).ok()?;
            Some(Self { inotify, real: PathBuf::new(), folder: None, file: None, twin: None })
        }

        /// Watches the place that `path` leads to. True if that was watched already.
        pub fn follow(&mut self, path: &Path) -> bool {
            let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE;
            let arrivals = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::EXCL_UNLINK;
            let folder = self.replace(self.folder, real.parent().unwrap_or(&real), writes | arrivals);
            let was_watched = folder.is_some() && folder == self.folder && real == self.real;
            self.file = self.replace(self.file, &real, writes | WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE);
            self.folder = folder;
            self.real = real;
            was_watched
        }

        fn replace(&self, old: Option<i32>, path: &Path, flags: WatchFlags) -> Option<i32> {
            let new = inotify::add_watch(&self.inotify, path, flags).ok();
            if let Some(old) = old.filter(|old| Some(*old) != new) {
                let _ = inotify::remove_watch(&self.inotify, old);
            }
            new
        }

        /// The events since the last call, in order.
        pub fn take(&mut self) -> Vec<Event> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
            let own_name = self.real.file_name().map(OsStrExt::as_bytes);
            let mut events = Vec::new();
            while let Ok(raw) = reader.next() {
                let flags = raw.events();
                let in_folder = Some(raw.wd()) == self.folder;
                if flags.contains(ReadFlags::QUEUE_OVERFLOW)
                    || (in_folder && flags.contains(ReadFlags::IGNORED))
                {
                    events.push(Event::Lost);
                    continue;
                }
                let is_named = in_folder && raw.file_name().map(|name| name.to_bytes()) == own_name;
                if !is_named && Some(raw.wd()) != self.file {
                    continue;
                }
                let kinds = [
                    (ReadFlags::CREATE, Event::Created),
                    (ReadFlags::MOVED_TO, Event::RenamedHere),
                    (ReadFlags::MODIFY, Event::Changed),
                    (ReadFlags::OPEN, Event::Opened),
                    (ReadFlags::CLOSE_WRITE, Event::WriterClosed),
                    (ReadFlags::CLOSE_NOWRITE, Event::ReaderClosed),
                ];
                let event = kinds.iter().find(|(flag, _)| flags.contains(*flag)).map(|(_, event)| *event);
                let twin = std::mem::replace(&mut self.twin, event.filter(|_| in_folder));
                events.extend(event.filter(|_| in_folder || event != twin));
                // The file that was watched no longer has the name, so its writers no longer matter.
                if flags.intersects(ReadFlags::CREATE | ReadFlags::MOVED_TO)
                    && let Some(old) = self.file.take()
                {
                    let _ = inotify::remove_watch(&self.inotify, old);
                }
            }
            events
        }
    }

    /// Whether a process that this one may examine has the file open for writing.
    pub fn is_open_for_writing(path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let mut descriptors = entries("/proc".into()).flat_map(|process| entries(process.path().join("fd")));
        // The mode of each link there is that with which its file was opened.
        descriptors.any(|link| {
            fs::read_link(link.path()).is_ok_and(|target| target == real)
                && link.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0)
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod others {
    use std::path::Path;

    pub enum Events {}

    impl Events {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn follow(&mut self, _: &Path) -> bool {
            match *self {}
        }

        pub fn take(&mut self) -> Vec<super::Event> {
            match *self {}
        }
    }

    pub fn is_open_for_writing(_: &Path) -> bool {
        false
    }
}
