//! The mail that workflows sent, without its text.

use jiff::Timestamp;
use rowkeep_core::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::{Store, json};

#[derive(Serialize, Deserialize)]
pub struct SentMail {
    pub task: String,
    pub time: Timestamp,
    pub to: Vec<String>,
    pub subject: String,
    /// What became of it, in words.
    pub outcome: String,
}

impl Store {
    pub fn add_mail(&self, run: u64, mail: &SentMail) -> Result<()> {
        self.connection.execute("INSERT INTO mails VALUES (?, ?)", params![run, serde_json::to_string(mail)?])?;
        Ok(())
    }

    pub fn mails(&self, run: u64) -> Result<Vec<SentMail>> {
        let mut select = self.connection.prepare_cached("SELECT mail FROM mails WHERE run = ? ORDER BY rowid")?;
        select.query_and_then([run], |row| json(row, 0))?.collect()
    }
}
