//! A run's workflow log. It has no values of parameters, since those may be passwords.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use jiff::Timestamp;
use rowkeep_core::names::one_line;
use rowkeep_core::{Context, Result};
use rowkeep_store::Home;

/// The log as one task writes to it.
#[derive(Clone)]
pub(crate) struct Log {
    file: Arc<File>,
    pub run: u64,
    pub task: String,
}

impl Log {
    pub fn open(home: &Home, run: u64) -> Result<Log> {
        let path = home.workflow_log(run);
        let file = home.open_private(&path).context(|| format!("can't write {}", path.display()))?;
        Ok(Log { file: Arc::new(file), run, task: String::new() })
    }

    pub fn of(&self, task: &str) -> Log {
        Log { file: self.file.clone(), run: self.run, task: task.into() }
    }

    pub fn write(&self, text: impl Display) {
        let line = format!("{:.3} {}\n", Timestamp::now(), one_line(&format!("[{}] {text}", self.task)));
        // The run store is the record; a log that can't be written must not fail a task.
        let _ = (&*self.file).write_all(line.as_bytes());
    }
}
