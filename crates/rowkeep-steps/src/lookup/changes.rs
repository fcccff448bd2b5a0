//! The rows that a dynamic lookup has inserted or updated. Past the budget, they move to a temporary SQLite file.

use rowkeep_core::{Context, Result};
use rusqlite::{Connection, OptionalExtension};

use super::record::{self, Fields};
use crate::Budget;
use crate::keys::KeyMap;
use crate::spill::{self, READING, WRITING};

/// Values in their plain spelling, in which equal ones are the same text.
pub(super) type Row = Vec<Option<String>>;

/// What an entry costs beyond its bytes: its slot while the hash table doubles, and two allocations.
const BYTES_PER_ENTRY: usize = 128;

pub(super) struct Changes {
    budget: Budget,
    /// These stand in front of those on disk.
    recent: KeyMap<Box<[u8]>>,
    recent_bytes: usize,
    on_disk: Option<Connection>,
}

impl Changes {
    pub fn new(budget: Budget) -> Changes {
        Changes { budget, recent: KeyMap::default(), recent_bytes: 0, on_disk: None }
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Row>> {
        if let Some(record) = self.recent.get(key) {
            return Ok(Some(decode(record)));
        }
        let Some(database) = &self.on_disk else { return Ok(None) };
        let mut query = database.prepare_cached("select record from changes where key = ?").context(|| READING)?;
        query.query_row([key], |row| Ok(decode(row.get_ref(0)?.as_blob()?))).optional().context(|| READING)
    }

    pub fn set(&mut self, key: &[u8], row: &Row) -> Result<()> {
        let mut record = Vec::new();
        row.iter().for_each(|value| record::push(&mut record, value.as_deref().map(str::as_bytes)));
        self.recent_bytes += record.len();
        match self.recent.insert(key.into(), record.into()) {
            Some(old) => self.recent_bytes -= old.len(),
            None => self.recent_bytes += key.len() + BYTES_PER_ENTRY,
        }
        if self.recent_bytes > self.budget.available() / 3 * 2 {
            self.spill()?;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let database = match &mut self.on_disk {
            Some(database) => database,
            none => none.insert(temporary_database(&self.budget)?),
        };
        // In the order of their keys, the rows touch each page once.
        let mut entries: Vec<_> = self.recent.drain().collect();
        entries.sort_unstable();
        self.recent_bytes = 0;
        let mut insert = database.prepare_cached("insert or replace into changes values (?, ?)").context(|| WRITING)?;
        entries.iter().try_for_each(|(key, record)| insert.execute([&key[..], record]).map(drop)).context(|| WRITING)
    }
}

fn decode(record: &[u8]) -> Row {
    Fields(record).map(|field| field.map(|bytes| String::from_utf8_lossy(bytes).into_owned())).collect()
}

/// The file loses its name once it is open, so a killed run leaves nothing behind. SQLite looks for the name only
/// when it opens a journal, and there is none. The one transaction is never committed: pages go to the file when the
/// cache is full.
fn temporary_database(budget: &Budget) -> Result<Connection> {
    spill::make_private(&budget.folder)?;
    let file = tempfile::NamedTempFile::new_in(&budget.folder).context(|| WRITING)?;
    let database = Connection::open(file.path()).context(|| WRITING)?;
    // A negative size is in KiB.
    let cache_size = (budget.available() / 8 / 1024).max(256);
    let setup = format!(
        "pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -{cache_size};
         begin exclusive; create table changes (key blob primary key, record blob not null) without rowid"
    );
    database.execute_batch(&setup).context(|| WRITING)?;
    Ok(database)
}
