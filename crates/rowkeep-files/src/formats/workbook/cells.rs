//! A sheet's rows, with each cell as the text that it shows in plain spelling.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use calamine::{Data, DataRef, ExcelDateTime, Reader, Xls, Xlsx};
use rowkeep_core::fix::Cell;
use rowkeep_core::{Context, Result, bail};
use rust_xlsxwriter::utility::column_number_to_name;

use super::{Book, NO_WORKBOOK, NO_XLS, Workbook};
use crate::formats::delimited::MOST_COLUMNS;
use crate::without_panic;

/// The day after 9999-12-31.
const END_OF_DATES: f64 = 2_958_466.0;

/// The cells that aren't empty, by their column. An error matters only if its column does.
pub type Row = BTreeMap<usize, Result<Cell>>;

/// Visits the rows that aren't empty, each with its number.
pub fn each_row(workbook: &mut Workbook, sheet: &str, mut visit: impl FnMut(u64, Row) -> Result<()>) -> Result<()> {
    match &mut workbook.book {
        Book::Xlsx { book, .. } => each_xlsx_row(book, sheet, visit),
        Book::Xls(book) => each_xls_row(book, sheet, visit),
        Book::Ods(book) => book.each_row(sheet, &mut visit),
    }
}

fn each_xls_row(
    workbook: &mut Xls<impl Read + Seek>,
    sheet: &str,
    mut visit: impl FnMut(u64, Row) -> Result<()>,
) -> Result<()> {
    let range = workbook.worksheet_range(sheet).context(|| NO_XLS)?;
    let (top, left) = range.start().unwrap_or_default();
    for (line, cells) in (u64::from(top) + 1..).zip(range.rows()) {
        let filled = (left as usize..MOST_COLUMNS).zip(cells).filter(|(_, cell)| **cell != Data::Empty);
        let row: Row = filled.map(|(column, cell)| (column, convert_at(borrowed(cell), line, column))).collect();
        if !row.is_empty() {
            visit(line, row)?;
        }
    }
    Ok(())
}

fn borrowed(cell: &Data) -> DataRef<'_> {
    match cell {
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => DataRef::SharedString(text),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::DateTime(moment) => DataRef::DateTime(*moment),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::Empty => DataRef::Empty,
    }
}

fn each_xlsx_row(
    workbook: &mut Xlsx<impl Read + Seek>,
    sheet: &str,
    mut visit: impl FnMut(u64, Row) -> Result<()>,
) -> Result<()> {
    let mut cells = without_panic(NO_WORKBOOK, || workbook.worksheet_cells_reader(sheet).context(|| NO_WORKBOOK))?;
    let mut line = 1;
    let mut row = Row::new();
    loop {
        let next = without_panic(NO_WORKBOOK, || cells.next_cell_with_formula().context(|| NO_WORKBOOK));
        let next = next.context(|| format!("after row {line}"))?;
        let next_line = next.as_ref().map(|cell| u64::from(cell.pos.0) + 1);
        if next_line != Some(line) && !row.is_empty() {
            visit(line, std::mem::take(&mut row))?;
        }
        let (Some(cell), Some(next_line)) = (next, next_line) else { return Ok(()) };
        line = next_line;
        let column = cell.pos.1 as usize;
        if column < MOST_COLUMNS && (cell.value != DataRef::Empty || cell.formula.is_some()) {
            row.insert(column, convert_at(cell.value, line, column));
        }
    }
}

pub(super) fn convert_at(value: DataRef, line: u64, column: usize) -> Result<Cell> {
    convert(value).context(|| format!("cell {}{line}", column_number_to_name(column as u16)))
}

/// Only a formula is ever `Empty` here.
fn convert(value: DataRef) -> Result<Cell> {
    Ok(match value {
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => Cell::Text(text),
        DataRef::SharedString(text) => Cell::Text(text.into()),
        DataRef::Bool(truth) => Cell::Text(truth.to_string()),
        DataRef::Int(number) => Cell::Number(number.to_string()),
        // A double holds these exactly.
        DataRef::Float(number) if number.fract() == 0.0 && number.abs() <= 2_f64.powi(53) => {
            Cell::Number((number as i64).to_string())
        }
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
