//! Says how a source's files are to be found, with the values of their names.

use std::path::PathBuf;

use rowkeep_core::Result;
use rowkeep_job::{FileLocation, SourceSpec};

use crate::FileSearch;
use crate::parameters::Parameters;

impl Parameters {
    pub fn file_search(&self, spec: &SourceSpec, location: FileLocation) -> Result<FileSearch> {
        let folder = || spec.folder.as_deref().map(|it| self.paste(it).map(PathBuf::from)).transpose();
        Ok(match location {
            FileLocation::Named(names) => {
                let pasted = names.iter().map(|name| Ok((self.paste(name)?, self.paste_glob(name)?)));
                FileSearch::Named(pasted.collect::<Result<_>>()?)
            }
            FileLocation::Listed(list) => {
                let list = PathBuf::from(self.paste(list)?);
                let beside = folder()?.unwrap_or_else(|| list.parent().unwrap_or(&list).into());
                FileSearch::Listed { list, beside }
            }
            FileLocation::Command(command) => FileSearch::Command(self.script(command)?),
            FileLocation::ListedByCommand(command) => {
                FileSearch::ListedByCommand { command: self.script(command)?, folder: folder()?.unwrap_or_default() }
            }
        })
    }
}
