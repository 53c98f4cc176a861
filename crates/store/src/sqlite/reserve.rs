//! Space that is set aside beside the store, so that revoking and archiving work on a full disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regrant_gate::support::files;

/// Twice what folding a full write-ahead log can need.
const LARGEST: u64 = 32 << 20;

pub struct Reserve {
    path: PathBuf,
}

impl Reserve {
    pub fn beside(database: &Path) -> Self {
        Self { path: database.with_extension("reserve") }
    }

    /// False if there was nothing to release.
    pub fn release(&self) -> bool {
        let Ok(file) = fs::OpenOptions::new().write(true).open(&self.path) else { return false };
        file.metadata().is_ok_and(|file| file.len() > 0) && file.set_len(0).is_ok()
    }

    /// The bytes that are free on its disk, and the disk's size.
    #[cfg(target_os = "linux")]
    pub fn space(&self) -> Option<(u64, u64)> {
        let disk = rustix::fs::statvfs(std::path::absolute(&self.path).ok()?.parent()?).ok()?;
        // Root may use the blocks that a file system keeps from others.
        let free = if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
        Some((free * disk.f_frsize, disk.f_blocks * disk.f_frsize))
    }

    /// Its size when there is room. On a small disk that is an eighth.
    pub fn full_size(&self) -> u64 {
        self.space().map_or(LARGEST, |(_, size)| LARGEST.min(size / 8))
    }

    /// Whether it is short of that, on a disk that has twice as much free.
    pub fn can_refill(&self) -> bool {
        let full = self.full_size();
        fs::metadata(&self.path).is_ok_and(|file| file.len() < full)
            && self.space().is_some_and(|(free, _)| free >= 2 * full)
    }

    /// Sets aside as much of its full size as there is. An archive frees pages inside the database and no space on
    /// the disk, and those `reusable` bytes can only be written through the log. So up to half is left for that.
    #[cfg(target_os = "linux")]
    pub fn keep(&self, reusable: u64) {
        let Some((free, _)) = self.space() else { return };
        let _ = files::create_private(&self.path);
        let Ok(file) = fs::OpenOptions::new().write(true).open(&self.path) else { return };
        // Growing a file past the limit on its size would end the process.
        let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current.unwrap_or(u64::MAX);
        let full = self.full_size();
        let after_log = free.saturating_sub(reusable.min(full / 2));
        let mut wanted = after_log.clamp(full / 2, full).min(free).min(limit);
        // The file's own bookkeeping needs some of what is free.
        while wanted > 0
            && rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, wanted).is_err()
        {
            wanted = wanted.saturating_sub((wanted / 8).max(64 << 10));
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn space(&self) -> Option<(u64, u64)> {
        None
    }

    #[cfg(not(target_os = "linux"))]
    pub fn keep(&self, _reusable: u64) {}
}
