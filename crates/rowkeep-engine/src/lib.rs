//! Runs plans. One thread reads and converts, one writes and commits, and one records rejects; bounded
//! queues join them. The engine names no driver and no file format.

mod attempt;
mod control;
mod destinations;
mod flow;
mod limits;
mod outputs;
mod parcel;
mod recorder;
mod session;
mod tally;

pub use control::{Control, Halt};
pub use session::{Engine, Progress, Request};
