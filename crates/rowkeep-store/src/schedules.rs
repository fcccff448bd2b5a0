//! The scheduled times that have been served.

use std::path::Path;

use jiff::Timestamp;
use rowkeep_core::Result;
use rusqlite::params;

use crate::{Durability, Store};

impl Store {
    /// Whether the caller is the one to start the workflow for this time: nobody has claimed it or a later one.
    pub fn claim_start(&self, file: &Path, workflow: &str, time: Timestamp) -> Result<bool> {
        let claim = "INSERT INTO schedules VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET second = ?3 WHERE second < ?3";
        self.atomically(Durability::Power, || {
            Ok(self.connection.execute(claim, params![file.to_string_lossy(), workflow, time.as_second()])? == 1)
        })
    }
}
