//! A run in this process's hands: attempts, with a recovery before each but the first, and then its conclusion.

mod begin;
mod publish;
mod recover;

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rowkeep_core::names::count;
use rowkeep_core::{Database, Error, Result};
use rowkeep_plan::Prepared;
use rowkeep_store::{Durability, Halt, Run, RunLock, Status, Store};

use crate::Engine;
use crate::attempt::Attempt;
use crate::checkpoint::Checkpoint;
use crate::control::ATTENTION;
use crate::recipe::Recipe;
use crate::replay::Replayed;
pub(crate) use begin::Beginning;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct Session<'a> {
    pub engine: &'a Engine<'a>,
    pub store: Store,
    pub run: Run,
    pub recipe: Recipe,
    /// The last commit that is known of.
    pub checkpoint: Checkpoint,
    /// Only the process that claimed the checkpoint last can commit.
    pub owner: String,
    /// What a replay loads in place of the sources.
    pub replayed: Option<Arc<Replayed>>,
    error_tables: Option<Box<dyn Database>>,
    _lock: RunLock,
}

impl Session<'_> {
    /// Loads to the end. Without a plan, only the aftermath of the last commit is left to do.
    fn drive(mut self, prepared: Option<Prepared>) -> Run {
        let _watch = self.engine.control.watch(&self.engine.home, self.run.number);
        let (mut next, mut failures) = (Ok(prepared), 0);
        let outcome = loop {
            let commits = self.checkpoint.commits;
            let outcome = next.and_then(|prepared| self.attempt(prepared));
            failures = if self.checkpoint.commits > commits { 1 } else { failures + 1 };
            match outcome {
                Err(error) if error.is_transient() && failures <= self.engine.retries && self.can_recover() => {
                    if let Some(halt) = self.pause(FIRST_PAUSE * 2u32.pow(failures.min(8) - 1)) {
                        break Ok(Some(halt));
                    }
                    next = self.recover();
                    if next.is_ok() {
                        self.warn(format!("it went on from its last commit after this: {error}"));
                    }
                }
                other => break other,
            }
        };
        self.conclude(outcome)
    }

    fn attempt(&mut self, prepared: Option<Prepared>) -> Result<Option<Halt>> {
        self.rewind()?;
        match prepared {
            Some(prepared) => Attempt::run(self, prepared),
            None => Ok(None),
        }
    }

    fn pause(&self, length: Duration) -> Option<Halt> {
        let end = Instant::now() + length.min(LONGEST_PAUSE);
        while Instant::now() < end && self.engine.control.halt().is_none() {
            std::thread::sleep(ATTENTION);
        }
        self.engine.control.halt()
    }

    pub fn warn(&mut self, warning: String) {
        if !self.run.details.warnings.contains(&warning) {
            self.run.details.warnings.push(warning);
        }
    }

    fn conclude(mut self, outcome: Result<Option<Halt>>) -> Run {
        // After a rollback, the files and logs get the rejects that led to it.
        let published = if matches!(outcome, Ok(None)) { self.warn_of_outdated_lines() } else { self.publish() };
        (self.run.status, self.run.error) = match outcome.and_then(|halt| published.map(|()| halt)) {
            Ok(None) => (Status::Succeeded, None),
            Ok(Some(Halt::Stop)) => (Status::Stopped, Some("it was asked to stop".into())),
            Ok(Some(Halt::Abort)) => (Status::Aborted, Some("it was asked to abort".into())),
            Err(error) => (Status::Failed, Some(self.explain(&error))),
        };
        self.run.ended = Some(Timestamp::now());
        for stage in self.run.ledger.stages.clone().iter().filter(|stage| stage.kind == "target" && stage.filtered > 0)
        {
            let rows = count(stage.filtered, "row");
            self.warn(format!("a trigger on {} dropped or rerouted {rows}, counted as filtered", stage.name));
        }
        if let Err(error) = self.store.atomically(Durability::Power, || self.store.save_run(&self.run))
            && self.run.error.is_none()
        {
            (self.run.status, self.run.error) = (Status::Failed, Some(self.explain(&error)));
        }
        self.run
    }

    /// The error, with a word against loading again where that would repeat rows.
    fn explain(&self, error: &Error) -> String {
        let resume = format!("`rowkeep resume {}`", self.run.number);
        if self.checkpoint.finished {
            format!("{error}\nAll rows are committed, so don't load them again: {resume} does what is left.")
        } else if self.run.recovery.committing {
            format!("{error}\nIt is unknown whether the last commit took effect; {resume} finds out.")
        } else {
            error.to_string()
        }
    }
}
