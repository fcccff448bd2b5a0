//! The crate's tests, through its public functions.

mod detection;
mod harness;
mod inputs;
mod model;
mod properties;
mod records;
mod writers;
