//! Jobs and their mappings.

use indexmap::IndexMap;
use rowkeep_core::fit::Policy;
use rowkeep_core::parse::Rounding;
use serde::{Deserialize, Serialize};

use crate::{SourceSpec, TargetSpec};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Job {
    /// The version of the job format.
    pub version: u32,
    /// Database addresses by name.
    pub connections: IndexMap<String, String>,
    pub mappings: IndexMap<String, Mapping>,
}

impl Job {
    pub const VERSION: u32 = 1;
}

/// Sources, and the targets that their rows flow to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    pub sources: IndexMap<String, SourceSpec>,
    pub targets: IndexMap<String, TargetSpec>,
    pub errors: Errors,
    pub commit: Commit,
}

/// What to do about bad rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Errors {
    /// What happens to a value that doesn't fit.
    pub policy: Option<Policy>,
    /// How decimals are dropped under `truncate-or-reject`.
    pub rounding: Option<Rounding>,
    /// Fail at this many rejects.
    pub abort_after: Option<u64>,
    /// Fail when more than this percentage of the rows so far are rejects.
    pub abort_percent: Option<f64>,
    /// The row from which `abort_percent` is checked; 1000 by default.
    pub abort_percent_from: Option<u64>,
    /// Where to keep a row error log, beside the reject file.
    pub error_log: Option<ErrorLog>,
    /// The file of `error_log: file`; `BadFiles/PMError.log` in the home by default.
    pub error_log_file: Option<String>,
    /// What the names of the PMERR tables begin with.
    pub error_log_prefix: Option<String>,
    /// The connection of the PMERR tables; the target's by default.
    pub error_log_connection: Option<String>,
    /// Columns whose values are masked in summaries, logs and mail.
    pub redact: Vec<String>,
}

impl Errors {
    /// Takes the settings that `other` gives in place of its own.
    pub fn overlay(&mut self, other: &Errors) {
        macro_rules! take {
            ($($key:ident),*) => { $(self.$key = other.$key.clone().or(self.$key.take());)* };
        }
        take!(policy, rounding, abort_after, abort_percent, abort_percent_from);
        take!(error_log, error_log_file, error_log_prefix, error_log_connection);
        self.redact.extend(other.redact.iter().cloned());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorLog {
    None,
    File,
    Database,
}

/// When to commit. By default a run is one transaction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Commit {
    /// Commit after each so many source rows.
    pub every: Option<u64>,
    /// Where commits note their position; `rowkeep_checkpoints` by default.
    pub checkpoint_table: Option<String>,
}

impl Commit {
    pub const CHECKPOINT_TABLE: &str = "rowkeep_checkpoints";

    pub fn checkpoint_table(&self) -> &str {
        self.checkpoint_table.as_deref().unwrap_or(Commit::CHECKPOINT_TABLE)
    }
}
