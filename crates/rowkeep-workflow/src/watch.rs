//! Waits for a file. It asks again and again, since network shares send no notifications.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rowkeep_core::{Context, Piece, Result, bail};

use crate::signal::Signal;

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A large or distant folder is looked into less often, so that looking takes this small a share of the time.
const PAUSE_PER_LOOK: u32 = 200;

pub(crate) struct FileWatch {
    folder: PathBuf,
    path: PathBuf,
    pattern: Option<String>,
    settle: Duration,
}

/// A file with its size, its time of change and its identity.
type Sighting = (PathBuf, u64, (i64, i64), u64);

impl FileWatch {
    pub fn new(pieces: &[Piece], folder: &Path, settle: Duration) -> Result<FileWatch> {
        let path: String = pieces.iter().map(Piece::text).collect();
        if path.trim().is_empty() {
            bail!("the file to wait for has no name");
        }
        let escaped = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
        let pattern = rowkeep_plan::as_glob(pieces).map(|own| escaped.join(own).to_string_lossy().into_owned());
        pattern.as_deref().map(glob::Pattern::new).transpose().context(|| &path)?;
        Ok(FileWatch { folder: folder.into(), path: folder.join(path), pattern, settle })
    }

    /// The first file by name, once all that match have settled; `None` after the signal.
    pub fn wait(&self, signal: &Signal) -> Option<String> {
        let mut seen = Vec::new();
        let mut since = Instant::now();
        loop {
            let began = Instant::now();
            let now = self.look();
            if now != seen {
                seen = now;
                since = Instant::now();
            } else if let Some((path, ..)) = seen.first().filter(|_| began.duration_since(since) >= self.settle) {
                let name = path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy();
                // A command would take it for an option.
                return Some(if name.starts_with('-') { format!("./{name}") } else { name.into() });
            }
            if signal.sleep((began.elapsed() * PAUSE_PER_LOOK).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)) {
                return None;
            }
        }
    }

    fn look(&self) -> Vec<Sighting> {
        // Uploads often go by a hidden name until they are complete.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths: Vec<PathBuf> = match self.pattern.as_ref().filter(|_| !self.path.is_file()) {
            Some(pattern) => glob::glob_with(pattern, options).into_iter().flatten().flatten().collect(),
            None => vec![self.path.clone()],
        };
        let sighting = |path: PathBuf| {
            let cached = path.metadata().ok().filter(|metadata| metadata.is_file())?;
            // Opening a file makes an NFS client ask the server, instead of its cache.
            let fresh = File::open(&path).and_then(|file| file.metadata()).unwrap_or(cached);
            Some((path, fresh.len(), (fresh.mtime(), fresh.mtime_nsec()), fresh.ino()))
        };
        paths.into_iter().filter_map(sighting).collect()
    }
}
