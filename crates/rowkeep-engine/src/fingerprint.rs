//! Tells whether an input has changed since a run began.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rowkeep_core::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

/// A run that commits only at its end starts over when resumed, so it isn't worth reading more than this twice.
const QUICK_LOOK: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    path: PathBuf,
    size: u64,
    hash: String,
    /// Seconds and nanoseconds; only if the hash covers just the start.
    modified: Option<(i64, i64)>,
}

impl Fingerprint {
    pub fn of(path: &Path, whole: bool) -> Result<Fingerprint> {
        let take = || -> Result<Fingerprint> {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            let mut reader = BufReader::with_capacity(256 << 10, file.take(if whole { u64::MAX } else { QUICK_LOOK }));
            let mut hasher = Xxh3::new();
            while let bytes @ [_, ..] = reader.fill_buf()? {
                hasher.update(bytes);
                let length = bytes.len();
                reader.consume(length);
            }
            let modified = (!whole && metadata.len() > QUICK_LOOK).then(|| (metadata.mtime(), metadata.mtime_nsec()));
            Ok(Fingerprint {
                path: path.into(),
                size: metadata.len(),
                hash: format!("{:032x}", hasher.digest128()),
                modified,
            })
        };
        take().context(|| format!("can't read {}", path.display()))
    }

    pub fn check(&self) -> Result<()> {
        if Fingerprint::of(&self.path, self.modified.is_none())? != *self {
            bail!("{} has changed since the run began; restore it, or start a new load", self.path.display());
        }
        Ok(())
    }

    /// What a copy on another machine has in common with the file, without reading all of it.
    pub fn of_start(path: &Path) -> Result<Fingerprint> {
        Ok(Fingerprint { modified: None, ..Fingerprint::of(path, false)? })
    }

    pub fn check_start(&self) -> Result<()> {
        if Fingerprint::of_start(&self.path)? != *self {
            bail!("{} is not the file that the run began with", self.path.display());
        }
        Ok(())
    }

    /// Makes the hash cover the whole file.
    pub fn complete(&mut self) -> Result<()> {
        if self.modified.is_some() {
            self.check()?;
            *self = Fingerprint::of(&self.path, true)?;
        }
        Ok(())
    }

    /// One word for the contents of these files, wherever they lie.
    pub fn digest(files: &[Fingerprint], settings: &str) -> String {
        let hashes: String = files.iter().map(|file| file.hash.as_str()).chain([settings]).collect();
        format!("{:032x}", xxhash_rust::xxh3::xxh3_128(hashes.as_bytes()))
    }
}
