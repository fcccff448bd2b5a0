//! A file under a temporary name beside its own, so that it appears whole or not at all.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rowkeep_core::{FileFormat, FileWriter, Result};
use rowkeep_plan::Adding;

/// It is deleted unless it is kept.
pub(super) struct Draft {
    pub file: File,
    pub temporary: PathBuf,
    pub path: PathBuf,
    /// The file that it replaces: `path`, or where that leads if it is a link.
    pub real: PathBuf,
    pub keep: bool,
    /// The file that it adds to, locked so that no other run adds to it meanwhile.
    extended: Option<File>,
    /// What is locked in its place while that file is not there yet.
    stand_in: Option<(PathBuf, File)>,
}

impl Draft {
    /// The name is the run's own, so a resume takes over what a dead process left.
    pub fn create(path: &Path, run_id: &str, adding: Adding) -> Result<Draft> {
        let given = path;
        let path = &path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or(path.into());
        let name = path.file_name().unwrap_or_default().display();
        let stand_in = path.with_file_name(format!(".{name}.lock"));
        let is_new = || adding == Adding::IfThere && !path.exists();
        let stand_in = is_new().then(|| locked(&stand_in, true)).transpose()?.map(|lock| (stand_in, lock));
        let extended = (adding != Adding::No && !is_new()).then(|| locked(path, false)).transpose()?;
        let temporary = path.with_file_name(format!(".{name}.{}.part", &run_id[..12]));
        let draft = Draft {
            file: File::create(&temporary)?,
            temporary,
            path: given.into(),
            real: path.into(),
            keep: false,
            extended,
            stand_in,
        };
        if let Ok(replaced) = fs::metadata(path) {
            draft.file.set_permissions(replaced.permissions())?;
        }
        Ok(draft)
    }

    /// Lets a later group's target write after what an earlier one has finished.
    pub fn continue_in(&mut self, format: &dyn FileFormat) -> Result<Box<dyn FileWriter>> {
        let finished = self.temporary.with_extension("earlier");
        fs::rename(&self.temporary, &finished)?;
        let mut start = || {
            let permissions = self.file.metadata()?.permissions();
            self.file = File::create(&self.temporary)?;
            self.file.set_permissions(permissions)?;
            format.start(self.file.try_clone()?, Some(&finished))
        };
        let writer = start();
        fs::remove_file(&finished)?;
        writer
    }

    pub fn extends(&self) -> bool {
        self.extended.is_some()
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

impl Drop for Draft {
    fn drop(&mut self) {
        let stand_in = self.stand_in.as_ref().map(|(path, _)| path);
        for path in (!self.keep).then_some(&self.temporary).into_iter().chain(stand_in) {
            // Nothing more can be done about a file that won't go.
            let _ = fs::remove_file(path);
        }
    }
}
