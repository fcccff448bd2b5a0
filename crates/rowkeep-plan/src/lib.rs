//! Checks a specification into a plan: every name resolved, every type known, every spelling settled.
//! Nothing downstream knows where a plan came from.

mod budgets;
mod connectors;
mod files;
mod formats;
mod graph;
mod infer;
mod lineage;
mod look_ahead;
mod matching;
mod operations;
mod outputs;
mod parameters;
mod paste;
mod pins;
mod plan;
mod planner;
mod reading_order;
mod review;
mod schema;
mod shares;
mod source;
mod source_query;
mod splitting;
mod steps;
mod survey;
mod target;
mod unfilled;

pub use connectors::{Connectors, Passes, RecordSplitter};
pub use lineage::{Carried, ColumnId, Entry};
pub use parameters::{
    FOLDERS, declaration, mapping_parameter, saved_name, saved_names, service, surroundings, typed, typed_value,
    variable_type,
};
pub use paste::as_glob;
pub use pins::{Edition, Pins, Purpose, SourcePins};
pub use plan::*;
pub use planner::{DEFAULT_MEMORY, Input, Prepared, Site, Supply, prepare};
pub use reading_order::Parents;
pub use shares::{KeyRanges, Share, SplitPoints};
pub use source::time_zone;
pub use survey::given_masks;
pub use target::can_be_replaced;
