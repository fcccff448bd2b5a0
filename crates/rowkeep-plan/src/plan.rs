//! A checked mapping. Stages refer to each other, and to columns, by position.

use std::path::PathBuf;

use rowkeep_core::fit::{Fitter, Policy};
use rowkeep_core::{Field, Operation, Redaction, Table, Truncation, Writing};

use crate::Pins;

pub struct Plan {
    pub name: String,
    /// Every stage stands after those that feed it.
    pub stages: Vec<Stage>,
    pub limits: Vec<Limit>,
    /// How many source rows each commit covers; all by default.
    pub commit_every: Option<u64>,
    pub error_log: Option<ErrorLog>,
    pub redaction: Redaction,
    /// The files that the sources read, unless one of them can't be read a second time.
    pub inputs: Option<Vec<PathBuf>>,
    pub pins: Pins,
    /// What was found out rather than given, as the flags that would pin it.
    pub inferred: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn targets(&self) -> impl Iterator<Item = (usize, &Target)> {
        self.stages.iter().enumerate().filter_map(|(at, stage)| Some((at, stage.target()?)))
    }
}

pub struct Stage {
    pub name: String,
    /// The columns of the rows that it receives.
    pub fields: Vec<Field>,
    pub policy: Policy,
    pub kind: StageKind,
}

impl Stage {
    pub fn column_names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.name.clone()).collect()
    }

    pub fn target(&self) -> Option<&Target> {
        match &self.kind {
            StageKind::Target(target) => Some(target),
            StageKind::Source => None,
        }
    }
}

pub enum StageKind {
    Source,
    Target(Box<Target>),
}

impl StageKind {
    pub fn name(&self) -> &'static str {
        match self {
            StageKind::Source => "source",
            StageKind::Target(_) => "target",
        }
    }
}

pub struct Target {
    pub from: usize,
    /// The columns that it is sent, in the order of its table.
    pub columns: Vec<Conversion>,
    pub destination: Destination,
    /// What becomes of a row that is marked insert, update or delete, in that order.
    pub treatments: [Treatment; 3],
    pub min_rows: u64,
    pub bad_file: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Treatment {
    Apply(Operation),
    /// Rejected as `operation-not-allowed`, for this reason.
    Refuse(String),
}

/// How one column is filled.
pub struct Conversion {
    /// The position among the stage's fields; `None` gives NULL.
    pub field: Option<usize>,
    pub fitter: Fitter,
    /// Whether updates and deletes find rows by it.
    pub is_key: bool,
}

pub enum Destination {
    Table(TableTarget),
    File { path: PathBuf, append: bool },
}

pub struct TableTarget {
    /// The position among the prepared databases.
    pub connection: usize,
    pub table: Table,
    pub writing: Writing,
    /// The table is only a draft, and is to be created.
    pub create: bool,
    pub truncate: Option<Truncation>,
    pub pre_sql: Option<String>,
    pub post_sql: Option<String>,
}

/// When rejects fail the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// At this many.
    Count(u64),
    /// When they are more than `percent` of the rows so far, from row `from` on and at the end.
    Share { percent: f64, from: u64 },
}

pub enum ErrorLog {
    File(PathBuf),
    /// The PMERR tables of the job's connection with this name.
    Tables {
        connection: String,
        prefix: String,
    },
}
