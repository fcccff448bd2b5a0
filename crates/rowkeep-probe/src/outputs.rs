//! Answers the planner's questions about the files that a run writes.

use std::path::{Path, PathBuf};

use rowkeep_core::storage::FileKind;
use rowkeep_core::{Context, Result, bail};
use rowkeep_job::{Format, NOWHERE, TargetSpec};
use rowkeep_plan::{FileTarget, OutputProbe};

use crate::{Depth, LiveProbe};

impl OutputProbe for LiveProbe<'_> {
    fn check_target(&self, spec: &TargetSpec, format: Option<Format>) -> Result<()> {
        self.site.connectors.check_target(spec, format)
    }

    fn check_destination(&self, path: &Path, makes_folder: bool) -> Result<()> {
        let storage = self.site.connectors.storage();
        let is_folder = |path: &Path| storage.kind_of(path) == Some(FileKind::Folder);
        // An earlier task may yet make the folder of a job that is only checked.
        let has_folder = makes_folder || self.depth != Depth::Everything || path.parent().is_some_and(is_folder);
        if is_folder(path) || !has_folder {
            bail!("it is a folder, or its folder doesn't exist");
        }
        if path != Path::new(NOWHERE) && !storage.can_be_replaced(path) {
            bail!(
                "it is a pipe, a device or an open stream, and a target is written whole and then renamed; name a \
                 file, or in a job give the target a `command`"
            );
        }
        Ok(())
    }

    fn check_format(&mut self, stage: usize, file: &FileTarget) -> Result<()> {
        self.formats.insert(stage, self.site.connectors.file_format(&file.keys, &file.path, &file.columns)?);
        Ok(())
    }

    /// Reject files and logs are local, as the home is.
    fn check_appendable(&self, path: &Path, written: &str) -> Result<()> {
        if path.is_dir() || path.ancestors().skip(1).any(Path::is_file) {
            bail!("{written} is a folder, or lies inside a file");
        }
        if path.is_file() {
            std::fs::File::options().append(true).open(path).context(|| format!("can't write {written}"))?;
        }
        Ok(())
    }

    fn is_among(&self, path: &Path, others: &[PathBuf]) -> bool {
        let storage = self.site.connectors.storage();
        let identity = |path: &Path| storage.look(path).ok()?.map(|info| info.identity);
        // A glob may give thousands of files, so each costs one look at most.
        match identity(path) {
            Some(own) => others.iter().any(|other| identity(other) == Some(own)),
            None => {
                others.iter().any(|other| other.file_name() == path.file_name() && storage.is_same_file(other, path))
            }
        }
    }
}
