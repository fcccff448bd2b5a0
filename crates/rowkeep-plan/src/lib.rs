//! Checks a specification into a plan: every name resolved, every type known, every spelling settled.
//! It does no I/O of its own, and nothing downstream knows where a plan came from.

mod budgets;
mod files;
mod formats;
mod graph;
mod infer;
mod lineage;
mod matching;
mod operations;
mod operators;
mod outputs;
mod parameters;
mod paste;
mod pins;
mod plan;
mod planner;
mod probe;
mod reading_order;
mod rejects;
mod review;
mod schema;
mod shares;
mod source;
mod source_query;
mod splitting;
mod steps;
mod survey;
mod target;
mod transform;
mod unfilled;

pub use infer::Inference;
pub use lineage::{Carried, ColumnId, Entry};
pub use operators::{Environment, OperatorPlan, RunState, SequencePlan};
pub use parameters::{declaration, mapping_parameter, saved_name, saved_names, typed, typed_value, variable_type};
pub use paste::as_glob;
pub use pins::{Edition, Pins, Purpose, SourcePins};
pub use plan::*;
pub use planner::{DEFAULT_MEMORY, Invocation, plan};
pub use probe::{DatabaseProbe, FileFacts, FileSearch, Opening, OutputProbe, Probe, SourceProbe};
pub use reading_order::Parents;
pub use shares::{KeyRanges, Share, SplitPoints};
pub use source::time_zone;
pub use steps::expressions::Formulas;
pub use steps::lookup_operators::LookupPlan;
pub use survey::{Evidence, Reading, given_masks};
