//! Where a rejected row's values came from, so that a replay can work them out again. All of it is stored.
//!
//! An *anchor* is the last point on a row's way from which the steps can simply be run again: a source, or a step
//! that holds, multiplies or remembers rows. A replay lets the row enter there, with the values that it had there.
//! Stages go by their labels, such as `target orders`, since those are the same in a run and in its replays.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Operation, Reject};

pub fn label(kind: &str, name: &str) -> Arc<str> {
    format!("{kind} {name}").into()
}

/// A column, known by the stage that made it. It stays the same where a later step renames it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Birth {
    pub stage: Arc<str>,
    pub column: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub stage: Arc<str>,
    /// Which of the stage's outputs it is.
    pub outlet: usize,
}

/// A hash of a row as it reached a *sink*: a target, or a step that must not get the row twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub sink: Arc<str>,
    pub hash: u64,
}

pub type BornValue = (Birth, Option<String>);

/// What a reject's own values don't tell of its row's way through the mapping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The row's anchor, and its operation and values there.
    pub anchor: Option<Anchor>,
    pub operation: Operation,
    pub values: Vec<Option<String>>,
    /// The numbers that sequences gave it. Other targets may refer to it by them.
    pub numbers: Vec<BornValue>,
    /// Where its way forks: every sink that it reached, whether that took it or not.
    pub arrivals: Vec<Arrival>,
    /// The arrival that this reject is.
    pub refused: Option<Arrival>,
}

/// How the rejects of one stage can be replayed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageLineage {
    /// Why they can't.
    pub obstacle: Option<String>,
    /// A target that they reach, and that updates or deletes by key, so that the order of rows matters to it.
    pub keyed_target: Option<String>,
    /// One for each anchor that a row can come from. The last has none: it enters at the stage itself.
    pub ways: Vec<Way>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Way {
    pub anchor: Option<Anchor>,
    /// The columns that the stage receives, and then those of the anchor that are not among them.
    pub columns: Vec<WayColumn>,
    /// A reject's own values are all that a replay needs, so it has no trace.
    pub is_complete: bool,
    /// One row can reach several sinks.
    pub forks: bool,
    /// One of those that relates rows to each other.
    pub relating_sink: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WayColumn {
    pub name: String,
    pub birth: Birth,
    /// Its position among the values that enter, unless it is worked out after that.
    pub entering: Option<usize>,
    /// A step computed it, or looked it up.
    pub is_derived: bool,
    /// The name of a stage that has used its value, and that a replay doesn't run again.
    pub used_by: Option<String>,
}

impl StageLineage {
    /// The position of the reject's way among `ways`.
    pub fn way_of(&self, reject: &Reject) -> usize {
        let anchor = reject.trace.as_ref().and_then(|trace| trace.anchor.as_ref());
        let is_its = |way: &Way| match anchor {
            Some(anchor) => way.anchor.as_ref() == Some(anchor),
            None => way.is_complete && reject.values.is_some(),
        };
        self.ways.iter().position(is_its).unwrap_or(self.ways.len() - 1)
    }
}
