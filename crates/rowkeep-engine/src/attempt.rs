//! The writing thread: takes parcels in order, writes them, counts them and commits.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rowkeep_core::{Error, Result, bail};
use rowkeep_plan::Plan;
use rowkeep_store::Run;

use crate::destinations::Destinations;
use crate::flow::Message;
use crate::parcel::Parcel;
use crate::recorder::Recorder;
use crate::tally::Tally;
use crate::{Engine, Halt, Progress, limits};

/// How soon a run that waits for input notices a request to end.
const ATTENTION: Duration = Duration::from_millis(50);
/// How often a run without rejects tells the store its counts.
const HEARTBEAT: Duration = Duration::from_millis(500);

pub(crate) struct Attempt<'a> {
    pub engine: &'a Engine<'a>,
    pub plan: &'a Plan,
    pub run: &'a mut Run,
    pub destinations: Destinations<'a>,
    pub recorder: Recorder,
    pub tally: Tally,
    pub recorded_at: Instant,
}

impl Attempt<'_> {
    /// Loads until the end of the input or a halt. Whatever the result, no transaction stays open, and
    /// the run's ledger is up to date.
    pub fn load(mut self, parcels: Receiver<Result<Message>>) -> Result<Option<Halt>> {
        let mut outcome = self.write_all(parcels);
        if !matches!(outcome, Ok(None)) {
            self.destinations.roll_back();
            self.tally.roll_back();
            let flushed = self.flush();
            outcome = outcome.and_then(|halt| flushed.map(|()| halt));
        }
        self.run.ledger = self.tally.ledger;
        outcome
    }

    fn write_all(&mut self, parcels: Receiver<Result<Message>>) -> Result<Option<Halt>> {
        self.destinations.open(self.engine.connectors)?;
        loop {
            let message = parcels.recv_timeout(ATTENTION);
            if let Some(halt) = self.engine.control.halt() {
                return Ok(Some(halt));
            }
            match message {
                Ok(message) => match message? {
                    Message::Parcel(parcel) => self.write(*parcel)?,
                    Message::End => break,
                },
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => bail!("reading ended before the input did"),
            }
        }
        limits::check_end(self.plan, &self.tally)?;
        self.destinations.finish()?;
        self.commit()?;
        Ok(None)
    }

    fn write(&mut self, mut parcel: Parcel) -> Result<()> {
        self.destinations.write(&mut parcel)?;
        parcel.sort();
        let breach = limits::first_breach(self.plan, &self.tally, &parcel);
        if let Some(breach) = &breach {
            parcel.end_at(breach.row);
        }
        self.tally.add(self.plan, &parcel);
        (self.engine.on_progress)(Progress { rows: self.tally.ledger.rows, share: parcel.progress });
        if !parcel.rejects.is_empty() || !parcel.cuts.is_empty() || self.recorded_at.elapsed() > HEARTBEAT {
            self.run.ledger = self.tally.ledger.clone();
            self.recorder.record(self.run, parcel.rejects, parcel.cuts)?;
            self.recorded_at = Instant::now();
        }
        breach.map_or(Ok(()), |breach| Err(Error::new(breach.message)))
    }

    fn commit(&mut self) -> Result<()> {
        self.tally.check(self.plan)?;
        // Rejects are durable before the commit that they belong to.
        self.flush()?;
        let files = self.destinations.commit()?;
        self.run.details.files.splice(..0, files);
        self.tally.commit();
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.run.ledger = self.tally.ledger.clone();
        for file in self.recorder.flush(self.run)? {
            if !self.run.details.files.contains(&file) {
                self.run.details.files.push(file);
            }
        }
        Ok(())
    }
}
