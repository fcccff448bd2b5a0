//! The entries of PowerCenter's row error log, which go into its PMERR tables or its flat file.

use jiff::Timestamp;

/// One run of a mapping.
#[derive(Clone, Debug, PartialEq)]
pub struct ErrorSession {
    /// The run's random id, for `REPOSITORY_GID`. Sessions that share it share a `WORKFLOW_RUN_ID`.
    pub run_id: String,
    /// Tells the sessions of one run apart, from 1.
    pub instance: u64,
    pub started: Timestamp,
    pub repository: String,
    pub folder: String,
    pub workflow: String,
    pub name: String,
    pub mapping: String,
    pub stages: Vec<ErrorStage>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ErrorStage {
    pub name: String,
    /// `name:type, name:type`.
    pub columns: String,
    /// The source that its rows come from and that source's columns, where there is just one.
    pub source: Option<(String, String)>,
}

/// One reject.
#[derive(Clone, Debug, PartialEq)]
pub struct ErrorRow {
    /// The position among the session's stages.
    pub stage: usize,
    /// Unique within the session and stage.
    pub row: u64,
    /// `D:12|N:|T:text`.
    pub data: String,
    pub source: Option<SourceRow>,
    /// At least one.
    pub errors: Vec<LoggedError>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourceRow {
    pub row: u64,
    pub operation: crate::Operation,
    pub data: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoggedError {
    pub at: Timestamp,
    /// PowerCenter's message number.
    pub code: u32,
    pub message: String,
    pub kind: ErrorKind,
}

/// The numbers are those of `ERROR_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Reader = 1,
    Writer = 2,
    Transformation = 3,
}
