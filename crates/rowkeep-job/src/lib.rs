//! The specification of a run: what to read, where to put it and what to do about bad rows. The flags of
//! `load` become one of these. A key has the name of its flag.

mod columns;
mod mapping;
mod source;
mod target;

pub use columns::{ColumnList, ColumnSpec};
pub use mapping::{Commit, ErrorLog, Errors, Job, Mapping};
pub use source::{Format, SourceSpec};
pub use target::{Mode, TargetSpec};
