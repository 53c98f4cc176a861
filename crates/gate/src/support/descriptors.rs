//! Telling this process's lack of file descriptors from a source's outage.

/// Whether a read failed because this process or this machine has run out of descriptors or of memory.
/// Sources report a failure as text, so that is what there is to go by.
#[cfg(target_os = "linux")]
pub fn explains(detail: &str) -> bool {
    use rustix::io::Errno;
    let shortages = [Errno::MFILE, Errno::NFILE, Errno::NOMEM, Errno::NOBUFS];
    // SQLite and the resolver do not say why they could open nothing.
    let has_none = || {
        std::fs::File::open("/").is_err_and(|error| {
            shortages.iter().any(|shortage| Errno::from_io_error(&error) == Some(*shortage))
        })
    };
    shortages.iter().any(|shortage| detail.contains(&std::io::Error::from(*shortage).to_string()))
        || has_none()
}

#[cfg(not(target_os = "linux"))]
pub fn explains(detail: &str) -> bool {
    detail.contains("Too many open files")
}
