//! Whether an account can write or read a path, found by resolving it one component at a time.
//!
//! A parent that the account cannot enter earns no credit: a hard link may lie elsewhere.

use std::{
    collections::HashMap,
    ffi::{CString, OsString},
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use nix::unistd::{User, getgrouplist};
use regrant_gate::support::mutex::lock;

use super::{Protect, shell_word};

const READ: u32 = 4;
const WRITE: u32 = 2;
const STICKY: u32 = 0o1000;
/// Linux gives up at the same count.
const MAX_LINKS: usize = 40;
/// Looking up an account may go to a directory server, so it is done at most this often.
const ACCOUNT_INTERVAL: Duration = Duration::from_secs(1);

struct Account {
    name: String,
    uid: u32,
    groups: Vec<u32>,
    found_at: Instant,
}

fn account(name: &str) -> Result<Arc<Account>, String> {
    static KNOWN: Mutex<Vec<Arc<Account>>> = Mutex::new(Vec::new());
    let mut known = lock(&KNOWN);
    known.retain(|account| account.found_at.elapsed() < ACCOUNT_INTERVAL);
    if let Some(account) = known.iter().find(|account| account.name == name) {
        return Ok(account.clone());
    }
    let unknown = || {
        format!(
            "the agent's account \"{name}\" was not found on this machine, so its access cannot be checked"
        )
    };
    let user = User::from_name(name).ok().flatten().ok_or_else(unknown)?;
    let groups =
        CString::new(name).ok().and_then(|name| getgrouplist(&name, user.gid).ok()).ok_or_else(unknown)?;
    let groups = groups.iter().map(|group| group.as_raw()).collect();
    let account =
        Arc::new(Account { name: name.to_owned(), uid: user.uid.as_raw(), groups, found_at: Instant::now() });
    known.push(account.clone());
    Ok(account)
}

/// The error says what the account can do, or what could not be determined.
pub fn check(name: &str, paths: &[(PathBuf, Protect)]) -> Result<(), String> {
    let account = account(name)?;
    if account.uid == 0 {
        return Err(format!(
            "the agent's account \"{name}\" is root, which can write everything; run the agent as another account"
        ));
    }
    let mut walk = Walk { account: &account, seen: HashMap::new() };
    paths.iter().try_for_each(|(path, protect)| {
        walk.protect(path, *protect)
            .map_err(|opening| format!("{} is not safe from user {name}: {opening}", path.display()))
    })
}

/// One component, and how the account gets each kind of access to it, as the command that ends it.
#[derive(Clone)]
struct Entry {
    metadata: Metadata,
    write: Option<String>,
    read: Option<String>,
}

struct Walk<'a> {
    account: &'a Account,
    /// Paths share their first components, and each is looked at once in a check.
    seen: HashMap<PathBuf, Option<Entry>>,
}

