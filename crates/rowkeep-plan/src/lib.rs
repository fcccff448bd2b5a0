//! Checks a specification into a plan: every name resolved, every type known, every spelling settled.
//! Nothing downstream knows where a plan came from.

mod connectors;
mod infer;
mod matching;
mod operations;
mod outputs;
mod pins;
mod plan;
mod planner;
mod source;
mod survey;
mod target;

pub use connectors::{Connectors, Passes};
pub use pins::{Pins, Purpose, SourcePins};
pub use plan::*;
pub use planner::{Prepared, Site, prepare};
