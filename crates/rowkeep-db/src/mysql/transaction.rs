//! Transactions, and what these servers don't end with them: named locks and new tables.

use rowkeep_core::{Context, Error, Result, TableName, Value, bail};
use xxhash_rust::xxh3::xxh3_128;

use super::errors::failure;
use super::{DIALECT, MySql};
use crate::driver::Driver;

const NOT_SUPPORTED: u16 = 1235;
const UNKNOWN_XID: u16 = 1397;
const YEAR_OF_SECONDS: i64 = 365 * 86_400;

#[derive(Default)]
pub struct Transaction {
    /// The name under which it is an XA transaction.
    xid: Option<String>,
    turns: Vec<String>,
    created: Vec<TableName>,
}

fn has_code<T>(result: &mysql::Result<T>, code: u16) -> bool {
    matches!(result, Err(mysql::Error::MySqlError(error)) if error.code == code)
}

impl MySql {
    /// Within an XA transaction the server refuses whatever would commit implicitly, even inside a procedure.
    /// It is never prepared, so it ends with the connection like any other.
    pub(super) fn begin_sealed(&mut self) -> Result<()> {
        let xid = format!("'rowkeep-{}'", self.connection.connection_id());
        let begun = self.send(&format!("XA START {xid}"));
        // Galera has no XA.
        if has_code(&begun, NOT_SUPPORTED) {
            return self.begin_plain();
        }
        begun.map_err(failure)?;
        self.transaction.xid = Some(xid);
        Ok(())
    }

    pub(super) fn begin_plain(&mut self) -> Result<()> {
        self.run("START TRANSACTION").map(drop)
    }

    pub(super) fn end_by_commit(&mut self) -> Result<()> {
        // A commit that seems to fail may have kept its rows.
        self.transaction.created.clear();
        match &self.transaction.xid {
            Some(xid) => self.run(&format!("XA END {xid}; XA COMMIT {xid} ONE PHASE"))?,
            None => self.run("COMMIT")?,
        };
        self.transaction.xid = None;
        // The commit stands even if the connection, and with it the locks, is gone by now.
        let _ = self.end_turns();
        Ok(())
    }

    pub(super) fn end_by_rollback(&mut self) -> Result<()> {
        let undone = match self.transaction.xid.take() {
            Some(xid) => {
                // It fails if a deadlock has ended the work already.
                let _ = self.send(&format!("XA END {xid}"));
                let undone = self.send(&format!("XA ROLLBACK {xid}"));
                if has_code(&undone, UNKNOWN_XID) { Ok(Vec::new()) } else { undone }
            }
            None => self.send("ROLLBACK"),
        };
        for table in std::mem::take(&mut self.transaction.created) {
            self.drop_if_empty(&table).context(|| format!("cannot remove the new table {table}"))?;
        }
        undone.map_err(failure)?;
        self.end_turns()
    }

    /// Another connection does it, since a definition would commit this one's transaction.
    pub(super) fn create_aside(&mut self, table: &TableName, definition: &str) -> Result<()> {
        let mut aside = MySql::connect(&self.url)?;
        // Older servers, which can't change it, give a NOT NULL timestamp a default.
        let _ = aside.send("SET explicit_defaults_for_timestamp = 1");
        aside.run(definition)?;
        self.transaction.created.push(table.clone());
        Ok(())
    }

    /// Others could see the table, and may have put rows in.
    fn drop_if_empty(&self, table: &TableName) -> Result<()> {
        let mut aside = MySql::connect(&self.url)?;
        let table = DIALECT.quote_table(table);
        aside.run("SET lock_wait_timeout = 30")?;
        // It takes a privilege of its own, and only closes a brief gap.
        let _ = aside.send(&format!("LOCK TABLES {table} WRITE"));
        if aside.query(&format!("SELECT 1 FROM {table} LIMIT 1"), &[])?.is_empty() {
            aside.run(&format!("DROP TABLE {table}"))?;
        }
        Ok(())
    }

    /// Locks belong to the whole server, and their names are short. Every version of rowkeep must agree on this.
    fn lock_name(&self, name: &str) -> String {
        format!("rowkeep {:032x}", xxh3_128(format!("{}\0{name}", self.database).as_bytes()))
    }

    fn lock(&mut self, name: &str, seconds: i64) -> Result<bool> {
        let taken = self.query("SELECT GET_LOCK(?, ?)", &[Value::Text(name), Value::Integer(seconds)])?;
        let taken = taken.first().and_then(|row| row.number(0));
        taken.map(|taken| taken == 1).ok_or_else(|| Error::new("the wait for a lock was interrupted"))
    }

    pub(super) fn wait_for_turn(&mut self, activity: &str) -> Result<()> {
        let name = self.lock_name(&format!("turn {activity}"));
        if !self.lock(&name, YEAR_OF_SECONDS)? {
            bail!("another connection never finished {activity}");
        }
        self.transaction.turns.push(name);
        Ok(())
    }

    pub(super) fn lock_key(&mut self, key: &str) -> Result<bool> {
        self.lock(&self.lock_name(&format!("key {key}")), 0)
    }

    fn end_turns(&mut self) -> Result<()> {
        while let Some(name) = self.transaction.turns.pop() {
            self.run(&format!("DO RELEASE_LOCK('{name}')"))?;
        }
        Ok(())
    }
}

impl Drop for MySql {
    fn drop(&mut self) {
        if !self.transaction.created.is_empty() {
            // If this fails, an empty table stays.
            let _ = self.end_by_rollback();
        }
    }
}
