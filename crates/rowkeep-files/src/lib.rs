//! File formats: sources that read files into chunks of records, writers for file targets, and fix files.

mod bad;
mod charset;
mod delimited;
mod fix;
mod fixed;
mod guard;
mod in_turn;
mod input;
mod jsonl;
mod lines;
mod output;
mod parquet;
mod rows;
mod workbook;

pub use self::parquet::{parquet_format, read_parquet};
pub use bad::{BadRecord, BadRow, each_bad_record, read_bad, split_bad_record};
pub use delimited::{DelimitedOptions, decode_record, delimited_format, read_delimited, split_record};
pub use fix::{FixFormat, FixWriter, read_fixes, write_fixes};
pub use fixed::{FixedColumn, FixedOptions, fixed_format, read_fixed, split_fixed_record};
use guard::without_panic;
pub use input::Input;
pub use jsonl::{JsonlOptions, jsonl_format, read_jsonl, split_jsonl_record};
pub use output::{OutputColumn, OutputOptions, Quoting};
pub use workbook::{WorkbookOptions, read_workbooks};
