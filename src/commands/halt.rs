//! `rowkeep stop` and `rowkeep abort`.

use std::time::{Duration, Instant};

use clap::Args;
use rowkeep_core::{Result, bail};
use rowkeep_store::{Halt, Run, Status, Store};

use super::{Exit, Global};

/// The request stands after this; the command just doesn't wait longer to show the outcome.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Halting {
    /// The run's number
    run: u64,
}

impl Halting {
    pub fn execute(self, global: &Global, halt: Halt) -> Result<Exit> {
        let (store, run) = global.find_run(self.run)?;
        request(&store, &run, halt)?;
        wait_for_end(&store, run.number, PATIENCE);
        global.show_run(&store, &store.run(run.number)?.unwrap_or(run))?;
        Ok(Exit::Clean)
    }
}

pub fn request(store: &Store, run: &Run, halt: Halt) -> Result<()> {
    if run.status != Status::Running {
        bail!("run {} is not running: its status is {}", run.number, run.status);
    }
    store.home().request_halt(run.number, halt)
}

pub fn wait_for_end(store: &Store, run: u64, patience: Duration) {
    let asked = Instant::now();
    while store.home().is_alive(run) && asked.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(20));
    }
}
