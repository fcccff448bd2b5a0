//! Makes the operators of one attempt, for any of its threads.

use std::sync::Arc;

use rowkeep_core::Result;
use rowkeep_core::threads::Threads;
use rowkeep_plan::{Plan, RunState};
use rowkeep_probe::Formats;
use rowkeep_steps::Operator;

use crate::origins::Places;

pub(crate) struct Operators {
    pub plan: Arc<Plan>,
    pub state: RunState,
    pub formats: Formats,
    pub places: Places,
    pub is_replay: bool,
    /// For sources and steps.
    pub threads: Threads,
}

impl Operators {
    pub fn new(plan: Plan, formats: Formats, is_replay: bool, threads: &Threads) -> Result<Operators> {
        // Where batches end varies with the number of threads.
        let threads = if plan.depends_on_batch_ends() { Threads::ONE } else { threads.clone() };
        let state = plan.start(&threads)?;
        Ok(Operators { state, plan: Arc::new(plan), formats, places: Places::default(), is_replay, threads })
    }

    /// The threads that rows may wait for as they are read. What has been taken from a pipe must reach the targets
    /// at once, so that a stop loses none of it. A replay decides about each row by what became of earlier ones.
    pub fn reading_threads(&self) -> &Threads {
        if self.plan.files.is_none() || self.is_replay { &Threads::ONE } else { &self.threads }
    }

    /// `None` if the stage passes its rows on as they are.
    pub fn make(&self, stage: usize) -> Result<Option<Operator>> {
        // Replayed rows keep their numbers to the end, so they pass a sort by.
        let only_orders = self.plan.stages[stage].step().is_some_and(|step| step.holds && !step.relates_rows);
        if self.is_replay && only_orders { Ok(None) } else { self.state.operator(&self.plan, stage) }
    }
}
