//! The writing thread: takes parcels in order, writes them, counts them and commits.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rowkeep_core::{Error, Result, bail, mishap};
use rowkeep_plan::{Plan, Prepared};
use rowkeep_store::{Durability, Halt, Store};

use crate::checkpoint::Checkpoint;
use crate::control::ATTENTION;
use crate::destinations::Destinations;
use crate::flow::{self, Message, Pace};
use crate::outputs::Outputs;
use crate::parcel::Parcel;
use crate::recorder::Recorder;
use crate::session::Session;
use crate::tally::Tally;
use crate::{Progress, limits};

/// How often a run without rejects tells the store its counts.
const HEARTBEAT: Duration = Duration::from_millis(500);

pub(crate) struct Attempt<'s, 'a> {
    session: &'s mut Session<'a>,
    plan: &'s Plan,
    destinations: Destinations<'s>,
    recorder: Recorder,
    tally: Tally,
    /// The number of the last input row that is dealt with.
    through: u64,
    recorded_at: Instant,
}

impl Attempt<'_, '_> {
    /// Loads from the session's checkpoint until the end of the input or a halt. Whatever the result, no
    /// transaction stays open, and the run's ledger is up to date.
    pub fn run(session: &mut Session, prepared: Prepared) -> Result<Option<Halt>> {
        let Prepared { plan, mut sources, databases } = prepared;
        let (plan, engine, through) = (Arc::new(plan), session.engine, session.checkpoint.through);
        if let Some(replayed) = &session.replayed {
            sources[0].1 = replayed.clone().source(engine, &plan)?;
        }
        let commit_every = plan.commit_every.filter(|_| !session.run.details.dry_run);
        let parcels =
            flow::start(plan.clone(), sources, Pace { skip: through, batch_rows: engine.batch_rows, commit_every });
        let outputs = Outputs::new(plan.clone(), session)?;
        let mut attempt = Attempt {
            plan: &plan,
            destinations: Destinations::new(&plan, databases),
            recorder: Recorder::start(Store::open(&engine.home)?, outputs),
            tally: Tally::resumed(&plan, &session.checkpoint),
            session,
            through,
            recorded_at: Instant::now(),
        };
        let outcome = attempt.write_all(parcels);
        engine.control.cancel_with(Vec::new());
        if matches!(outcome, Ok(None)) {
            return outcome;
        }
        attempt.destinations.roll_back();
        attempt.tally.roll_back();
        let flushed = attempt.flush();
        let is_cancelled = engine.control.halt() == Some(Halt::Abort) && !attempt.session.checkpoint.finished;
        outcome
            .or_else(|error| if is_cancelled { Ok(Some(Halt::Abort)) } else { Err(error) })
            .and_then(|halt| flushed.map(|()| halt))
    }

    fn write_all(&mut self, parcels: Receiver<Result<Message>>) -> Result<Option<Halt>> {
        let engine = self.session.engine;
        self.begin()?;
        self.destinations.open(
            engine.connectors,
            &self.session.run.recovery.id,
            self.session.checkpoint.commits == 0,
        )?;
        // What has been read when a stop is asked for is in the queue, or about to be.
        let mut left_after_stop = flow::QUEUE + 1;
        loop {
            let message = parcels.recv_timeout(ATTENTION);
            match engine.control.halt() {
                Some(Halt::Abort) => return Ok(Some(Halt::Abort)),
                Some(Halt::Stop) if message.is_err() || left_after_stop == 0 => return self.stop(),
                Some(Halt::Stop) => left_after_stop -= 1,
                None => {}
            }
            match message {
                Ok(message) => match message? {
                    Message::Parcel(parcel) => self.write(*parcel)?,
                    Message::End => return self.finish(),
                },
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => bail!("reading ended before the input did"),
            }
        }
    }

    fn begin(&mut self) -> Result<()> {
        self.session.engine.control.cancel_with(self.destinations.cancellers());
        self.destinations.begin()
    }

    fn write(&mut self, mut parcel: Parcel) -> Result<()> {
        mishap::point("before a batch")?;
        self.destinations.write(&mut parcel)?;
        parcel.sort();
        let breach = limits::first_breach(self.plan, &self.tally, &parcel);
        if let Some(breach) = &breach {
            parcel.end_at(breach.row);
        }
        let (progress, commits) = (parcel.progress, parcel.commits);
        self.through = *parcel.rows.end();
        self.count(parcel, false)?;
        (self.session.engine.on_progress)(Progress { rows: self.tally.ledger.rows, share: progress });
        if let Some(breach) = breach {
            return Err(Error::new(breach.message));
        }
        if commits && !limits::would_leave_empty(self.plan, &self.tally) {
            self.retry_waiting()?;
            self.commit(false)?;
            self.begin()?;
        }
        Ok(())
    }

