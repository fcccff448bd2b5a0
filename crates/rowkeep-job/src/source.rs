//! Where a mapping's rows come from.

use indexmap::IndexMap;
use rowkeep_core::parse::DecimalMark;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSpec {
    /// The files to read, in order.
    pub file: Vec<String>,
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
}
