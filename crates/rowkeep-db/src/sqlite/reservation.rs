//! Marks a key of a database as in use, by a lock that the system lifts when its process ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

pub struct Reservation {
    pub path: PathBuf,
    _lock: File,
}

impl Reservation {
    /// `database` is a canonical path.
    pub fn path(database: &Path, key: &str) -> PathBuf {
        let hash = xxh3_128(&[database.as_os_str().as_encoded_bytes(), b"\0", key.as_bytes()].concat());
        std::env::temp_dir().join(format!("rowkeep-{hash:032x}.lock"))
    }

    pub fn take(path: &Path) -> io::Result<Option<Reservation>> {
        // Another user's file can be locked, but only opened for reading.
        let opened = File::create_new(path).or_else(|error| match error.kind() {
            ErrorKind::AlreadyExists => File::open(path).map(Some).or_else(unless_missing)?.ok_or(error),
            _ => Err(error),
        });
        let file = match opened {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            opened => opened?,
        };
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        // The last holder may have removed the file since it was opened.
        let at_path = fs::metadata(path).map(|found| Some(found.ino())).or_else(unless_missing)?;
        Ok((at_path == Some(file.metadata()?.ino())).then(|| Reservation { path: path.into(), _lock: file }))
    }
}

fn unless_missing<T>(error: io::Error) -> io::Result<Option<T>> {
    if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // A file that stays is harmless, as only its lock counts.
        let _ = fs::remove_file(&self.path);
    }
}
