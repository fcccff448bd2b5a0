//! File formats: sources that read files into chunks of records, and writers for file targets.

mod csv_writer;
mod delimited;
mod input;
mod lines;
mod parquet_writer;

pub use csv_writer::write_csv;
pub use delimited::{DelimitedOptions, read_delimited};
pub use input::Input;
pub use parquet_writer::write_parquet;
