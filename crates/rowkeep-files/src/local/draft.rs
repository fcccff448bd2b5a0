//! A file under a temporary name beside its own, so that it appears whole or not at all.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rowkeep_core::Result;
use rowkeep_core::storage::{Adding, Draft, StoredFile};

const WRITE_BEHIND_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct LocalDraft {
    file: File,
    temporary: PathBuf,
    real: PathBuf,
    is_kept: bool,
    written_behind: Instant,
    /// The file that it adds to, locked so that no other run adds to it meanwhile.
    extended: Option<File>,
    /// What is locked in its place while that file is not there yet.
    stand_in: Option<(PathBuf, File)>,
}

impl LocalDraft {
    pub fn create(path: &Path, run_id: &str, adding: Adding) -> Result<LocalDraft> {
        let path = &path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or(path.into());
        let name = path.file_name().unwrap_or_default().display();
        let stand_in = path.with_file_name(format!(".{name}.lock"));
        let is_new = || adding == Adding::IfThere && !path.exists();
        let stand_in = is_new().then(|| locked(&stand_in, true)).transpose()?.map(|lock| (stand_in, lock));
        let extended = (adding != Adding::No && !is_new()).then(|| locked(path, false)).transpose()?;
        let temporary = path.with_file_name(format!(".{name}.{}.part", &run_id[..12]));
        let draft = LocalDraft {
            file: File::create(&temporary)?,
            temporary,
            real: path.into(),
            is_kept: false,
            written_behind: Instant::now(),
            extended,
            stand_in,
        };
        if let Ok(replaced) = fs::metadata(path) {
            draft.file.set_permissions(replaced.permissions())?;
        }
        Ok(draft)
    }
}

impl Draft for LocalDraft {
    fn file(&self) -> Result<File> {
        Ok(self.file.try_clone()?)
    }

    fn extended(&self) -> Result<Option<Arc<dyn StoredFile>>> {
        self.extended.as_ref().map(|file| super::stored(file.try_clone()?)).transpose()
    }

    fn write_behind(&mut self) {
        if self.written_behind.elapsed() >= WRITE_BEHIND_INTERVAL {
            // SAFETY: the descriptor is open, and the call is given no memory. It only starts writing the whole
            // file's dirty pages, and the final sync reports any error in that.
            unsafe { libc::sync_file_range(self.file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
            self.written_behind = Instant::now();
        }
    }

    fn finish(&mut self) -> Result<()> {
        Ok(self.file.sync_all()?)
    }

    fn start_over(&mut self) -> Result<Arc<dyn StoredFile>> {
        let held = super::stored(File::open(&self.temporary)?)?;
        let permissions = self.file.metadata()?.permissions();
        fs::remove_file(&self.temporary)?;
        self.file = File::create(&self.temporary)?;
        self.file.set_permissions(permissions)?;
        Ok(held)
    }

    fn temporary_path(&self) -> &Path {
        &self.temporary
    }

    fn final_path(&self) -> &Path {
        &self.real
    }

    fn set_kept(&mut self, is_kept: bool) {
        self.is_kept = is_kept;
    }
}

fn locked(path: &Path, may_create: bool) -> Result<File> {
    loop {
        let file = File::options().read(true).append(may_create).create(may_create).open(path)?;
        file.lock()?;
        // Whoever had the lock may have put another file in its place.
        if Some(file.metadata()?.ino()) == path.metadata().ok().map(|now| now.ino()) {
            return Ok(file);
        }
    }
}

impl Drop for LocalDraft {
    fn drop(&mut self) {
        let stand_in = self.stand_in.as_ref().map(|(path, _)| path);
        for path in (!self.is_kept).then_some(&self.temporary).into_iter().chain(stand_in) {
            // Nothing more can be done about a file that won't go.
            let _ = fs::remove_file(path);
        }
    }
}
