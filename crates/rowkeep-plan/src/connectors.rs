//! The door to files and databases. Only the program's entry point knows which formats and drivers exist.

use std::fs::File;
use std::path::Path;

use rowkeep_core::{Column, Database, FileWriter, Result, Source};
use rowkeep_job::SourceSpec;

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

    /// `may_create` allows a database file that doesn't exist yet.
    fn connect(&self, address: &str, folder: &Path, may_create: bool) -> Result<Box<dyn Database>>;

    /// Whether the format that the path's extension names stores types; an error if it names none.
    fn is_typed_file(&self, path: &Path) -> Result<bool>;

    /// Writes into `file` in the format of `path`.
    fn write_file(&self, path: &Path, file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>>;
}
