//! What outlives a run: each job's variables and the next values of its sequences.

use std::collections::BTreeMap;

use rowkeep_core::Result;
use rusqlite::{OptionalExtension, params};

use crate::Store;

impl Store {
    pub fn saved_values(&self, job: &str) -> Result<BTreeMap<String, String>> {
        let mut select = self.connection.prepare("SELECT name, value FROM saved WHERE job = ?")?;
        Ok(select.query_map([job], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// `run` is `None` for a value that was set by hand.
    pub fn save_value(&self, job: &str, name: &str, value: &str, run: Option<u64>) -> Result<()> {
        self.connection.execute("REPLACE INTO saved VALUES (?, ?, ?, ?)", params![job, name, value, run])?;
        Ok(())
    }

    pub fn was_saved_by(&self, job: &str, name: &str, run: u64) -> Result<bool> {
        let select = "SELECT 1 FROM saved WHERE job = ? AND name = ? AND run = ?";
        Ok(self.connection.query_row(select, params![job, name, run], |_| Ok(())).optional()?.is_some())
    }
}
