//! Adds text to files that runs share, exactly once.
//!
//! The text waits in the store until its run has committed or given up. Then, under the file's lock, the store
//! notes where it is to start before any of it is written. Whoever next holds the lock can so complete what a
//! dead process began, without tearing or repeating a line.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rowkeep_core::{Context, Result, bail, failpoint};
use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64;

use crate::blocks::COMPRESSION_LEVEL;
use crate::{Durability, Store, json};

/// Whole lines for one file.
pub struct Append {
    pub path: PathBuf,
    pub text: String,
    /// What the lines are about, in numbers of the caller's choosing.
    pub subjects: Vec<u64>,
}

/// The same, ready to be stored.
pub struct PackedAppend {
    path: PathBuf,
    text: Vec<u8>,
    length: usize,
    subjects: String,
}

impl Append {
    pub fn pack(self) -> Result<PackedAppend> {
        Ok(PackedAppend {
            path: self.path,
            text: zstd::bulk::compress(self.text.as_bytes(), COMPRESSION_LEVEL)?,
            length: self.text.len(),
            subjects: serde_json::to_string(&self.subjects)?,
        })
    }
}

impl Store {
    /// Keeps text for when the run has made its commit with this number.
    pub fn add_append(&self, run: u64, commit: u64, append: &PackedAppend) -> Result<()> {
        let insert = "INSERT INTO appends (run, commit_number, path, subjects, text, length) VALUES (?, ?, ?, ?, ?, ?)";
        let values = params![run, commit, append.path.to_string_lossy(), append.subjects, append.text, append.length];
        self.connection.prepare_cached(insert)?.execute(values)?;
        Ok(())
    }

    /// Forgets the text that waits for later commits than the run has made, unless writing it has begun.
    pub fn drop_appends(&self, run: u64, commits: u64) -> Result<()> {
        let delete = "DELETE FROM appends WHERE run = ? AND commit_number > ? AND id NOT IN (SELECT append FROM started_appends)";
        self.connection.execute(delete, [run, commits])?;
        Ok(())
    }

    /// The subjects that each file got lines about although their commit was never made.
    pub fn shown(&self, run: u64) -> Result<HashMap<PathBuf, HashSet<u64>>> {
        let mut shown: HashMap<PathBuf, HashSet<u64>> = HashMap::new();
        let mut select = self.connection.prepare("SELECT path, subjects FROM shown WHERE run = ?")?;
        let mut rows = select.query([run])?;
        while let Some(row) = rows.next()? {
            shown.entry(row.get::<_, String>(0)?.into()).or_default().extend(json::<Vec<u64>>(row, 1)?);
        }
        Ok(shown)
    }

    /// Writes all of the run's waiting text into its files, and returns those. It has made `commits` commits.
    pub fn publish(&self, run: u64, commits: u64) -> Result<Vec<PathBuf>> {
        let mut select = self.connection.prepare_cached("SELECT DISTINCT path FROM appends WHERE run = ?")?;
        let paths: Vec<String> = select.query_map([run], |row| row.get(0))?.collect::<Result<_, _>>()?;
        for path in &paths {
            self.publish_to(run, commits, path).context(|| format!("can't write {path}"))?;
        }
        Ok(paths.into_iter().map(PathBuf::from).collect())
    }

    /// Copies what the run added to a file, and nothing else of it.
    pub fn copy_published(&self, run: u64, path: &Path, out: &mut dyn Write) -> Result<()> {
        let file = File::open(path).context(|| format!("can't read {}", path.display()))?;
        let select = "SELECT start, length, hash FROM published WHERE run = ? AND path = ? ORDER BY rowid";
        let mut select = self.connection.prepare_cached(select)?;
        for piece in select.query_map(params![run, path.to_string_lossy()], |row| row.try_into())? {
            let (start, length, hash): (u64, usize, i64) = piece?;
            let mut text = vec![0; length];
            if file.read_exact_at(&mut text, start).is_err() || xxh3_64(&text).cast_signed() != hash {
                bail!("{} has been changed since run {run} wrote to it", path.display());
            }
            out.write_all(&text)?;
        }
        Ok(())
    }

    fn publish_to(&self, run: u64, commits: u64, path: &str) -> Result<()> {
        let file = self.home.open_private(Path::new(path))?;
        file.lock()?;
        self.complete_started(&file, path)?;
        self.atomically(Durability::Power, || {
            let mut start = self.connection.prepare_cached(
                "INSERT INTO started_appends (append, start, provisional)
                 SELECT id, ?3 + sum(bytes) OVER (ORDER BY id) - bytes, commit_number > ?4 FROM (
                     SELECT id, commit_number, coalesce(length, length(text)) AS bytes
                     FROM appends WHERE run = ?1 AND path = ?2
                 )",
            )?;
            Ok(start.execute(params![run, path, file.metadata()?.len(), commits])?)
        })?;
        self.complete_started(&file, path)
    }

    fn waiting_text(&self, id: i64) -> Result<Vec<u8>> {
        let select = "SELECT text, length FROM appends WHERE id = ?";
        Ok(match self.connection.query_row(select, [id], |row| <(Vec<u8>, Option<usize>)>::try_from(row))? {
            (packed, Some(length)) => zstd::bulk::decompress(&packed, length)?,
            (plain, None) => plain,
        })
    }

    fn complete_started(&self, mut file: &File, path: &str) -> Result<()> {
        let mut select = self.connection.prepare_cached(
            "SELECT id, start FROM appends JOIN started_appends ON append = id WHERE path = ? ORDER BY id",
        )?;
        let started: Vec<(i64, u64)> = select.query_map([path], |row| row.try_into())?.collect::<Result<_, _>>()?;
        if started.is_empty() {
            return Ok(());
        }
        let mut written = Vec::new();
        for (id, start) in started {
            let text = self.waiting_text(id)?;
            written.push((id, start, text.len(), xxh3_64(&text).cast_signed()));
            let rest = unwritten(file, start, &text)?;
            // In two halves, so that the tests can tear a line.
            for half in rest.chunks(rest.len() / 2 + 1) {
                failpoint::reach("while adding to a file")?;
                file.write_all(half)?;
            }
        }
        if file.metadata()?.is_file() {
            file.sync_data()?;
        }
        self.atomically(Durability::Process, || {
            for (id, start, length, hash) in written {
                let note = "INSERT INTO published SELECT run, path, ?2, ?3, ?4 FROM appends WHERE id = ?1";
                self.connection.execute(note, params![id, start, length, hash])?;
                let remember =
                    "INSERT INTO shown SELECT run, path, subjects FROM appends JOIN started_appends ON append = id
                    WHERE id = ? AND provisional";
                self.connection.execute(remember, [id])?;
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
