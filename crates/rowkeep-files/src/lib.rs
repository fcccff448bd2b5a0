//! File formats: sources that read files into chunks of records, writers for file targets, and fix files.

mod bad;
mod csv_writer;
mod delimited;
mod fix;
mod input;
mod lines;
mod parquet_writer;

pub use bad::{BadRecord, BadRow, each_bad_record, read_bad, split_bad_record};
pub use csv_writer::{extend_csv, write_csv};
pub use delimited::{DelimitedOptions, read_delimited, split_record};
pub use fix::{FixFormat, FixWriter, read_fixes, write_fixes};
pub use input::Input;
pub use parquet_writer::{extend_parquet, write_parquet};
