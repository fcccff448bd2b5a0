//! The log for finding faults and slowness, which `--verbose` and `ROWKEEP_LOG` turn on. It goes to standard error.

mod times;

use rowkeep_core::{Context, Result};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::time::uptime;
use tracing_subscriber::prelude::*;

pub use times::Times;

const VARIABLE: &str = "ROWKEEP_LOG";
const EVERYTHING: &str = "rowkeep=debug";

/// Starts the log if it is asked for. The result collects where the time goes.
pub fn start(is_verbose: bool) -> Result<Option<Times>> {
    let given = std::env::var(VARIABLE).ok().filter(|filter| !filter.is_empty());
    let Some(filter) = is_verbose.then(|| EVERYTHING.into()).or(given) else { return Ok(None) };
    let filter: Targets = filter.parse().context(|| format!("{VARIABLE} takes a filter such as rowkeep::sql=debug"))?;
    let times = Times::default();
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_timer(uptime()).with_level(false);
    tracing_subscriber::registry().with(filter).with(lines).with(times.clone()).init();
    Ok(Some(times))
}
