//! The log's head, noted outside the store. A store that was put back would revive what was revoked since.

use std::{
    fs::{File, OpenOptions, TryLockError},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
};

use regrant_gate::{
    Error, StoreError,
    evidence::{Head, Seal},
    support::{files, random},
};

use crate::{
    chain::Chain,
    database::{Transaction, damaged, sql},
    packed::StoredRecord,
};

pub const HOW_TO_RESTORE: &str = "put the current store back, or run `regrant restore`, which accepts this one and revokes every grant in it";

/// The newest state of the log that a host has seen committed.
#[derive(Clone, Debug, PartialEq)]
pub struct Noted {
    pub head: Head,
    pub restores: u64,
    /// The id under which the store knows this host.
    pub host: u64,
}

impl Noted {
    /// Notes a chain's head, in the chain too.
    pub fn take(chain: &mut Chain, host: u64) -> Self {
        chain.state.note_seen(host, chain.head.seq);
        Self { head: chain.head.clone(), restores: chain.state.restores, host }
    }

    /// The id of the host that has noted something, or else a new one.
    pub fn host(noted: Option<&Self>) -> Result<u64, Error> {
        noted.map_or_else(
            || random::bytes().map(|bytes| u32::from_le_bytes(bytes).into()),
            |noted| Ok(noted.host),
        )
    }

    /// How the log at `chain` fails to extend this one, if it does.
    pub async fn divergence(
        &self,
        chain: &Chain,
        transaction: &mut dyn Transaction,
    ) -> Result<Option<String>, Error> {
        let Head { seq, hash } = &self.head;
        if chain.state.restores > self.restores || chain.head == self.head || *seq == 0 {
            return Ok(None);
        }
        if chain.head.seq < *seq {
            return Ok(Some(format!("it has gone back from record {seq} to {}", chain.head.seq)));
        }
        let queries = vec![
            sql!("SELECT seq, line, packed FROM evidence WHERE seq = $1", *seq),
            sql!("SELECT line FROM anchors WHERE seq = $1", *seq),
        ];
        let mut rows = transaction.run(queries).await?.into_iter().map(|mut rows| rows.pop());
        let found = match (rows.next().flatten(), rows.next().flatten()) {
            (Some(mut record), _) => StoredRecord::read(&mut record)?.hash,
            (None, Some(mut anchor)) => {
                serde_json::from_str::<Seal>(&anchor.text()?).map_err(|_| damaged())?.head
            }
            (None, None) if chain.state.seen_by(self.host) >= Some(*seq) => return Ok(None),
            (None, None) => {
                return Ok(Some(format!(
                    "its record {seq} has been archived, and it does not know that this host saw that"
                )));
            }
        };
        Ok((found != *hash).then(|| format!("its record {seq} is not the one that this host saw committed")))
    }
}

/// One line of a fixed length, rewritten in place, so that it needs no space and is never half written.
/// It is not synced: after a power cut it may lag, and the store then still extends it.
pub struct HeadFile {
    file: File,
    path: PathBuf,
}

impl HeadFile {
    /// Hosts share the file. A restore that replaces the store must have it `alone`.
    pub fn open(path: &Path, alone: bool) -> Result<Self, Error> {
        let failed = |error: io::Error| {
            let context = format!(
                "cannot keep the log's head in {} (`state_dir` or `head_file` must name a writable place that lasts)",
                path.display()
            );
            Error::store_while(context, error)
        };
        let file = match files::create_private(path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => OpenOptions::new().read(true).write(true).open(path),
        };
        let file = file.map_err(failed)?;
        match if alone { file.try_lock() } else { file.try_lock_shared() } {
            Ok(()) => Ok(Self { file, path: path.to_owned() }),
            Err(TryLockError::WouldBlock) if alone => {
                Err(Error::Store(StoreError::InUse("a host is using it; stop that first")))
            }
            Err(TryLockError::WouldBlock) => Err(Error::Store(StoreError::InUse("it is being restored"))),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    /// None if nothing has been noted yet.
    pub fn read(&mut self) -> Result<Option<Noted>, Error> {
        let mut line = String::new();
        let read = self.file.rewind().and_then(|()| (&self.file).take(1024).read_to_string(&mut line));
        if read.is_ok() && line.trim_matches('\0').is_empty() {
            return Ok(None);
        }
        let noted = || match line.split_whitespace().collect::<Vec<_>>().as_slice() {
            [seq, hash, restores, host] => Some(Noted {
                head: Head { seq: seq.parse().ok()?, hash: (*hash).to_owned() },
                restores: restores.parse().ok()?,
                host: host.parse().ok()?,
            }),
            _ => None,
        };
        let damaged = || {
            format!("{} is damaged, so the store may be an old copy; {HOW_TO_RESTORE}", self.path.display())
        };
        noted().map(Some).ok_or_else(|| StoreError::RolledBack(damaged()).into())
    }

    pub fn write(&mut self, Noted { head, restores, host }: &Noted) -> Result<(), Error> {
        let line = format!("{:020} {} {restores:020} {host:010}\n", head.seq, head.hash);
        let written = self.file.rewind().and_then(|()| self.file.write_all(line.as_bytes()));
        written
            .map_err(|error| Error::store_while(format_args!("cannot write {}", self.path.display()), error))
    }

    /// Writes over whatever the file holds, durably.
    pub fn replace(&mut self, noted: &Noted) -> Result<(), Error> {
        self.write(noted)?;
        let end = self.file.stream_position().and_then(|end| self.file.set_len(end));
        end.and_then(|()| files::make_durable(&self.file, &self.path)).map_err(Error::store)
    }
}
