//! `rowkeep resume` and `rowkeep replay`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use rowkeep_core::{Result, bail};
use rowkeep_engine::Changes;
use rowkeep_job::{ERROR_LOG_CONNECTION, Errors};
use rowkeep_workflow::Launch;

use super::execution::Execution;
use super::flags::{ConnectionFlags, CrewFlags, LimitFlags, PolicyFlags, size};
use super::job::Values;
use super::{Exit, Global};

/// Go on with an interrupted, failed, stopped, aborted or suspended run
#[derive(Args)]
#[command(after_help = "Examples:\n  rowkeep resume 12\n  rowkeep resume 12 --abort-after 5000")]
pub struct Resume {
    /// The run's number
    run: u64,
    /// For a workflow: values in place of those that it began with
    #[command(flatten)]
    values: Values,
    /// What sorts, aggregates and joins may keep before they spill to disk
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    #[command(flatten)]
    again: Again,
    /// Fail if fewer rows are applied
    #[arg(long, value_name = "N", help_heading = "Bad rows")]
    min_rows: Option<u64>,
    #[command(flatten)]
    crew: CrewFlags,
}

const REPLAY_EXAMPLES: &str = "\
Examples:
  rowkeep rejects 12 --out fix.xlsx
  rowkeep replay 12 fix.xlsx
  rowkeep replay 12 --policy truncate-or-reject";

/// Load a run's open rejects again, as they are or as corrected
#[derive(Args)]
#[command(after_help = REPLAY_EXAMPLES)]
pub struct Replay {
    /// The run's number
    run: u64,
    /// A corrected csv or xlsx export of its rejects
    #[arg(value_hint = ValueHint::FilePath)]
    fixed: Option<PathBuf>,
    /// Do everything, constraints included, and roll it back
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    again: Again,
}

#[derive(Args)]
struct Again {
    /// The database's address, where the environment can't supply its password
    #[arg(long, value_name = "DEST")]
    to: Option<String>,
    /// The same for the database of the error tables
    #[arg(long, value_name = "DEST")]
    error_log_connection: Option<String>,
    #[command(flatten)]
    connections: ConnectionFlags,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    execution: Execution,
}

impl Again {
    fn changes(&self) -> Result<Changes> {
        let mut errors = Errors::default();
        self.policy.apply(&mut errors);
        self.limits.apply(&mut errors);
        let mut connections = self.connections.addresses()?;
        connections
            .0
            .extend(self.error_log_connection.iter().map(|address| (ERROR_LOG_CONNECTION.into(), address.clone())));
        Ok(Changes { to: self.to.clone(), connections, errors, ..Changes::default() })
    }
}

impl Resume {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let changes = Changes {
            min_rows: self.min_rows,
            memory: self.memory,
            parallel: self.crew.into_spec(),
            ..self.again.changes()?
        };
        let Values { settings, params } = self.values;
        if global.find_run(self.run)?.1.details.workflow.is_none() {
            if !settings.is_empty() || params.is_some() {
                bail!("run {} goes on with the values that it began with; only a workflow takes new ones", self.run);
            }
            return self.again.execution.carry_out(global, |engine| engine.resume(self.run, &changes));
        }
        if changes.to.is_some() || changes.min_rows.is_some() {
            bail!("a workflow's resume reads its job file again, so change that instead of giving --to or --min-rows");
        }
        let params = params.map(std::path::absolute).transpose()?;
        let change = |launch: &mut Launch| {
            launch.overrides.errors.overlay(&changes.errors);
            launch.overrides.connections.overlay(changes.connections);
            launch.overrides.memory = changes.memory.or(launch.overrides.memory);
            launch.overrides.parallel.overlay(&changes.parallel);
            launch.settings.extend(settings);
            launch.params = params.or(launch.params.take());
        };
        self.again.execution.carry_out_workflow(global, |runner| runner.resume(self.run, change))
    }
}

impl Replay {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let (changes, (_, run)) = (self.again.changes()?, global.find_run_with_rejects(self.run, "replay")?);
        self.again
            .execution
            .carry_out(global, |engine| engine.replay(run.number, self.fixed.as_deref(), &changes, self.dry_run))
    }
}
