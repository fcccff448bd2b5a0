//! Runs a parcel through the stages of the reading thread.

use rowkeep_core::Result;

use super::Graph;
use crate::parcel::Parcel;

impl Graph {
    pub(super) fn run_early(&mut self, parcel: &mut Parcel) -> Result<()> {
        let plan = self.plan.clone();
        for (at, stage) in plan.stages.iter().enumerate().filter(|(_, stage)| !stage.late) {
            self.run_stage(at, parcel, &mut |_, _, _| unreachable!("sql steps are late"))?;
            if stage.target().is_none() {
                self.link(at, parcel)?;
            }
        }
        parcel.passing.retain(|(port, _)| plan.consumers(*port).any(|stage| stage.late));
        parcel.sort();
        Ok(())
    }
}
