//! The crate's tests, through its public functions.

mod archives;
mod bad_files;
mod corrected;
mod detection;
mod dialects;
mod documents;
mod fixed;
mod fixes;
mod harness;
mod inputs;
mod jsonl;
mod model;
mod parquet_sources;
mod parts;
mod properties;
mod records;
mod signatures;
mod spreadsheets;
mod workbooks;
mod writers;
