//! A part's rejects and cuts on their way to the run that gathers it: lines of JSON, in compressed pages.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use rowkeep_core::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::NoteStore;
use crate::parcel::{Cut, Rejected};

/// Even if nothing compresses, a page fits the 1 MB that MySQL may be limited to.
const PAGE_BYTES: u64 = 512 << 10;

/// What one parcel had.
#[derive(Serialize, Deserialize)]
pub(crate) struct Findings {
    pub rejects: Vec<Rejected>,
    pub cuts: Vec<Cut>,
}

impl Findings {
    pub fn write(&self, mut spool: &File) -> Result<()> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        spool.write_all(&line).context(|| "can't keep the part's rejects")
    }

    /// Hands on the findings in these pages, in order.
    pub fn read(
        note_store: &mut NoteStore,
        pages: impl Iterator<Item = String>,
        visit: &mut dyn FnMut(Findings) -> Result<()>,
    ) -> Result<()> {
        let mut text = Vec::new();
        for name in pages {
            let Some(page) = note_store.text(&name)? else { bail!("the note {name}, which held rejects, is gone") };
            let mut unpack = || -> Result<Vec<Findings>> {
                zstd::stream::copy_decode(&BASE64.decode(&page)?[..], &mut text)?;
                let whole = text.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
                let lines =
                    serde_json::Deserializer::from_slice(&text[..whole]).into_iter().collect::<Result<_, _>>()?;
                text.drain(..whole);
                Ok(lines)
            };
            unpack().context(|| format!("the note {name} is damaged"))?.into_iter().try_for_each(&mut *visit)?;
        }
        Ok(())
    }
}

/// The findings of this process, of which those since its last commit have yet to be shipped.
pub(crate) struct Spool {
    file: File,
    shipped: u64,
}

impl Spool {
    pub fn new(folder: &Path) -> Result<Spool> {
        Ok(Spool { file: tempfile::tempfile_in(folder)?, shipped: 0 })
    }

    pub fn writer(&self) -> Result<File> {
        Ok(self.file.try_clone()?)
    }

    /// Gives `put` each page of what is unshipped, with its number from `first` on. It returns the next number.
    pub fn ship(&self, first: u64, mut put: impl FnMut(u64, &str) -> Result<()>) -> Result<u64> {
        let end = self.file.metadata()?.len();
        let mut number = first;
        for start in (self.shipped..end).step_by(PAGE_BYTES as usize) {
            let mut text = vec![0; PAGE_BYTES.min(end - start) as usize];
            self.file.read_exact_at(&mut text, start)?;
            put(number, &BASE64.encode(zstd::bulk::compress(&text, 1)?))?;
            number += 1;
        }
        Ok(number)
    }

    pub fn note_commit(&mut self) -> Result<()> {
        self.shipped = self.file.metadata()?.len();
        Ok(())
    }
}
