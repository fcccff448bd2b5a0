//! The run store, in a scratch home.

mod appends;
mod rejects;
mod runs;
mod scratch;
