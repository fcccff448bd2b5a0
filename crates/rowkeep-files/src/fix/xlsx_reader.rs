//! Reading a corrected workbook, whatever the spreadsheet made of what was typed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use calamine::{DataRef, ExcelDateTime, Reader, Xlsx};
use rowkeep_core::fix::{Cell, Correction};
use rowkeep_core::{Context, Result, bail};
use rust_xlsxwriter::utility::column_number_to_name;
use zip::ZipArchive;

use super::layout::{self, Positions};
use super::without_panic;
use super::xlsx_writer::{SHEET, SHEET_COLUMNS};
use crate::Input;

const LARGEST_FILE: u64 = 200_000_000;
const LARGEST_UNPACKED: u64 = 2_000_000_000;
/// The day after 9999-12-31.
const END_OF_DATES: f64 = 2_958_466.0;
const NO_WORKBOOK: &str = "it is not an xlsx workbook, or is damaged or protected by a password";

/// The cells that aren't empty, by their column. An error matters only if its column does.
type Row = BTreeMap<usize, Result<Cell>>;

pub fn read(input: &Input, headings: &[String]) -> Result<Vec<Correction>> {
    let (mut positions, mut corrections) = (None, Vec::new());
    each_row(input, |line, row| {
        let place = format!("{}:{line}", input.name);
        let cell = |at: usize| row.get(&at).cloned().unwrap_or(Ok(Cell::Text(String::new())));
        match &positions {
            Some(found) => corrections.extend(Positions::correction(found, &place, cell).context(|| &place)?),
            None => {
                let width = row.last_key_value().map_or(0, |(last, _)| last + 1);
                let header = (0..width).map(|at| Ok(layout::text(&cell(at)?).into())).collect::<Result<Vec<_>>>();
                positions = Some(header.and_then(|header| Positions::find(&header, headings)).context(|| &place)?);
            }
        }
        Ok(())
    })?;
    if positions.is_none() {
        bail!("{}:1: the sheet is empty; it needs a header with the column reject_id", input.name);
    }
    Ok(corrections)
}

/// Visits the rows that aren't empty, of the sheet that was exported or else the first.
fn each_row(input: &Input, mut visit: impl FnMut(u64, &Row) -> Result<()>) -> Result<()> {
    let mut workbook = without_panic(NO_WORKBOOK, || open(input)).context(|| input.reading())?;
    let sheets = workbook.sheet_names();
    let Some(sheet) = sheets.iter().find(|name| *name == SHEET).or(sheets.first()) else {
        bail!("{}: {NO_WORKBOOK}", input.reading());
    };
    let mut cells = workbook.worksheet_cells_reader(sheet).context(|| NO_WORKBOOK).context(|| input.reading())?;
    let (mut line, mut row) = (1, Row::new());
    loop {
        let next = without_panic(NO_WORKBOOK, || cells.next_cell_with_formula().context(|| NO_WORKBOOK));
        let next = next.context(|| format!("{}:{line}", input.name))?;
        let next_line = next.as_ref().map(|cell| u64::from(cell.pos.0) + 1);
        if next_line != Some(line) && !row.is_empty() {
            visit(line, &std::mem::take(&mut row))?;
        }
        let (Some(cell), Some(next_line)) = (next, next_line) else { return Ok(()) };
        line = next_line;
        let column = cell.pos.1 as usize;
        if column < SHEET_COLUMNS && (cell.value != DataRef::Empty || cell.formula.is_some()) {
            let name = || format!("cell {}{line}", column_number_to_name(column as u16));
            row.insert(column, convert(cell.value).context(name));
        }
    }
}

fn open(input: &Input) -> Result<Xlsx<BufReader<File>>> {
    match input.size()? {
        Some(..=LARGEST_FILE) => {}
        Some(_) => bail!("a workbook may have 200 MB at most; split it, or save it as CSV"),
        None => bail!("a workbook can't be read from a pipe"),
    }
    let mut file = BufReader::new(File::open(&input.path)?);
    check_unpacked_size(ZipArchive::new(&mut file).context(|| NO_WORKBOOK)?)?;
    file.rewind()?;
    Xlsx::new(file).context(|| NO_WORKBOOK)
}

fn check_unpacked_size(mut archive: ZipArchive<impl Read + Seek>) -> Result<()> {
    let mut declared = 0u64;
    for at in 0..archive.len() {
        declared = declared.saturating_add(archive.by_index_raw(at).context(|| NO_WORKBOOK)?.size());
    }
    if declared > LARGEST_UNPACKED {
        bail!("it would unpack to more than 2 GB; split it, or save it as CSV");
    }
    // The declared sizes may lie. Unpacking to the end also checks the checksums, which parsing stops short of.
    for at in 0..archive.len() {
        let part = archive.by_index(at).context(|| NO_WORKBOOK)?;
        let size = part.size();
        if io::copy(&mut part.take(size + 1), &mut io::sink()).context(|| NO_WORKBOOK)? != size {
            bail!("{NO_WORKBOOK}");
        }
    }
    Ok(())
}

/// Only a formula is ever `Empty` here.
fn convert(value: DataRef) -> Result<Cell> {
    Ok(match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::Text(text),
        DataRef::SharedString(text) => Cell::Text(text.into()),
        DataRef::Bool(truth) => Cell::Text(truth.to_string()),
        DataRef::Int(number) => Cell::Number(number.to_string()),
        // A spreadsheet shows 15 digits; those beyond are noise from binary fractions. Adding 0 turns -0 into 0.
        DataRef::Float(number) => Cell::Number((format!("{number:.14e}").parse::<f64>()? + 0.0).to_string()),
        DataRef::DateTime(moment) => Cell::Text(iso(&moment)?),
        DataRef::Error(error) => bail!("it holds the error {error}"),
        DataRef::Empty => bail!("its formula has no result yet; open the file in a spreadsheet and save it"),
    })
}

fn iso(moment: &ExcelDateTime) -> Result<String> {
    let days = moment.as_f64();
    if !(0.0..END_OF_DATES).contains(&days) {
        bail!("it is formatted as a date or time, which {days} is not");
    }
    let clock = |hours: u64, minutes: u64, seconds: u64, millis: u64| {
        let fraction = if millis > 0 { format!(".{millis:03}") } else { String::new() };
        format!("{hours:02}:{minutes:02}:{seconds:02}{fraction}")
    };
    if moment.is_duration() || days < 1.0 {
        let millis = (days * 86_400_000.0).round() as u64;
        return Ok(clock(millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60, millis % 1000));
    }
    let (year, month, day, hours, minutes, seconds, millis) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    Ok(match (hours, minutes, seconds, millis) {
        (0, 0, 0, 0) => date,
        _ => format!("{date} {}", clock(hours.into(), minutes.into(), seconds.into(), millis.into())),
    })
}
