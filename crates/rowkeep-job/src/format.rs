//! File formats: their extensions, and which keys mean something for each.

use rowkeep_core::{Result, bail};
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
}

/// Keys, and the only formats that they are for.
pub(crate) type Scopes = &'static [(&'static [&'static str], &'static [Format])];

impl Format {
    pub fn of_extension(name: &str) -> Option<Format> {
        Some(match name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "csv" | "tsv" => Format::Delimited,
            "bad" => Format::Bad,
            "jsonl" | "ndjson" => Format::Jsonl,
            "parquet" => Format::Parquet,
            "xlsx" | "xlsm" => Format::Xlsx,
            _ => return None,
        })
    }

    /// Whether one column can hold both numbers as such and numbers that are typed as text.
    pub fn has_numbers_and_text(self) -> bool {
        matches!(self, Format::Jsonl | Format::Xlsx)
    }

    pub fn name(self) -> &'static str {
        ["delimited", "bad", "fixed", "jsonl", "parquet", "xlsx"][self as usize]
    }

    /// Refuses a key of `spec` that would be passed over without a word.
    pub(crate) fn check_keys<S: Serialize + Default>(self, spec: &S, scopes: Scopes) -> Result<()> {
        for (keys, formats) in scopes.iter().filter(|(_, formats)| !formats.contains(&self)) {
            if let Some(key) = first_given(spec, keys)? {
                let formats: Vec<_> = formats.iter().map(|format| format.name()).collect();
                bail!("`{key}` is for the format {}, and this is {}", formats.join(" or "), self.name());
            }
        }
        Ok(())
    }
}

/// The first of `keys` that doesn't have its default in `spec`.
pub(crate) fn first_given<'a, S: Serialize + Default>(spec: &S, keys: &[&'a str]) -> Result<Option<&'a str>> {
    let given = serde_json::to_value(spec)?;
    let default = serde_json::to_value(S::default())?;
    Ok(keys.iter().copied().find(|&key| given[key] != default[key]))
}
