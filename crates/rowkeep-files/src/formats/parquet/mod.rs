//! Parquet files.

mod bands;
mod groups;
mod leaves;
mod ranges;
mod reader;
mod text;
mod writer;

pub use reader::read_parquet;
pub use writer::parquet_format;
