//! The planner, against a world that is held in memory.

mod choices;
mod mistakes;
mod values;
mod world;