    /// `late` rejects belong among those that are stored already.
    fn count(&mut self, parcel: Parcel, late: bool) -> Result<()> {
        self.tally.add(self.plan, &parcel);
        if !parcel.rejects.is_empty() || !parcel.cuts.is_empty() || self.recorded_at.elapsed() > HEARTBEAT {
            self.update_run();
            let sort_after = late.then(|| self.session.checkpoint.rejects());
            self.recorder.record(&self.session.run, parcel.rejects, parcel.cuts, sort_after)?;
            self.recorded_at = Instant::now();
        }
        Ok(())
    }

    /// Gives the rows whose parents had not arrived their last chance.
    fn retry_waiting(&mut self) -> Result<()> {
        let Some(parcel) = self.destinations.write_waiting(self.through)? else { return Ok(()) };
        let breach = limits::first_breach(self.plan, &self.tally, &parcel);
        self.count(parcel, true)?;
        breach.map_or(Ok(()), |breach| Err(Error::new(breach.message)))
    }

    fn stop(&mut self) -> Result<Option<Halt>> {
        let is_partial_harmless = !self.destinations.has_files() && !limits::would_leave_empty(self.plan, &self.tally);
        if is_partial_harmless && !self.session.run.details.dry_run && self.session.replayed.is_none() {
            self.retry_waiting()?;
            self.session.fingerprint_whole_input()?;
            self.commit(false)?;
        }
        Ok(Some(Halt::Stop))
    }

    fn finish(&mut self) -> Result<Option<Halt>> {
        self.retry_waiting()?;
        limits::check_end(self.plan, &self.tally)?;
        self.destinations.finish()?;
        if !self.session.run.details.dry_run {
            return self.commit(true).map(|()| None);
        }
        self.tally.check(self.plan)?;
        self.destinations.roll_back();
        self.tally.commit();
        self.flush().map(|()| None)
    }

    fn commit(&mut self, finished: bool) -> Result<()> {
        self.tally.check(self.plan)?;
        let mut committed = self.tally.clone();
        committed.commit();
        let next = Checkpoint {
            run: self.session.run.recovery.id.clone(),
            input: self.session.recipe.input_digest(),
            commits: self.session.checkpoint.commits + 1,
            through: self.through,
            ledger: Some(committed.ledger.clone()),
            finished,
            renames: self.destinations.renames(),
        };
        let place = self.session.recipe.checkpoint.clone();
        if let Some(place) = &place {
            self.destinations.database(&place.connection).save_checkpoint(
                &place.key(),
                &self.session.owner,
                &next.to_json()?,
            )?;
        }
        self.session.engine.control.cancel_with(Vec::new());
        if self.session.engine.control.halt() == Some(Halt::Abort) {
            bail!("the run was aborted");
        }
        // Rejects are durable before the commit that they belong to.
        self.session.run.recovery.committing = self.destinations.has_databases();
        self.flush().inspect_err(|_| self.session.run.recovery.committing = false)?;
        mishap::point("before the commit")?;
        // Only a lost connection leaves a doubt; any other error is the database's no.
        self.destinations.commit().inspect_err(|error| self.session.run.recovery.committing &= error.is_transient())?;
        mishap::point("before hearing of the commit")?;

        let mut run = self.session.run.clone();
        (run.ledger, run.recovery.commits, run.recovery.pending) = (committed.ledger.clone(), next.commits, 0);
        (run.recovery.committing, run.recovery.checkpoint) =
            (false, place.is_none().then(|| next.to_json()).transpose()?);
        let store = &self.session.store;
        let saved = store
            .atomically(if place.is_none() { Durability::Power } else { Durability::Process }, || store.save_run(&run));
        // Without a database, that save is the commit.
        if saved.is_ok() || self.destinations.has_databases() {
            (self.session.run, self.session.checkpoint, self.tally) = (run, next, committed);
            self.destinations.keep_drafts();
        }
        saved?;
        self.session.publish()
    }

    fn update_run(&mut self) {
        self.session.run.ledger = self.tally.ledger.clone();
        self.session.run.recovery.pending = self.tally.pending;
    }

    fn flush(&mut self) -> Result<()> {
        self.update_run();
        self.recorder.flush(&self.session.run)
    }
}
