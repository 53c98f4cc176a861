//! Having enough file descriptors.

/// Raises the soft limit to the hard one, and returns it. Many systems start a service with 1,024.
#[cfg(target_os = "linux")]
pub fn raise_limit() -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize)
}

#[cfg(not(target_os = "linux"))]
pub fn raise_limit() -> usize {
    usize::MAX
}
