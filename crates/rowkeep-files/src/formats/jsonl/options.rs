//! What the user may say about JSON records.

use rowkeep_core::parse::DecimalMark;
use rowkeep_job::{MissingKeys, Needs, NullTexts, SourceSpec};

#[derive(Clone, Debug, Default)]
pub struct JsonlOptions {
    /// The keys that it is hoped to have, the declared ones among them.
    pub expected: Vec<String>,
    /// These are fields even if no line has them.
    pub declared: Vec<String>,
    pub ignore_extra: bool,
    /// The mark of the numbers in strings. JSON's own are given the same, so that a column has one spelling.
    pub decimal: DecimalMark,
    /// The strings that mean NULL.
    pub null: NullTexts,
    pub empty_is_null: bool,
    pub encoding: Option<String>,
    pub skip: u64,
    pub max_record: Option<usize>,
    pub missing_keys: Option<MissingKeys>,
    pub needs: Needs,
    /// Read this many bytes at a time. It changes no result.
    pub chunk_bytes: Option<usize>,
}

impl JsonlOptions {
    pub(crate) fn take(keys: &mut SourceSpec, expected: &[String]) -> JsonlOptions {
        let (hoped, declared) = keys.hoped_keys(expected);
        JsonlOptions {
            expected: hoped,
            declared,
            ignore_extra: keys.ignore_extra,
            decimal: keys.decimal.unwrap_or_default(),
            null: keys.null.take().unwrap_or_default(),
            empty_is_null: keys.empty_is_null.take().unwrap_or(false),
            encoding: keys.encoding.take(),
            skip: keys.skip.take().unwrap_or(0),
            max_record: keys.max_record.take(),
            missing_keys: keys.missing_keys.take(),
            needs: keys.needs.clone(),
            chunk_bytes: None,
        }
    }
}