impl Walk<'_> {
    fn protect(&mut self, path: &Path, protect: Protect) -> Result<(), String> {
        let real = self.resolve(path, matches!(protect, Protect::Secret | Protect::SecretDatabase))?;
        if let (Protect::Database | Protect::SecretDatabase, Some(folder)) = (protect, real.parent()) {
            self.resolve(folder, false)?;
            for suffix in ["-wal", "-shm", "-journal"] {
                let mut side = real.clone().into_os_string();
                side.push(suffix);
                self.resolve(Path::new(&side), protect == Protect::SecretDatabase)?;
            }
        }
        Ok(())
    }

    /// Follows an absolute path through every symlink, and returns where it ends.
    fn resolve(&mut self, path: &Path, secret: bool) -> Result<PathBuf, String> {
        let reversed = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
        let (mut here, mut ahead, mut links) = (PathBuf::new(), reversed(path), 0);
        while let Some(name) = ahead.pop() {
            if name == ".." {
                here.pop();
                continue;
            } else if name == "." {
                continue;
            }
            let next = here.join(&name);
            let entry = self.entry(&next)?;
            let folder = if name == "/" { None } else { self.entry(&here)? };
            // In a sticky folder the account can add entries, but not replace those of others.
            if let Some(Entry { metadata, write: Some(fix), .. }) = folder
                && (metadata.mode() & STICKY == 0 || entry.is_none())
            {
                return Err(writable(&here, &metadata, &fix));
            }
            match entry {
                // It cannot be created either, so what lies beyond does not matter.
                None => return Ok(next),
                Some(entry) if entry.metadata.is_symlink() => {
                    links += 1;
                    let target = if links > MAX_LINKS {
                        Err(io::Error::other("too many symlinks"))
                    } else {
                        fs::read_link(&next)
                    };
                    ahead.extend(reversed(&target.map_err(|error| unknown(&next, &error))?));
                }
                Some(_) => here = next,
            }
        }
        match self.entry(&here)? {
            Some(Entry { metadata, write: Some(fix), .. }) => Err(writable(&here, &metadata, &fix)),
            Some(Entry { read: Some(fix), .. }) if secret => Err(opening("can read", &here, &fix)),
            _ => Ok(here),
        }
    }

    /// None if there is no such entry. An error if the account owns it, or it cannot be examined.
    fn entry(&mut self, path: &Path) -> Result<Option<Entry>, String> {
        if let Some(entry) = self.seen.get(path) {
            return Ok(entry.clone());
        }
        let entry = match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.uid() == self.account.uid => {
                return Err(opening("owns", path, "chown -h root"));
            }
            Ok(metadata) => {
                let acl = if metadata.is_symlink() {
                    Vec::new()
                } else {
                    acl(path).map_err(|error| unknown(path, &error))?
                };
                Some(Entry {
                    write: self.access(&metadata, &acl, WRITE),
                    read: self.access(&metadata, &acl, READ),
                    metadata,
                })
            }
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                None
            }
            Err(error) => return Err(unknown(path, &error)),
        };
        self.seen.insert(path.to_owned(), entry.clone());
        Ok(entry)
    }

    fn access(&self, metadata: &Metadata, acl: &[AclEntry], wanted: u32) -> Option<String> {
        let (mode, letter) = (metadata.mode(), if wanted == WRITE { 'w' } else { 'r' });
        let in_group = |gid| self.account.groups.contains(&gid);
        if mode & wanted != 0 {
            return Some(format!("chmod o-{letter}"));
        }
        // With an ACL, the mode's group bits are the mask over all of its entries.
        if (mode >> 3) & wanted == 0 {
            return None;
        }
        if acl.is_empty() {
            return in_group(metadata.gid()).then(|| format!("chmod g-{letter}"));
        }
        acl.iter().filter(|entry| entry.permissions & wanted != 0).find_map(|entry| match entry.tag {
            ACL_USER if entry.id == self.account.uid => Some(format!("setfacl -x u:{}", entry.id)),
            ACL_GROUP if in_group(entry.id) => Some(format!("setfacl -x g:{}", entry.id)),
            ACL_OWNING_GROUP if in_group(metadata.gid()) => {
                Some(format!("setfacl -m g::{}", if wanted == WRITE { "rX" } else { "-" }))
            }
            _ => None,
        })
    }
}

fn opening(access: &str, path: &Path, fix: &str) -> String {
    let path = path.to_string_lossy();
    format!("it {access} {path}. To close that: {fix} {}", shell_word(&path))
}

fn writable(path: &Path, metadata: &Metadata, fix: &str) -> String {
    // Closing a folder such as /tmp would break the machine.
    if metadata.is_dir() && metadata.mode() & STICKY != 0 {
        format!(
            "it can add files to {}, which is shared. To close that, use a folder of its own",
            path.display()
        )
    } else {
        opening("can write", path, fix)
    }
}

fn unknown(path: &Path, error: &io::Error) -> String {
    format!("{} cannot be examined ({error}), so its access is unknown", path.display())
}

// The layout is that of linux/posix_acl_xattr.h: a version word, then eight bytes for each entry.
const ACL_USER: u16 = 2;
const ACL_OWNING_GROUP: u16 = 4;
const ACL_GROUP: u16 = 8;

struct AclEntry {
    tag: u16,
    permissions: u32,
    id: u32,
}

fn acl(path: &Path) -> io::Result<Vec<AclEntry>> {
    use rustix::{
        fs::{lgetxattr, lgetxattr_query},
        io::Errno,
    };

    let size = |name| match lgetxattr_query(path, name) {
        Err(Errno::NODATA | Errno::NOTSUP) => Ok(0),
        other => other,
    };
    if size("system.nfs4_acl")? > 0 {
        return Err(io::Error::other("it has an NFSv4 ACL"));
    }
    let mut bytes = vec![0; size("system.posix_acl_access")?];
    if !bytes.is_empty() {
        let length = lgetxattr(path, "system.posix_acl_access", bytes.as_mut_slice())?;
        bytes.truncate(length);
    }
    let entries = bytes.get(4..).unwrap_or_default().as_chunks().0.iter();
    let entry = |&[t0, t1, p0, p1, id @ ..]: &[u8; 8]| AclEntry {
        tag: u16::from_le_bytes([t0, t1]),
        permissions: u16::from_le_bytes([p0, p1]).into(),
        id: u32::from_le_bytes(id),
    };
    Ok(entries.map(entry).collect())
}
