//! A file under a temporary name beside its own, so that it appears whole or not at all.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rowkeep_core::Result;

/// It is deleted unless it is kept.
pub(super) struct Draft {
    pub file: File,
    pub temporary: PathBuf,
    pub path: PathBuf,
    pub keep: bool,
    /// The file that it adds to, locked so that no other run adds to it meanwhile.
    _extended: Option<File>,
}

impl Draft {
    /// The name is the run's own, so a resume takes over what a dead process left.
    pub fn create(path: &Path, run_id: &str, append: bool) -> Result<Draft> {
        let _extended = append.then(|| locked(path)).transpose()?;
        let temporary =
            path.with_file_name(format!(".{}.{}.part", path.file_name().unwrap_or_default().display(), &run_id[..12]));
        let draft = Draft { file: File::create(&temporary)?, temporary, path: path.into(), keep: false, _extended };
        if let Ok(replaced) = fs::metadata(path) {
            draft.file.set_permissions(replaced.permissions())?;
        }
        Ok(draft)
    }
}

fn locked(path: &Path) -> Result<File> {
    loop {
        let file = File::open(path)?;
        file.lock()?;
        // Whoever had the lock may have put another file in its place.
        if file.metadata()?.ino() == path.metadata()?.ino() {
            return Ok(file);
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.keep {
            // Nothing more can be done about a file that won't go.
            let _ = fs::remove_file(&self.temporary);
        }
    }
}
