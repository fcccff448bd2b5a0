//! A run from its request to its final record.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use rowkeep_core::names::count;
use rowkeep_core::{Result, Rows};
use rowkeep_job::Job;
use rowkeep_plan::{Connectors, Prepared, Site};
use rowkeep_store::{Details, Durability, Home, Run, Status, Store};

use crate::attempt::Attempt;
use crate::destinations::Destinations;
use crate::outputs::Outputs;
use crate::recorder::Recorder;
use crate::tally::Tally;
use crate::{Control, Halt, flow};

pub struct Engine<'a> {
    pub home: Home,
    pub connectors: &'a dyn Connectors,
    pub control: Control,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
    /// The most rows in a batch. Results never depend on it.
    pub batch_rows: u64,
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub rows: Rows,
    /// How much of the input has been read, from 0 to 1, if its size is known.
    pub share: Option<f64>,
}

/// What to run.
pub struct Request {
    pub title: String,
    pub job: Job,
    pub mapping: String,
    /// Where relative paths start.
    pub folder: PathBuf,
}

impl Engine<'_> {
    /// Runs a mapping. `Err` is a refusal: no row was read, and there is no run. How a run ended is its status.
    pub fn run(&self, request: &Request) -> Result<Run> {
        let site = Site { connectors: self.connectors, folder: &request.folder, bad_files: &self.home.bad_files() };
        let Prepared { plan, sources, databases } = rowkeep_plan::prepare(&request.job, &request.mapping, site)?;
        let plan = Arc::new(plan);
        let parcels = flow::start(plan.clone(), sources, self.batch_rows);

        let (store, recorders_store) = (Store::open(&self.home)?, Store::open(&self.home)?);
        let tally = Tally::new(&plan);
        let details = Details {
            columns: plan.stages.iter().map(|stage| stage.fields.iter().map(|it| it.name.clone()).collect()).collect(),
            inferred: plan.inferred.clone(),
            warnings: plan.warnings.clone(),
            files: Vec::new(),
        };
        self.control.begin();
        let (mut run, _lock) = store.start_run(&request.title, tally.ledger.clone(), details)?;
        let recorder = Recorder::start(recorders_store, Outputs::new(plan.clone(), &run, self.home.transform_log()));
        let destinations = Destinations::new(&plan, databases);
        let attempt = Attempt {
            engine: self,
            plan: &plan,
            run: &mut run,
            destinations,
            recorder,
            tally,
            recorded_at: Instant::now(),
        };
        let outcome = attempt.load(parcels);
        conclude(&store, &mut run, outcome);
        Ok(run)
    }
}

/// Writes the reject files and logs, and records how the run ended. What fails here fails the run.
fn conclude(store: &Store, run: &mut Run, outcome: Result<Option<Halt>>) {
    let published = store.publish(run.number);
    (run.status, run.error) = match outcome.and_then(|halt| published.map(|()| halt)) {
        Ok(None) => (Status::Succeeded, None),
        Ok(Some(Halt::Abort)) => (Status::Aborted, Some("the run was aborted on request".into())),
        Err(error) => (Status::Failed, Some(error.to_string())),
    };
    run.ended = Some(Timestamp::now());
    for stage in run.ledger.stages.iter().filter(|stage| stage.kind == "target" && stage.filtered > 0) {
        let rows = count(stage.filtered, "row");
        run.details
            .warnings
            .push(format!("a trigger on {} dropped or rerouted {rows}, counted as filtered", stage.name));
    }
    if let Err(error) = store.atomically(Durability::Power, || store.save_run(run)) {
        run.status = Status::Failed;
        run.error.get_or_insert(error.to_string());
    }
}
