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
}
