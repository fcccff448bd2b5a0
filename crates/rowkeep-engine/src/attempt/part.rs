//! What an attempt does besides, if it is a part of a gathered run.

use rowkeep_core::Result;
use rowkeep_store::{Durability, PackedRejects};

use super::Attempt;
use crate::checkpoint::Checkpoint;
use crate::parts::{Findings, Part};
use crate::session::Session;

impl Attempt<'_, '_> {
    /// Retracing sends committed rejects down the links of targets again, and this home has never seen them.
    pub(super) fn fetch_verdicts(&mut self) -> Result<()> {
        let Session { part: Some(part), checkpoint, store, run, .. } = &mut *self.session else { return Ok(()) };
        if !self.plan.stages.iter().any(|stage| stage.late) {
            return Ok(());
        }
        let mut stored = 0;
        Findings::read(&mut part.note_store, Part::pages(part.number, checkpoint), &mut |findings| {
            let rejects: Vec<_> = findings.rejects.into_iter().map(|rejected| (rejected.reject, None)).collect();
            let rejects = PackedRejects::new(rejects)?;
            store.atomically(Durability::Process, || store.add_rejects(run.number, stored + 1, &rejects))?;
            stored += rejects.iter().len() as u64;
            Ok(())
        })
    }

    /// Puts the rejects of the open transaction into the note store, and their pages into the checkpoint to come.
    pub(super) fn ship_rejects(&mut self, next: &mut Checkpoint) -> Result<()> {
        let Session { part: Some(part), checkpoint, run, .. } = &mut *self.session else { return Ok(()) };
        self.recorder.flush(run)?;
        next.pages = part.ship(checkpoint, self.destinations.databases.first_mut())?;
        Ok(())
    }

    /// Tells the note store what no commit has told it.
    pub(super) fn report_end(&mut self) -> Result<()> {
        let Session { part: Some(part), checkpoint, owner, recipe, .. } = &mut *self.session else { return Ok(()) };
        part.tell(&self.tally);
        match checkpoint.finished {
            true if recipe.checkpoints.is_empty() => part.note_store.put_checkpoint(part.number, checkpoint),
            true => Ok(()),
            false => part.leave_ending(checkpoint, &self.tally, owner),
        }
    }
}
