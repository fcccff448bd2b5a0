//! The record of each run.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use rowkeep_core::{Error, Ledger, Result};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::{Durability, RunLock, Store, json, variant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Running,
    Succeeded,
    Failed,
    Stopped,
    Aborted,
    /// Its process died. This is never stored: it is `Running` without the lock.
    Interrupted,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub number: u64,
    /// What it does, in a few words.
    pub title: String,
    pub status: Status,
    pub error: Option<String>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub ledger: Ledger,
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// For each stage, the names of the columns that it receives.
    pub columns: Vec<Vec<String>>,
    /// What was found out rather than given, as flags and their values.
    pub inferred: Vec<(String, String)>,
    pub warnings: Vec<String>,
    /// The files that it wrote or added to.
    pub files: Vec<PathBuf>,
}

/// A run as public JSON.
#[derive(Serialize)]
pub struct Summary<'a> {
    run: u64,
    status: Status,
    error: Option<&'a str>,
    #[serde(flatten)]
    ledger: &'a Ledger,
    title: &'a str,
    started: Timestamp,
    ended: Option<Timestamp>,
    inferred: Vec<String>,
    warnings: &'a [String],
    files: &'a [PathBuf],
}

impl Run {
    pub fn summary(&self) -> Summary<'_> {
        Summary {
            run: self.number,
            status: self.status,
            error: self.error.as_deref(),
            ledger: &self.ledger,
            title: &self.title,
            started: self.started,
            ended: self.ended,
            inferred: self.details.inferred.iter().map(|(flag, value)| format!("--{flag}={value}")).collect(),
            warnings: &self.details.warnings,
            files: &self.details.files,
        }
    }
}

impl Store {
    /// Numbers a new run. It is alive while the lock is held.
    pub fn start_run(&self, title: &str, ledger: Ledger, details: Details) -> Result<(Run, RunLock)> {
        self.atomically(Durability::Process, || {
            let (title, status, started) = (title.to_string(), Status::Running, Timestamp::now());
            let insert =
                "INSERT INTO runs (title, status, started, ledger, details) VALUES (?, '', ?, '', '') RETURNING number";
            let number = self.connection.query_row(insert, params![title, started.to_string()], |row| row.get(0))?;
            let run = Run { number, title, status, error: None, started, ended: None, ledger, details };
            self.save_run(&run)?;
            let lock =
                self.home.lock_run(number)?.ok_or_else(|| Error::new(format!("run {number} is locked already")))?;
            Ok((run, lock))
        })
    }

    pub fn save_run(&self, run: &Run) -> Result<()> {
        let update = "UPDATE runs SET status = ?, error = ?, ended = ?, ledger = ?, details = ?, saves = saves + 1
            WHERE number = ?";
        self.connection.prepare_cached(update)?.execute(params![
            run.status.to_string(),
            run.error,
            run.ended.map(|ended| ended.to_string()),
            serde_json::to_string(&run.ledger)?,
            serde_json::to_string(&run.details)?,
            run.number,
        ])?;
        Ok(())
    }

    pub fn run(&self, number: u64) -> Result<Option<Run>> {
        Ok(self.runs(Some(number.saturating_add(1)), 1)?.pop().filter(|run| run.number == number))
    }

    /// The newest runs with a number below `before`, newest first.
    pub fn runs(&self, before: Option<u64>, limit: u64) -> Result<Vec<Run>> {
        let mut runs = self.stored_runs(before.unwrap_or(u64::MAX), limit)?;
        for run in &mut runs {
            if run.status == Status::Running && !self.home.is_alive(run.number) {
                // It may have ended between the reading and the look at its lock.
                *run = self.stored_runs(run.number + 1, 1)?.pop().unwrap_or_else(|| run.clone());
                if run.status == Status::Running {
                    run.status = Status::Interrupted;
                }
            }
        }
        Ok(runs)
    }

    fn stored_runs(&self, before: u64, limit: u64) -> Result<Vec<Run>> {
        let mut select = self.connection.prepare_cached(
            "SELECT number, title, status, error, started, ended, ledger, details FROM runs
             WHERE number < ? ORDER BY number DESC LIMIT ?",
        )?;
        let runs = select.query_and_then([before, limit].map(|number| number.min(i64::MAX as u64)), |row| {
            Ok(Run {
                number: row.get(0)?,
                title: row.get(1)?,
                status: variant(row, 2)?,
                error: row.get(3)?,
                started: row.get::<_, String>(4)?.parse()?,
                ended: row.get::<_, Option<String>>(5)?.map(|ended| ended.parse()).transpose()?,
                ledger: json(row, 6)?,
                details: json(row, 7)?,
            })
        })?;
        runs.collect()
    }
}
