//! Keeps the ledger as parcels pass.

use rowkeep_core::{Ledger, Result, StageRows};
use rowkeep_plan::{Plan, StageKind};

use crate::checkpoint::Checkpoint;
use crate::parcel::{Event, Parcel};

#[derive(Clone)]
pub(crate) struct Tally {
    pub ledger: Ledger,
    /// Rows that targets have taken since the last commit, and how many of them were cut.
    pub pending: u64,
    pending_truncated: u64,
}

impl Tally {
    pub fn new(plan: &Plan) -> Tally {
        let stages = plan.stages.iter().map(|stage| StageRows {
            name: stage.name.clone(),
            kind: stage.kind.name().into(),
            ..StageRows::default()
        });
        Tally { ledger: Ledger { stages: stages.collect(), ..Ledger::default() }, pending: 0, pending_truncated: 0 }
    }

    pub fn resumed(plan: &Plan, checkpoint: &Checkpoint) -> Tally {
        let fresh = Tally::new(plan);
        Tally { ledger: checkpoint.ledger.clone().unwrap_or(fresh.ledger), ..fresh }
    }

    pub fn add(&mut self, plan: &Plan, parcel: &Parcel) {
        let Ledger { rows, causes, stages } = &mut self.ledger;
        for entry in &parcel.entries {
            let stage = &mut stages[entry.stage];
            let (own, total) = match (entry.event, &plan.stages[entry.stage].kind) {
                (Event::Received, StageKind::Source) => (&mut stage.received, Some(&mut rows.read)),
                (Event::Received, _) => (&mut stage.received, None),
                (Event::Passed, StageKind::Target(_)) => (&mut stage.out, Some(&mut self.pending)),
                (Event::Passed, _) => (&mut stage.out, None),
                (Event::Filtered, _) => (&mut stage.filtered, Some(&mut rows.filtered)),
                (Event::Truncated, _) => (&mut stage.truncated, Some(&mut self.pending_truncated)),
            };
            for counter in [own].into_iter().chain(total) {
                let count = entry.rows.len() as u64;
                *counter = if entry.taken_back { *counter - count } else { *counter + count };
            }
        }
        for rejected in &parcel.rejects {
            rows.rejected += 1;
            stages[rejected.reject.stage].rejected += 1;
            *causes.entry(rejected.reject.cause()).or_default() += 1;
        }
    }

    /// The rejects that limits count.
    pub fn errors(&self) -> u64 {
        self.ledger.causes.iter().filter(|(cause, _)| cause.is_error()).map(|(_, count)| count).sum()
    }

    pub fn check(&self, plan: &Plan) -> Result<()> {
        self.ledger.check(self.pending, plan.targets().count() == 1)
    }

    pub fn commit(&mut self) {
        self.ledger.rows.applied += std::mem::take(&mut self.pending);
        self.ledger.rows.truncated += std::mem::take(&mut self.pending_truncated);
    }

    pub fn roll_back(&mut self) {
        self.ledger.rows.rolled_back += std::mem::take(&mut self.pending);
        self.pending_truncated = 0;
    }
}
