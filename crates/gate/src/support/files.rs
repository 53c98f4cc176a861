//! Small files, secrets, and writes that must last.

use std::{
    fs::{self, OpenOptions},
    io::{self, Write},
    path::Path,
};

use regrant_core::limits::MAX_REQUEST;

use super::text;
use crate::Error;

/// Reads a small file, with an error that names it.
pub fn read_file(path: &Path) -> Result<String, Error> {
    let text = fs::File::open(path).and_then(|file| text::read(file, MAX_REQUEST));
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
