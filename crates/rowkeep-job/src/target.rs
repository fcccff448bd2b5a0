//! Where a mapping's rows go.

use rowkeep_core::Truncation;
use serde::{Deserialize, Serialize};

use crate::ColumnList;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TargetSpec {
    /// The stage that feeds it.
    pub from: String,
    /// The name of a connection, for a table.
    pub connection: Option<String>,
    pub table: Option<String>,
    /// The file to write; its extension tells the format.
    pub file: Option<String>,
    /// The columns to write, with their types for a file or a new table.
    pub columns: Option<ColumnList>,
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
    /// Empty the table first, in the same transaction.
    pub truncate: Option<Truncation>,
    /// Fail if fewer rows are applied; 1 by default with `truncate`.
    pub min_rows: Option<u64>,
    /// SQL, or `@FILE`, to run before the first row.
    pub pre_sql: Option<String>,
    /// SQL, or `@FILE`, to run after the last row.
    pub post_sql: Option<String>,
    /// The reject file; `BadFiles/<target>.bad` in the home by default.
    pub bad_file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Insert,
    Update,
    Upsert,
    Delete,
}
