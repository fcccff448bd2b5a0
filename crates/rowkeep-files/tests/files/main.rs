//! The crate's tests, through its public functions.

mod bad_files;
mod corrected;
mod detection;
mod fixes;
mod harness;
mod inputs;
mod model;
mod properties;
mod records;
mod workbooks;
mod writers;
