//! Where a mapping's rows go.

use indexmap::IndexMap;
use rowkeep_core::Truncation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ColumnList, Errors, Expression, RejectLink, ShellCommand};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TargetSpec {
    /// The stage that feeds it.
    pub from: String,
    /// The name of a connection, for a table.
    pub connection: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    /// The file to write; its extension tells the format.
    pub file: Option<String>,
    /// A command that reads the rows from its standard input.
    pub command: Option<ShellCommand>,
    /// The columns to write, with their types for a file or a new table.
    pub columns: Option<ColumnList>,
    /// The only columns to take from the input.
    pub only: Vec<String>,
    /// Columns to fill by expressions.
    pub map: IndexMap<String, Expression>,
    /// Create the table if it is missing.
    pub create: bool,
    /// Whether columns that the target lacks are dropped, or refused.
    pub ignore_extra: Option<bool>,
    /// Refuse an input that lacks any of the target's columns.
    pub all_columns: bool,
    /// What to do with every row; by default, what the row is marked with.
    pub mode: Option<Mode>,
    /// The columns by which updates and deletes find rows; the primary key by default.
    pub key: Vec<String>,
    /// Whether rows marked insert are taken; true by default.
    pub insert: Option<bool>,
    /// What is done with rows marked update.
    pub update: UpdateMode,
    /// Whether rows marked delete are taken; true by default.
    pub delete: Option<bool>,
    /// What becomes of an update or a delete that finds no row.
    pub no_match: NoMatch,
    /// Empty the table first, in the same transaction.
    pub truncate: Truncate,
    /// Fail if fewer rows are applied; 1 by default with `truncate`.
    pub min_rows: Option<u64>,
    /// SQL, or `@FILE`, to run before the first row.
    pub pre_sql: Option<String>,
    /// SQL, or `@FILE`, to run after the last row.
    pub post_sql: Option<String>,
    /// The reject file; `BadFiles/<target>.bad` in the home by default.
    pub bad_file: Option<String>,
    /// Overrides the mapping's settings; its limits count this stage's rejects.
    pub errors: Option<Errors>,
    pub reject_link: Option<RejectLink>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Insert,
    Update,
    Upsert,
    Delete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UpdateMode {
    #[default]
    Update,
    Insert,
    UpdateElseInsert,
    Off,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NoMatch {
    #[default]
    Reject,
    Ignore,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Truncate {
    #[default]
    False,
    #[serde(alias = "truncate")]
    True,
    Delete,
}

impl Truncate {
    pub fn how(self) -> Option<Truncation> {
        match self {
            Truncate::False => None,
            Truncate::True => Some(Truncation::Truncate),
            Truncate::Delete => Some(Truncation::Delete),
        }
    }
}
