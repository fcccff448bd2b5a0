//! Checks a specification into a plan: every name resolved, every type known, every spelling settled.
//! Nothing downstream knows where a plan came from.

mod connectors;
mod infer;
mod matching;
mod plan;
mod planner;
mod source;
mod survey;
mod target;

pub use connectors::{Connectors, Passes};
pub use plan::*;
pub use planner::{Prepared, Site, prepare};
