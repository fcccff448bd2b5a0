//! What the user may say about a sheet.

use rowkeep_core::parse::Spelling;
use rowkeep_job::{Needs, NullTexts, SourceSpec};

#[derive(Clone, Debug, Default)]
pub struct WorkbookOptions {
    /// A name, or else a position from 1. The first visible sheet if not given.
    pub sheet: Option<String>,
    /// The rows above the header. Detected if not given.
    pub skip: Option<u64>,
    /// The rows at the end that are no records, not counting empty ones.
    pub skip_footer: u64,
    /// Texts lose the blanks around them.
    pub trim: bool,
    pub no_header: bool,
    pub null: NullTexts,
    /// How numbers that are typed as text are spelled. Number cells are given the same decimal mark.
    pub spelling: Spelling,
    pub needs: Needs,
    pub expected: Vec<String>,
    pub ignore_extra: bool,
}

impl WorkbookOptions {
    pub(crate) fn take(keys: &mut SourceSpec, expected: &[String]) -> WorkbookOptions {
        WorkbookOptions {
            sheet: keys.sheet.take(),
            skip: keys.skip.take(),
            no_header: std::mem::take(&mut keys.no_header),
            null: keys.null.take().unwrap_or_default(),
            spelling: keys.spelling(),
            needs: keys.needs.clone(),
            skip_footer: keys.skip_footer.take().unwrap_or(0),
            trim: std::mem::take(&mut keys.trim),
            expected: expected.to_vec(),
            ignore_extra: keys.ignore_extra,
        }
    }
}
