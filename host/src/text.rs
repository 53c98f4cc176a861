//! Bytes, text, digests and secrets.

use std::{
    borrow::Cow,
    fs::{self, OpenOptions},
    io::{self, Read, Write},
    path::Path,
};

use regrant_core::limits::MAX_REQUEST;
use ring::{
    digest::{Context, SHA256},
    rand::{SecureRandom, SystemRandom},
};

use crate::Error;

/// UTF-8, or whatever a byte order mark says.
pub fn decode(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not valid text; save it as UTF-8")),
    }
}

/// Reads a text of at most `limit` bytes, which is a whole number of MiB.
pub fn read(from: impl Read, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(4096);
    from.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is over the limit of {} MiB", limit >> 20),
        ));
    }
    decode(&bytes).map(Cow::into_owned)
}

/// Reads a small file, with an error that names it.
pub fn read_file(path: &Path) -> Result<String, Error> {
    let text = fs::File::open(path).and_then(|file| read(file, MAX_REQUEST));
    text.map_err(|error| Error::invalid("", format_args!("cannot read {}: {error}", path.display())))
}

/// Reads a secret, without the line end that editors add.
pub fn read_secret(path: &Path) -> Result<String, Error> {
    Ok(read_file(path)?.trim().to_owned())
}

/// Creates a file that only its owner can read. It fails if the file exists.
pub fn create_private(path: &Path) -> io::Result<fs::File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Creates a folder that only its owner can enter, unless it exists.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Writes a new secret file durably.
pub fn write_secret(path: &Path, secret: &str) -> io::Result<()> {
    let mut file = create_private(path)?;
    file.write_all(format!("{secret}\n").as_bytes())?;
    make_durable(&file, path)
}

/// Flushes a new file, and its entry in its folder, to disk.
pub fn make_durable(file: &fs::File, path: &Path) -> io::Result<()> {
    file.sync_all()?;
    match std::path::absolute(path)?.parent() {
        Some(folder) if cfg!(unix) => fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

pub fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::internal("the system gave no random bytes"))?;
    Ok(bytes)
}

/// SHA-256 of the concatenated parts, in hex.
pub fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut context = Context::new(&SHA256);
    parts.into_iter().for_each(|part| context.update(part));
    // `hex::encode` goes a character at a time, and a check takes four digests.
    let mut digits = vec![0; 64];
    let _ = hex::encode_to_slice(context.finish(), &mut digits);
    String::from_utf8(digits).unwrap_or_default()
}

/// A digest that tells one list of texts from every other.
pub fn fingerprint(parts: &[&str]) -> String {
    // No UTF-8 text holds the byte 0xff.
    sha256(parts.iter().flat_map(|part| [part.as_bytes(), &[0xff]]))
}
