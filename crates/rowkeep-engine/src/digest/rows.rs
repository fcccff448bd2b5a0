//! A running digest of the rows that each target has been given, and of those that the ledger has counted elsewhere.
//!
//! A resume computes them anew as it retraces, and goes on only if they come to what the checkpoint has. They cover
//! the rows before they are fitted and judged, so a column may be widened or a constraint dropped in between.

use std::collections::BTreeMap;

use rowkeep_core::Batch;
use rowkeep_core::names::{count, grouped};
use rowkeep_plan::{Plan, Target};
use serde::{Deserialize, Serialize};

use super::running::{Running, hash_rows};
use crate::parcel::{Event, Parcel};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowDigest {
    rows: u64,
    hash: String,
}

/// How much of a stage's rows a retrace has to give again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Nothing,
    Numbers,
    Values,
}

pub(crate) struct RowDigests {
    /// By stage; empty if the run can't commit before its end.
    details: Vec<Detail>,
    running: Vec<Running>,
    /// For each file that is held back until a commit: its stage, and its digest when the transaction began.
    openings: Vec<(usize, Running)>,
}

impl RowDigests {
    pub fn new(plan: &Plan) -> RowDigests {
        let is_held_back = |stage: &usize| plan.may_roll_back() && !plan.stages[*stage].under_link;
        let files = plan.targets().filter(|(_, target)| target.table().is_none()).map(|(stage, _)| stage);
        RowDigests {
            details: if may_be_retraced(plan) { details(plan) } else { Vec::new() },
            running: vec![Running::default(); plan.stages.len()],
            openings: files.filter(is_held_back).map(|stage| (stage, Running::default())).collect(),
        }
    }

    fn detail(&self, stage: usize) -> Detail {
        self.details.get(stage).copied().unwrap_or(Detail::Nothing)
    }

    /// Adds the rows that the parcel is about to deliver.
    pub fn add_deliveries(&mut self, parcel: &Parcel) {
        for delivery in &parcel.deliveries {
            match self.detail(delivery.stage) {
                Detail::Nothing => {}
                Detail::Numbers => self.running[delivery.stage].add_numbers(delivery.received.rows()),
                Detail::Values => self.running[delivery.stage].add_rows(delivery.hashes.as_deref().unwrap_or_default()),
            }
        }
    }

    /// Adds what the sources and steps did with the parcel's rows, once it has passed all of them.
    pub fn add_steps(&mut self, plan: &Plan, parcel: &Parcel) {
        for entry in parcel.entries.iter().filter(|entry| entry.event == Event::Held) {
            if self.detail(entry.stage) > Detail::Nothing {
                self.running[entry.stage].add_numbers(&entry.rows);
            }
        }
        for reject in parcel.rejects.iter().map(|rejected| &rejected.reject) {
            let stage = &plan.stages[reject.stage];
            if !stage.late && stage.target().is_none() && self.detail(reject.stage) > Detail::Nothing {
                self.running[reject.stage].add_numbers(&[reject.row]);
            }
        }
        for (at, stage) in plan.stages.iter().enumerate().filter(|(_, stage)| stage.calls_database()) {
            for (_, batch) in parcel.passing.iter().filter(|(port, _)| stage.inputs.contains(port)) {
                match self.detail(at) {
                    Detail::Nothing => {}
                    Detail::Numbers => self.running[at].add_numbers(batch.rows()),
                    Detail::Values => self.running[at].add_rows(&hash_rows(batch, batch.columns().iter())),
                }
            }
        }
    }

    pub fn begin_transaction(&mut self) {
        for (stage, opening) in &mut self.openings {
            opening.clone_from(&self.running[*stage]);
        }
    }

    /// A file is written anew by each attempt, so its digest must show which transactions it has lost.
    pub fn roll_back(&mut self) {
        for (stage, opening) in &self.openings {
            self.running[*stage].clone_from(opening);
        }
    }

    /// By stage, without those that have had no row.
    pub fn so_far(&self) -> BTreeMap<usize, RowDigest> {
        let begun = self.running.iter().enumerate().filter(|(_, running)| running.rows > 0);
        let digest = |running: &Running| RowDigest { rows: running.rows, hash: format!("{:016x}", running.hash()) };
        begun.map(|(stage, running)| (stage, digest(running))).collect()
    }

    /// How the rows so far differ from the committed ones, in words.
    pub fn difference(&self, plan: &Plan, committed: &BTreeMap<usize, RowDigest>) -> Option<String> {
        let retraced = self.so_far();
        let differing = || (0..plan.stages.len()).filter(|stage| retraced.get(stage) != committed.get(stage));
        let stage = differing().find(|stage| plan.stages[*stage].target().is_some()).or(differing().next())?;
        let [now, then] = [&retraced, committed].map(|digests| digests.get(&stage).map_or(0, |digest| digest.rows));
        let name = &plan.stages[stage].name;
        Some(if now == then {
            format!("the first {} of {name} have other values now, or another order", count(now, "row"))
        } else {
            format!("{name} has {} now where it had {}", count(now, "row"), grouped(then))
        })
    }
}

/// A run with a database can be stopped, which commits what it has read.
fn may_be_retraced(plan: &Plan) -> bool {
    plan.commits_in_parts() || !plan.connections.is_empty()
}

/// A hash of each row that a target has received, if the run needs them. They are made beside the fitting, while
/// the values are in the processor's cache, and so the thread that writes has little to add.
pub(crate) fn hash_received(plan: &Plan, target: &Target, batch: &Batch) -> Option<Vec<u64>> {
    let sent = target.columns.iter().filter_map(|conversion| batch.columns().get(conversion.field?));
    may_be_retraced(plan).then(|| hash_rows(batch, sent))
}

/// What comes of a database's answers need not come again: an `sql` step may return new keys, and another home
/// lacks the verdicts. That does no harm to a table that has its rows, unless a step on the way remembers them.
fn details(plan: &Plan) -> Vec<Detail> {
    let mut details = Vec::new();
    // By stage: what the steps up to it remember, and whether a database has returned values on the way.
    let mut remembered: Vec<Detail> = Vec::new();
    let mut has_returned: Vec<bool> = Vec::new();
    for stage in &plan.stages {
        let feeders = || stage.inputs.iter().map(|port| port.stage);
        let own = match stage.step().filter(|_| stage.late) {
            Some(step) if step.holds || step.relates_rows => Detail::Values,
            Some(step) if step.draws_numbers => Detail::Numbers,
            _ => Detail::Nothing,
        };
        let memory = feeders().map(|feeder| remembered[feeder]).fold(own, Detail::max);
        let gets_returned = feeders().any(|feeder| has_returned[feeder]);
        let follows_answer = feeders().any(|feeder| plan.stages[feeder].late || plan.stages[feeder].target().is_some());
        // A file is written anew, and so are the rows of a connection that missed the last commit.
        let is_file = stage.target().is_some_and(|target| target.table().is_none());
        let is_written_again = is_file || plan.connections.len() > 1;
        details.push(match (follows_answer, is_written_again) {
            (false, _) => Detail::Values,
            (true, true) if gets_returned && is_file => Detail::Values,
            // A row that waited for its parent in vain reaches a link earlier in a retrace, so order can't count.
            (true, true) => memory.max(Detail::Numbers),
            (true, false) => memory,
        });
        remembered.push(memory);
        let call = stage.step().and_then(|step| step.call.as_ref());
        has_returned.push(gets_returned || call.is_some_and(|call| !call.returned.is_empty()));
    }
    details
}
