//! `rowkeep runs`.

use clap::Args;
use rowkeep_core::Result;
use rowkeep_store::{Run, RunFilter, Store};

use super::{Exit, Global};
use crate::report;

/// List the runs, newest first, or show one
#[derive(Args)]
#[command(after_help = "Examples:\n  rowkeep runs\n  rowkeep runs 12 --json")]
pub struct Runs {
    /// A run's number
    run: Option<u64>,
    /// List only the newest N
    #[arg(long, value_name = "N", conflicts_with = "run")]
    limit: Option<u64>,
}

impl Runs {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        if let Some(number) = self.run {
            let (store, run) = global.find_run(number)?;
            global.show_run(&store, &run)?;
            return Ok(Exit::Clean);
        }
        let runs = match Store::open_existing(&global.home()?)? {
            Some(store) => store.runs(&RunFilter { limit: self.limit, ..RunFilter::default() })?,
            None => Vec::new(),
        };
        global.show(&runs.iter().map(Run::summary).collect::<Vec<_>>(), |out| report::run_list(out, &runs))?;
        Ok(Exit::Clean)
    }
}
