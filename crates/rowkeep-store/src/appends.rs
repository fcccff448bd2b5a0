//! Adds text to files that runs share, exactly once.
//!
//! The text waits in the store until its run has committed or given up. Then, under the file's lock, the store
//! notes where it is to start before any of it is written. Whoever next holds the lock can so complete what a
//! dead process began, without tearing or repeating a line.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rowkeep_core::{Context, Result};
use rusqlite::params;

use crate::{Durability, Store};

/// Whole lines for one file.
pub struct Append {
    pub path: PathBuf,
    pub text: String,
}

impl Store {
    pub fn add_append(&self, run: u64, append: &Append) -> Result<()> {
        let mut insert = self.connection.prepare_cached("INSERT INTO appends (run, path, text) VALUES (?, ?, ?)")?;
        insert.execute(params![run, append.path.to_string_lossy(), append.text.as_bytes()])?;
        Ok(())
    }

    /// Writes all of the run's waiting text into its files.
    pub fn publish(&self, run: u64) -> Result<()> {
        let mut select = self.connection.prepare_cached("SELECT DISTINCT path FROM appends WHERE run = ?")?;
        let paths: Vec<String> = select.query_map([run], |row| row.get(0))?.collect::<Result<_, _>>()?;
        paths.iter().try_for_each(|path| self.publish_to(run, path).context(|| format!("can't write {path}")))
    }

    fn publish_to(&self, run: u64, path: &str) -> Result<()> {
        let file = self.home.open_private(Path::new(path))?;
        file.lock()?;
        self.complete_started(&file, path)?;
        self.atomically(Durability::Power, || {
            let mut start = self.connection.prepare_cached(
                "INSERT INTO started_appends (append, start)
                 SELECT id, ?3 + sum(length(text)) OVER (ORDER BY id) - length(text) FROM appends WHERE run = ?1 AND path = ?2",
            )?;
            Ok(start.execute(params![run, path, file.metadata()?.len()])?)
        })?;
        self.complete_started(&file, path)
    }

    fn complete_started(&self, mut file: &File, path: &str) -> Result<()> {
        let mut select = self.connection.prepare_cached(
            "SELECT id, start FROM appends JOIN started_appends ON append = id WHERE path = ? ORDER BY id",
        )?;
        let started: Vec<(i64, u64)> = select.query_map([path], |row| row.try_into())?.collect::<Result<_, _>>()?;
        if started.is_empty() {
            return Ok(());
        }
        for &(id, start) in &started {
            let text: Vec<u8> =
                self.connection.query_row("SELECT text FROM appends WHERE id = ?", [id], |row| row.get(0))?;
            file.write_all(unwritten(file, start, &text)?)?;
        }
        if file.metadata()?.is_file() {
            file.sync_data()?;
        }
        self.atomically(Durability::Process, || {
            for (id, _) in started {
                self.connection.execute("DELETE FROM started_appends WHERE append = ?", [id])?;
                self.connection.execute("DELETE FROM appends WHERE id = ?", [id])?;
            }
            Ok(())
        })
    }
}

/// The part of `text` that the file doesn't have at `start`.
fn unwritten<'a>(file: &File, start: u64, text: &'a [u8]) -> Result<&'a [u8]> {
    let mut found = vec![0; file.metadata()?.len().saturating_sub(start).min(text.len() as u64) as usize];
    file.read_exact_at(&mut found, start)?;
    let same = found.iter().zip(text).take_while(|(found, wanted)| found == wanted).count();
    if same == found.len() {
        return Ok(&text[same..]);
    }
    // Another home or an editor has been at the file, so go on from the first line that isn't whole.
    Ok(&text[text[..same].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)..])
}
