//! The zip archive that an xlsx or ods workbook is.

use std::io::{self, BufReader, Read, Write};

use memchr::memmem;
use rowkeep_core::storage::FileCursor;
use rowkeep_core::{Error, Result, bail};
use zip::ZipArchive;

use super::{NO_WORKBOOK, damaged};

const LARGEST_UNPACKED: u64 = 2_000_000_000;
const MERGED: &[u8] = b"mergeCells";

pub type Package = ZipArchive<BufReader<FileCursor>>;

/// Unpacks all of it, and says whether any part speaks of merged cells. To ask the library that costs a second
/// parsing of the sheet.
pub fn check(package: &mut Package) -> Result<bool> {
    let mut declared = 0u64;
    for at in 0..package.len() {
        declared = declared.saturating_add(package.by_index_raw(at).map_err(damaged)?.size());
    }
    if declared > LARGEST_UNPACKED {
        bail!("it would unpack to more than 2 GB; split it, or save it as CSV");
    }
    // The declared sizes may lie. Unpacking to the end also checks the checksums, which parsing stops short of.
    let mut search = Search::default();
    for at in 0..package.len() {
        let part = package.by_index(at).map_err(damaged)?;
        let size = part.size();
        if io::copy(&mut part.take(size + 1), &mut search).map_err(damaged)? != size {
            return Err(Error::new(NO_WORKBOOK).of_broken_input());
        }
    }
    Ok(search.has_found)
}

#[derive(Default)]
struct Search {
    /// The last bytes, in which the word may begin.
    held: Vec<u8>,
    has_found: bool,
}

impl Write for Search {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend(bytes);
        self.has_found |= memmem::find(&self.held, MERGED).is_some();
        self.held.drain(..self.held.len().saturating_sub(MERGED.len()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
