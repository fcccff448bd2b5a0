//! Shell commands, for workflows and for the sources and targets of mappings.

mod process;
mod quoting;

pub use process::{Failure, Running, Streams, run};
pub use quoting::Script;
