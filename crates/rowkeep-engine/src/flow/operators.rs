//! Makes the operators of one attempt, for any of its threads.

use std::sync::Arc;

use rowkeep_core::Result;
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
}

impl Operators {
    pub fn new(plan: Plan, formats: Formats, places: Places, is_replay: bool) -> Result<Operators> {
        Ok(Operators { state: plan.start()?, plan: Arc::new(plan), formats, places, is_replay })
    }

    /// `None` if the stage passes its rows on as they are.
    pub fn make(&self, stage: usize) -> Result<Option<Operator>> {
        // Replayed rows keep their numbers to the end, so they pass a sort by.
        let only_orders = self.plan.stages[stage].step().is_some_and(|step| step.holds && !step.relates_rows);
        if self.is_replay && only_orders { Ok(None) } else { self.state.operator(&self.plan, stage) }
    }
}
