//! Reading xlsx workbooks, within limits on their size.

mod cells;
mod source;

use std::io::{self, BufReader, Read, Seek};

use calamine::{Reader, SheetType, SheetVisible, Xlsx};
use rowkeep_core::storage::FileCursor;
use rowkeep_core::{Error, Result, bail, names};
use zip::ZipArchive;

use crate::{Input, without_panic};
pub use cells::{Row, each_row};
pub use source::{WorkbookOptions, read_workbooks};

const LARGEST_FILE: u64 = 200_000_000;
const LARGEST_UNPACKED: u64 = 2_000_000_000;
const NO_WORKBOOK: &str = "it is not an xlsx workbook, or is damaged or protected by a password";

pub type Workbook = Xlsx<BufReader<FileCursor>>;

pub fn open(input: &Input) -> Result<Workbook> {
    without_panic(NO_WORKBOOK, || open_within_limits(input))
}

fn damaged(error: impl Into<Error>) -> Error {
    error.into().within(NO_WORKBOOK).of_broken_input()
}

fn open_within_limits(input: &Input) -> Result<Workbook> {
    match input.size()? {
        Some(..=LARGEST_FILE) => {}
        Some(_) => bail!("a workbook may have 200 MB at most; split it, or save it as CSV"),
        None => bail!("a workbook can't be read from a pipe"),
    }
    let mut file = BufReader::new(FileCursor::new(input.open()?, 0));
    check_unpacked_size(ZipArchive::new(&mut file).map_err(damaged)?)?;
    file.rewind()?;
    Xlsx::new(file).map_err(damaged)
}

fn check_unpacked_size(mut archive: ZipArchive<impl Read + Seek>) -> Result<()> {
    let mut declared = 0u64;
    for at in 0..archive.len() {
        declared = declared.saturating_add(archive.by_index_raw(at).map_err(damaged)?.size());
    }
    if declared > LARGEST_UNPACKED {
        bail!("it would unpack to more than 2 GB; split it, or save it as CSV");
    }
    // The declared sizes may lie. Unpacking to the end also checks the checksums, which parsing stops short of.
    for at in 0..archive.len() {
        let part = archive.by_index(at).map_err(damaged)?;
        let size = part.size();
        if io::copy(&mut part.take(size + 1), &mut io::sink()).map_err(damaged)? != size {
            return Err(Error::new(NO_WORKBOOK).of_broken_input());
        }
    }
    Ok(())
}

/// The sheet's name, and the others that could have been meant if none was asked for.
fn choose(workbook: &Workbook, wanted: Option<&str>) -> Result<(String, Vec<String>)> {
    let sheets = || workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let all: Vec<&str> = sheets().map(|sheet| sheet.name.as_str()).collect();
    let Some(wanted) = wanted else {
        let mut visible = sheets().filter(|sheet| sheet.visible == SheetVisible::Visible);
        let Some(first) = visible.next() else { bail!("it has no visible sheet; name one with --sheet") };
        return Ok((first.name.clone(), visible.map(|sheet| sheet.name.clone()).collect()));
    };
    let by_number = || wanted.parse::<usize>().ok()?.checked_sub(1);
    match names::position(wanted, all.iter().copied()).or_else(by_number).and_then(|at| all.get(at)) {
        Some(name) => Ok((name.to_string(), Vec::new())),
        None => bail!("it has no sheet '{wanted}'; its sheets are '{}'", all.join("', '")),
    }
}
