//! Finds the files of a source: by names and globs, from a list, or by running a command.

use std::fs::File;
use std::path::{Path, PathBuf};

use rowkeep_core::{Context, Result, bail};
use rowkeep_job::{Place, ShellCommand, SourceSpec};

use crate::Purpose;
use crate::planner::Planner;
use crate::schema::{At, Checked, mistake};

const LONGEST_LIST: u64 = 16 << 20;

/// The key that a source's files come from.
pub(crate) fn key_of(spec: &SourceSpec) -> &'static str {
    match spec {
        SourceSpec { file_list: Some(_), .. } => "file_list",
        SourceSpec { command: Some(_), .. } => "command",
        SourceSpec { files_from_command: Some(_), .. } => "files_from_command",
        _ => "file",
    }
}

impl Planner<'_> {
    pub fn files(&mut self, name: &str, spec: &SourceSpec, place: &Place) -> Checked<Vec<String>> {
        if let Some(command) = &spec.command {
            return Ok(vec![self.output_of(name, command, place)?.to_string_lossy().into()]);
        }
        let folder =
            spec.folder.as_deref().map(|it| self.parameters.paste(it).map(PathBuf::from)).transpose().at(place)?;
        if let Some(command) = &spec.files_from_command {
            let list = self.output_of(name, command, place)?;
            return listed(&list, &folder.unwrap_or_default()).context(|| "the command's output").at(place);
        }
        let Some(written) = &spec.file_list else { return self.matching(&spec.file, place) };
        let list = PathBuf::from(self.parameters.paste(written).at(place)?);
        if matches!(self.purpose, Purpose::Check { .. }) {
            return Err(Vec::new());
        }
        let beside = folder.as_deref().or(list.parent()).unwrap_or(&list);
        listed(&self.site.folder.join(&list), beside).context(|| list.display()).at(place)
    }

    /// Runs a command to its end, so that its failure is known before anything is committed, and a resume finds
    /// the same data.
    fn output_of(&mut self, name: &str, command: &ShellCommand, place: &Place) -> Checked<PathBuf> {
        let script = self.parameters.script(command).at(place)?;
        if matches!(self.purpose, Purpose::Check { .. }) {
            return Err(Vec::new());
        }
        let (path, output) = self.spool_file(name).context(|| "can't keep the command's output").at(place)?;
        let ran = rowkeep_shell::run(&script, self.site.folder, None, Some(output), self.site.is_halted);
        ran.map(|()| path).map_err(|error| error.within(name).of_broken_input()).at(place)
    }

    fn spool_file(&mut self, name: &str) -> Result<(PathBuf, File)> {
        let spool = match self.spool.take() {
            Some(spool) => spool,
            None => {
                rowkeep_steps::spill::make_private(&self.plan.budget.folder)?;
                tempfile::tempdir_in(&self.plan.budget.folder)?
            }
        };
        let path = self.spool.insert(spool).path().join(format!("{}.out", name.replace('/', "_")));
        Ok((path.clone(), File::create(path)?))
    }

    /// The files that names and globs stand for, each glob's in the order of their names.
    fn matching(&self, patterns: &[String], place: &Place) -> Checked<Vec<String>> {
        let mut files = Vec::new();
        for written in patterns {
            let pattern = self.parameters.paste(written).at(place)?;
            let folder = self.site.folder;
            let before = files.len();
            if matches!(self.purpose, Purpose::Check { reads_headers: false }) {
                return Err(Vec::new());
            }
            let glob = self.parameters.paste_glob(written).at(place)?;
            if let Some(glob) = glob.filter(|_| !folder.join(&pattern).exists()) {
                let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(glob);
                let found = glob::glob(&whole.to_string_lossy()).context(|| &pattern).at(place)?;
                let found = found.collect::<Result<Vec<_>, _>>().context(|| &pattern).at(place)?;
                let found = found.into_iter().filter(|path| !path.is_dir());
                files.extend(
                    found.map(|path| path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned()),
                );
            } else {
                files.push(pattern.clone());
            }
            if matches!(self.purpose, Purpose::Check { .. })
                && !files.get(before).is_some_and(|file| folder.join(file).is_file())
            {
                return Err(Vec::new());
            }
            if files.len() == before {
                return mistake(place, format_args!("no file matches {pattern}"));
            }
        }
        Ok(files)
    }
}

/// The paths in a list, where a relative one starts `beside` it.
fn listed(list: &Path, beside: &Path) -> Result<Vec<String>> {
    if list.metadata()?.len() > LONGEST_LIST {
        bail!("a list of files may have {} MiB; is this the data itself?", LONGEST_LIST >> 20);
    }
    let text = std::fs::read_to_string(list)?;
    let names = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|name| !name.is_empty());
    let files: Vec<String> = names.map(|name| beside.join(name).to_string_lossy().into()).collect();
    if files.is_empty() {
        bail!("it names no file");
    }
    Ok(files)
}
