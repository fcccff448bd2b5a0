//! The door to files, databases and other processes. Only the program's entry point knows which formats and drivers exist.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rowkeep_core::fix::Correction;
use rowkeep_core::parts::{Crew, Meanwhile};
use rowkeep_core::{Column, Database, Fault, FileFormat, Operation, Result, Source};
use rowkeep_job::{ColumnLayout, Parallel, SourceSpec, TargetSpec};

use crate::SourcePins;

/// How often a source will be opened. A pipe has to be kept on disk to be read twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passes {
    One,
    Two,
}

pub trait Connectors: Send + Sync {
    /// Opens a source whose paths start at `folder`. `expected` are the names that its header is hoped to have.
    fn open_source(
        &self,
        spec: &SourceSpec,
        folder: &Path,
        expected: &[String],
        passes: Passes,
    ) -> Result<Box<dyn Source>>;

    /// The files that a source reads, or `None` if it can't be read a second time.
    fn source_files(&self, spec: &SourceSpec, folder: &Path) -> Option<Vec<PathBuf>>;

    /// Splits one corrected record of `file`, as the source would have.
    fn split_record(
        &self,
        spec: &SourceSpec,
        pins: &SourcePins,
        file: &str,
        record: &str,
    ) -> Result<(Operation, Vec<Option<String>>), Fault>;

    /// Reads a fix file that was exported with these columns.
    fn read_fixes(&self, path: &Path, columns: &[String]) -> Result<Vec<Correction>>;

    /// The address as it may be stored.
    fn without_password(&self, address: &str) -> String;

    /// What is equal for all spellings of one address.
    fn place_of(&self, address: &str, folder: &Path) -> Option<String>;

    /// `may_create` allows a database file that doesn't exist yet.
    fn connect(&self, address: &str, folder: &Path, may_create: bool) -> Result<Box<dyn Database>>;

    /// Gets processes ready to run parts. It calls `meanwhile` while it waits for them, and gives up if that fails.
    fn crew(&self, parallel: &Parallel, home: &Path, meanwhile: Meanwhile) -> Result<Box<dyn Crew>>;

    /// How the file at `path` is written.
    fn file_format(
        &self,
        spec: &TargetSpec,
        path: &Path,
        columns: &[(Column, ColumnLayout)],
    ) -> Result<Arc<dyn FileFormat>>;
}
