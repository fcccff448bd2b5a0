//! Where a mapping's rows come from.

use indexmap::IndexMap;
use rowkeep_core::parse::DecimalMark;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ColumnList, Errors, RejectLink, ShellCommand};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSpec {
    /// The files to read, in order: paths or globs.
    pub file: Vec<String>,
    /// A file that names the files to read, one a line.
    pub file_list: Option<String>,
    /// A command that prints the data.
    pub command: Option<ShellCommand>,
    /// A command that prints the names of the files to read, one a line.
    pub files_from_command: Option<ShellCommand>,
    /// The name of a connection, for `table` or `query`.
    pub connection: Option<String>,
    pub schema: Option<String>,
    pub table: Option<String>,
    /// An SQL condition on `table`.
    #[serde(rename = "where")]
    pub condition: Option<String>,
    pub query: Option<String>,
    /// Types for its columns; a delimited file's other columns are text.
    pub columns: Option<ColumnList>,
    /// A column to add, with the name of the row's file.
    pub file_name_column: Option<String>,
    /// The files' format; by the first one's extension by default.
    pub format: Option<Format>,
    /// What separates fields; found from the header by default.
    pub delimiter: Option<String>,
    /// The quote character, or `none`.
    pub quote: Option<String>,
    /// The character that takes the next one literally.
    pub escape: Option<String>,
    /// How many lines stand above the header.
    pub skip: Option<u64>,
    /// The first line is data.
    pub no_header: bool,
    /// Unquoted text that means NULL.
    pub null: Option<String>,
    /// The character set; UTF-8 by default.
    pub encoding: Option<String>,
    /// The longest record, in bytes; 16 MiB by default.
    pub max_record: Option<usize>,
    /// `MASK` for all date columns, or `COLUMN=MASK` for one.
    pub date_format: Vec<String>,
    /// The decimal mark.
    pub decimal: Option<DecimalMark>,
    /// The zone of times without an offset; UTC by default.
    pub time_zone: Option<String>,
    /// New names for headers.
    pub rename: IndexMap<String, String>,
    /// Drop the values that stand under no header, instead of rejecting their records.
    pub ignore_extra: bool,
    /// Overrides the mapping's settings; its limits count this stage's rejects.
    pub errors: Option<Errors>,
    pub reject_link: Option<RejectLink>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Delimited,
    /// A PowerCenter reject file.
    Bad,
}

impl SourceSpec {
    /// In how many ways it names files or their contents.
    pub fn file_keys(&self) -> usize {
        let given = [
            !self.file.is_empty(),
            self.file_list.is_some(),
            self.command.is_some(),
            self.files_from_command.is_some(),
        ];
        given.into_iter().filter(|is_given| *is_given).count()
    }

    pub fn format(&self) -> Format {
        let name = self.file.first().map(|file| file.to_lowercase()).unwrap_or_default();
        let is_bad = name.trim_end_matches(".gz").trim_end_matches(".zst").ends_with(".bad");
        self.format.unwrap_or(if is_bad { Format::Bad } else { Format::Delimited })
    }
}
