//! Workbooks: reading xlsx, xls and ods within limits on their size, and writing xlsx.

mod cells;
pub(crate) mod limits;
mod merged;
mod ods;
mod package;
mod source;
mod writer;

use std::io::{BufReader, Read, Seek};

use calamine::{Reader, SheetType, SheetVisible, Xls, XlsError, XlsOptions, Xlsx};
use rowkeep_core::storage::FileCursor;
use rowkeep_core::{Error, Result, bail, names};
use zip::ZipArchive;

use crate::{Input, without_panic};
pub use cells::{Row, each_row};
pub use merged::merged_cells;
use ods::Ods;
pub use source::{WorkbookOptions, read_workbooks};
pub use writer::xlsx_format;

const LARGEST_FILE: u64 = 200_000_000;
/// The library holds all the sheets of an xls workbook in memory, with the empty cells between the filled ones.
const LARGEST_XLS: u64 = 100_000_000;
const MOST_XLS_CELLS: usize = 10_000_000;
const XLS_START: &[u8] = b"\xD0\xCF\x11\xE0";
const ZIP_START: &[u8] = b"PK\x03\x04";
const NO_WORKBOOK: &str = "it is not an xlsx workbook, or is damaged or protected by a password";
const NO_XLS: &str = "it is not an xls workbook, or is damaged or protected by a password";

pub struct Workbook {
    sheets: Vec<calamine::Sheet>,
    book: Book,
}

enum Book {
    Xlsx { book: Box<Xlsx<BufReader<FileCursor>>>, may_have_merges: bool },
    Xls(Box<Xls<BufReader<FileCursor>>>),
    Ods(Ods),
}

impl Workbook {
    pub fn sheet_names(&self) -> Vec<String> {
        self.sheets.iter().map(|sheet| sheet.name.clone()).collect()
    }
}

/// Its contents tell which kind it is, since names often don't.
pub fn open(input: &Input) -> Result<Workbook> {
    let size = match input.size()? {
        Some(size @ ..=LARGEST_FILE) => size,
        Some(_) => bail!("a workbook may have 200 MB at most; split it, or save it as CSV"),
        None => bail!("a workbook can't be read from a pipe"),
    };
    let file = BufReader::new(FileCursor::new(input.open()?, 0));
    let book = match start(input)? == XLS_START {
        true => without_panic(NO_XLS, || open_xls(file, size))?,
        false => without_panic(NO_WORKBOOK, || open_package(file))?,
    };
    let sheets = match &book {
        Book::Xlsx { book, .. } => book.sheets_metadata().to_vec(),
        Book::Xls(book) => book.sheets_metadata().to_vec(),
        Book::Ods(book) => book.sheets(),
    };
    Ok(Workbook { sheets, book })
}

fn start(input: &Input) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    input.open_stream()?.take(XLS_START.len() as u64).read_to_end(&mut start)?;
    Ok(start)
}

/// Many programs write delimited text under the name `.xls`, which makes a spreadsheet open it.
pub fn is_text(input: &Input) -> bool {
    !input.is_repeatable() || start(input).is_ok_and(|start| start != XLS_START && start != ZIP_START)
}

fn damaged(error: impl Into<Error>) -> Error {
    error.into().within(NO_WORKBOOK).of_broken_input()
}

fn open_xls(file: BufReader<FileCursor>, size: u64) -> Result<Book> {
    let mut options = XlsOptions::default();
    options.max_cells = MOST_XLS_CELLS;
    match (size <= LARGEST_XLS).then(|| Xls::new_with_options(file, options)) {
        Some(Ok(book)) => Ok(Book::Xls(Box::new(book))),
        None | Some(Err(XlsError::CellLimitExceeded { .. })) => {
            bail!("an xls workbook may have 100 MB and 10,000,000 cells at most; save it as xlsx or CSV")
        }
        Some(Err(error)) => Err(Error::from(error).within(NO_XLS).of_broken_input()),
    }
}

fn open_package(file: BufReader<FileCursor>) -> Result<Book> {
    let mut package = ZipArchive::new(file).map_err(damaged)?;
    let may_have_merges = package::check(&mut package)?;
    if package.index_for_name("content.xml").is_some() {
        return Ods::open(package).map(Book::Ods);
    }
    let mut file = package.into_inner();
    file.rewind()?;
    Ok(Book::Xlsx { book: Box::new(Xlsx::new(file).map_err(damaged)?), may_have_merges })
}

/// The sheet's name, and the others that could have been meant if none was asked for.
fn choose(workbook: &Workbook, wanted: Option<&str>) -> Result<(String, Vec<String>)> {
    let sheets = || workbook.sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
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
