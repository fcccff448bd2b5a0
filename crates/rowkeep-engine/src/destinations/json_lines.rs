//! Lines of JSON that are only added to, and that move to a nameless file once they are many.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rowkeep_core::Result;
use rowkeep_steps::spill;

const IN_MEMORY: usize = 1 << 20;

pub(super) struct JsonLines {
    folder: PathBuf,
    latest: Vec<u8>,
    file: Option<File>,
    on_disk: u64,
}

impl JsonLines {
    pub fn new(folder: PathBuf) -> JsonLines {
        JsonLines { folder, latest: Vec::new(), file: None, on_disk: 0 }
    }

    /// Adds a line of JSON, and gives where it stands.
    pub fn add(&mut self, value: &impl serde::Serialize) -> Result<std::ops::Range<u64>> {
        let start = self.on_disk + self.latest.len() as u64;
        serde_json::to_writer(&mut self.latest, value)?;
        self.latest.push(b'\n');
        let end = self.on_disk + self.latest.len() as u64;
        if self.latest.len() > IN_MEMORY {
            spill::make_private(&self.folder)?;
            let file = self.file.take().map_or_else(|| tempfile::tempfile_in(&self.folder), Ok)?;
            self.file.insert(file).write_all(&self.latest)?;
            self.latest.clear();
            self.on_disk = end;
        }
        Ok(start..end)
    }

    pub fn read<T: serde::de::DeserializeOwned>(&self, start: u64, length: usize) -> Result<T> {
        let Some(file) = self.file.as_ref().filter(|_| start < self.on_disk) else {
            return Ok(serde_json::from_slice(&self.latest[(start - self.on_disk) as usize..][..length])?);
        };
        let mut line = vec![0; length];
        file.read_exact_at(&mut line, start)?;
        Ok(serde_json::from_slice(&line)?)
    }

    pub fn into_lines(self) -> Result<Box<dyn BufRead>> {
        let latest = std::io::Cursor::new(self.latest);
        let Some(mut file) = self.file else { return Ok(Box::new(latest)) };
        file.rewind()?;
        Ok(Box::new(std::io::Read::chain(BufReader::new(file), latest)))
    }
}
