//! `rowkeep stop` and `rowkeep abort`.

use std::time::{Duration, Instant};

use clap::Args;
use rowkeep_core::{Result, bail};
use rowkeep_store::{Halt, Status};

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
        if run.status != Status::Running {
            bail!("run {} is not running: its status is {}", run.number, run.status);
        }
        store.home().request_halt(run.number, halt)?;
        let asked = Instant::now();
        while store.home().is_alive(run.number) && asked.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(20));
        }
        global.show_run(&store, &store.run(run.number)?.unwrap_or(run))?;
        Ok(Exit::Clean)
    }
}
