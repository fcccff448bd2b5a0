//! File formats: their extensions, and what planning has to know of each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Delimited,
    /// A PowerCenter reject file.
    Bad,
    /// Fixed-width records, COBOL's among them.
    Fixed,
    /// JSON Lines.
    Jsonl,
    Parquet,
    Xlsx,
    /// A JSON document with a list of objects in it.
    Json,
    Xml,
    /// A workbook of Excel 97 to 2003.
    Xls,
    /// An OpenDocument spreadsheet.
    Ods,
}

/// `orders.csv` of `orders.csv.gz`.
pub(crate) fn without_compression(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((rest, extension)) if ["gz", "zst", "bz2", "xz"].contains(&extension.to_lowercase().as_str()) => rest,
        _ => name,
    }
}

impl Format {
    pub const ALL: [Format; 10] = [
        Format::Delimited,
        Format::Bad,
        Format::Fixed,
        Format::Jsonl,
        Format::Parquet,
        Format::Xlsx,
        Format::Json,
        Format::Xml,
        Format::Xls,
        Format::Ods,
    ];

    pub fn of_extension(name: &str) -> Option<Format> {
        Some(match name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "csv" | "tsv" => Format::Delimited,
            "bad" => Format::Bad,
            "jsonl" | "ndjson" => Format::Jsonl,
            "parquet" => Format::Parquet,
            "xlsx" | "xlsm" => Format::Xlsx,
            "json" | "geojson" => Format::Json,
            "xml" => Format::Xml,
            "xls" => Format::Xls,
            "ods" => Format::Ods,
            _ => return None,
        })
    }

    /// The format of a file that may be compressed.
    pub fn of_source_name(name: &str) -> Option<Format> {
        Format::of_extension(without_compression(name))
    }

    /// Whether one column can hold both numbers as such and numbers that are typed as text.
    pub fn has_numbers_and_text(self) -> bool {
        self.is_json() || self.is_workbook()
    }

    pub fn is_workbook(self) -> bool {
        matches!(self, Format::Xlsx | Format::Xls | Format::Ods)
    }

    /// Whether its values are JSON's, each of its own kind.
    pub fn is_json(self) -> bool {
        matches!(self, Format::Jsonl | Format::Json)
    }

    pub fn name(self) -> &'static str {
        ["delimited", "bad", "fixed", "jsonl", "parquet", "xlsx", "json", "xml", "xls", "ods"][self as usize]
    }

    /// Whether the file declares its columns' types.
    pub fn has_types(self) -> bool {
        self == Format::Parquet
    }

    /// Whether a number is written as one, and not as text in some spelling.
    pub fn keeps_numbers(self) -> bool {
        matches!(self, Format::Jsonl | Format::Json | Format::Parquet | Format::Xlsx)
    }

    /// Whether each record says if it is an insert, an update or a delete.
    pub fn has_operations(self) -> bool {
        self == Format::Bad
    }

    /// Whether columns are known by their places in the record.
    pub fn has_places(self) -> bool {
        self == Format::Fixed
    }

    pub fn can_name_columns(self) -> bool {
        !matches!(self, Format::Bad | Format::Fixed)
    }

    /// Whether it is read from start to end, and so may be compressed as a whole.
    pub fn is_sequential(self) -> bool {
        self != Format::Parquet && !self.is_workbook()
    }

    /// Whether its records have to be looked for first, so that it is read more than once.
    pub fn is_document(self) -> bool {
        matches!(self, Format::Json | Format::Xml)
    }

    pub fn can_be_written(self) -> bool {
        matches!(self, Format::Delimited | Format::Fixed | Format::Jsonl | Format::Parquet | Format::Xlsx)
    }
}
