//! Writing an xlsx workbook of one sheet. Its rows wait in a temporary file until it is finished.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::sync::Arc;

use calamine::{DataRef, Reader, Xlsx};
use rowkeep_core::calendar::{DAYS, EXCEL_1970, EXCEL_LEAP_DAY, MICROS_PER_DAY};
use rowkeep_core::fit::{Lack, Room};
use rowkeep_core::storage::{FileCursor, StoredFile};
use rowkeep_core::threads::Threads;
use rowkeep_core::{
    Batch, Cause, Column, Context, DataType, FileFormat, FileWriter, Pieces, Result, Value, bail, names,
};
use rust_xlsxwriter::{Format, Workbook, Worksheet};

use super::limits::{LONGEST_CELL, NO_SPACE, SHEET_COLUMNS, SHEET_ROWS, TEXT_FORMAT, has_escape_clash};
use super::{NO_WORKBOOK, damaged};
use crate::output::OutputOptions;
use crate::without_panic;

/// A spreadsheet shows no more, and drops the rest when a cell is edited.
const MOST_DIGITS: usize = 15;
/// Excel takes 1900 for a leap year, so programs disagree on the days before 1 March.
const FIRST_DAY: i64 = EXCEL_LEAP_DAY + 1;
/// In characters. A number or a date in too narrow a column is shown as `###`.
const NARROWEST: usize = 12;
const TIMESTAMP_WIDTH: usize = 23;
const WIDEST: usize = 40;

pub fn xlsx_format(options: &OutputOptions) -> Result<Arc<dyn FileFormat>> {
    if options.columns.len() > SHEET_COLUMNS {
        bail!("a sheet holds {}", names::count(SHEET_COLUMNS as u64, "column"));
    }
    if let Some(column) = options.columns.iter().find(|column| column.mask.is_some()) {
        bail!("the column {}: the format xlsx has a spelling of its own", column.name());
    }
    Ok(Arc::new(XlsxFormat(options.columns.iter().map(|it| Arc::new(SheetColumn(it.column.clone()))).collect())))
}

struct XlsxFormat(Vec<Arc<SheetColumn>>);

#[derive(Debug)]
struct SheetColumn(Column);

enum Stored<'a> {
    Text(&'a str),
    Number(f64),
    /// A number from an earlier run, whose column then had another type.
    Unstyled(f64),
    Boolean(bool),
}

impl SheetColumn {
    /// A date or a time that no cell holds exactly is ISO text, as is all that a spreadsheet has no type for.
    fn stored<'a>(&self, value: Value<'a>, scratch: &'a mut String) -> Stored<'a> {
        let serial = |micros: i64| EXCEL_1970 as f64 + micros as f64 / MICROS_PER_DAY as f64;
        let is_day = |day: i64| (FIRST_DAY - EXCEL_1970..DAYS.end).contains(&day);
        let text = match value {
            Value::Boolean(truth) => return Stored::Boolean(truth),
            Value::Date(day) if is_day(day.into()) => return Stored::Number((EXCEL_1970 + i64::from(day)) as f64),
            Value::Timestamp(micros) if micros % 1000 == 0 && is_day(micros.div_euclid(MICROS_PER_DAY)) => {
                return Stored::Number(serial(micros));
            }
            Value::Time(micros) if micros % 1000 == 0 && micros < MICROS_PER_DAY => {
                return Stored::Number(micros as f64 / MICROS_PER_DAY as f64);
            }
            Value::Text(text) => text,
            _ => {
                scratch.clear();
                value.write(scratch);
                scratch
            }
        };
        let number = self.0.data_type.is_number().then(|| text.parse::<f64>().ok()).flatten();
        number.filter(|number| number.is_finite()).map_or(Stored::Text(text), Stored::Number)
    }

    fn style(&self) -> Format {
        let fraction = |precision: u8| if precision > 0 { ".000" } else { "" };
        Format::new().set_num_format(match self.0.data_type {
            DataType::Date => "yyyy-mm-dd".into(),
            DataType::Time { precision } => format!("hh:mm:ss{}", fraction(precision)),
            DataType::Timestamp { precision, .. } => format!("yyyy-mm-dd hh:mm:ss{}", fraction(precision)),
            // The general format would show a long one with an exponent.
            DataType::Integer { .. } | DataType::Decimal { scale: 0, .. } => "0".into(),
            DataType::Decimal { scale: scale @ ..=15, .. } => format!("0.{}", "0".repeat(scale.into())),
            _ => "General".into(),
        })
    }

    fn width(&self) -> usize {
        let of_values = match self.0.data_type {
            DataType::Timestamp { .. } => TIMESTAMP_WIDTH,
            _ if self.0.data_type.is_number() => MOST_DIGITS + 2,
            _ => NARROWEST,
        };
        (self.0.name.chars().count() + 2).clamp(of_values, WIDEST)
    }
}

impl Room for SheetColumn {
    fn lack(&self, value: Value, scratch: &mut String) -> Option<Lack> {
        let name = &self.0.name;
        let lack = |cause, message, kept| Some(Lack { cause, message, kept });
        match (self.stored(value, scratch), value) {
            (Stored::Text(text), _) if has_escape_clash(text) => lack(
                Cause::InvalidValue,
                format!("{name} has a control character after _x and four digits, which a cell would change"),
                None,
            ),
            (Stored::Text(text), _) if text.len() > LONGEST_CELL => {
                let mut units = 0;
                let (end, _) = text.char_indices().find(|(_, letter)| {
                    units += letter.len_utf16();
                    units > LONGEST_CELL
                })?;
                let message = format!("{name} is longer than the 32,767 characters of a cell");
                lack(Cause::TooLong, message, self.0.data_type.is_text().then_some(end))
            }
            (Stored::Number(number), Value::Integer(_) | Value::Decimal(..) | Value::Text(_)) => {
                let text = value.to_text()?;
                let digits = text.replace(['-', '.'], "");
                let digits = digits.trim_matches('0').len();
                if digits <= MOST_DIGITS && (digits == 0 || number.is_normal()) {
                    return None;
                }
                let message = format!(
                    "{} has more than the 15 digits that a spreadsheet keeps; give {name} the type text in --columns",
                    names::excerpt(&text)
                );
                lack(Cause::Overflow, message, None)
            }
            _ => None,
        }
    }
}

impl FileFormat for XlsxFormat {
    fn room(&self, column: usize) -> Option<Arc<dyn Room>> {
        Some(self.0.get(column)?.clone())
    }

    fn start(&self, file: File, old: Option<Arc<dyn StoredFile>>) -> Result<Box<dyn FileWriter>> {
        without_panic(NO_SPACE, || {
            let mut workbook = Workbook::new();
            let mut sheet = workbook.new_worksheet_with_constant_memory()?;
            let text_style = Format::new().set_num_format_index(TEXT_FORMAT);
            sheet.set_freeze_panes(1, 0)?;
            for (at, column) in (0..).zip(&self.0) {
                sheet.set_column_width(at, column.width() as f64)?;
                sheet.write_string_with_format(0, at, &column.0.name, &text_style.clone().set_bold())?;
            }
            let columns = self.0.iter().map(|column| (column.clone(), column.style())).collect();
            let mut writer = XlsxWriter { file, workbook, sheet, columns, text_style, last_row: 0 };
            old.filter(|old| old.size() > 0).map(|old| writer.copy(old)).transpose().context(|| "can't add to it")?;
            Ok(Box::new(writer) as _)
        })
    }
}

struct XlsxWriter {
    file: File,
    workbook: Workbook,
    sheet: Worksheet,
    columns: Vec<(Arc<SheetColumn>, Format)>,
    /// It keeps text from becoming a number or a formula when the cell is edited.
    text_style: Format,
    last_row: u32,
}

impl XlsxWriter {
    fn go_to(&mut self, row: u64) -> Result<()> {
        if row >= SHEET_ROWS.into() {
            bail!("a sheet holds 1,048,575 rows below its header, and there are more; write CSV or Parquet");
        }
        self.last_row = row as u32;
        Ok(())
    }

    fn put(&mut self, column: usize, value: Stored) -> Result<()> {
        let XlsxWriter { sheet, last_row, .. } = self;
        match value {
            Stored::Text(text) => sheet.write_string_with_format(*last_row, column as u16, text, &self.text_style)?,
            Stored::Number(number) => {
                sheet.write_number_with_format(*last_row, column as u16, number, &self.columns[column].1)?
            }
            Stored::Unstyled(number) => sheet.write_number(*last_row, column as u16, number)?,
            Stored::Boolean(truth) => sheet.write_boolean(*last_row, column as u16, truth)?,
        };
        Ok(())
    }

    /// Adds the rows of a workbook like this one. Whatever else it could hold would be lost, so that is refused.
    fn copy(&mut self, file: Arc<dyn StoredFile>) -> Result<()> {
        let foreign = |what: &str| bail!("it has other columns, or another program has saved it: {what}");
        let mut book = Xlsx::new(BufReader::new(FileCursor::new(file, 0))).map_err(damaged)?;
        let [name] = &book.sheet_names()[..] else { return foreign("it has several sheets") };
        if book.has_1904_epoch() {
            return foreign("its dates count from 1904");
        }
        let mut cells = book.worksheet_cells_reader(name).map_err(damaged)?;
        let first = u64::from(self.last_row);
        let mut header = Vec::new();
        while let Some(cell) = without_panic(NO_WORKBOOK, || cells.next_cell_with_formula().map_err(damaged))? {
            let (row, column) = (cell.pos.0, cell.pos.1 as usize);
            let value = match &cell.value {
                _ if cell.formula.is_some() => return foreign("it has a formula"),
                DataRef::Empty => None,
                _ if column >= self.columns.len() => return foreign("it has more columns"),
                DataRef::String(text) => Some(Stored::Text(text)),
                DataRef::SharedString(text) => Some(Stored::Text(text)),
                DataRef::Float(number) if self.shows_as_it_is(column, *number) => Some(Stored::Number(*number)),
                DataRef::Float(number) => Some(Stored::Unstyled(*number)),
                DataRef::DateTime(moment) if self.is_moment(column) => Some(Stored::Number(moment.as_f64())),
                DataRef::Bool(truth) => Some(Stored::Boolean(*truth)),
                _ => return foreign("a cell is of another type than its column"),
            };
            match value {
                Some(Stored::Text(name)) if row == 0 => header.push(name.to_string()),
                Some(value) if row > 0 => self.go_to(first + u64::from(row)).and_then(|()| self.put(column, value))?,
                _ => {}
            }
        }
        let has_header = header.iter().eq(self.columns.iter().map(|(column, _)| &column.0.name));
        if has_header { Ok(()) } else { foreign("its header differs") }
    }

    /// The column's style must not make a date of an old number, or hide its decimals.
    fn shows_as_it_is(&self, column: usize, number: f64) -> bool {
        let decimals = number.to_string().split_once('.').map_or(0, |(_, fraction)| fraction.len());
        match self.columns[column].0.0.data_type {
            DataType::Integer { .. } => decimals == 0,
            DataType::Decimal { scale, .. } => decimals <= scale.into(),
            _ => !self.is_moment(column),
        }
    }

    fn is_moment(&self, column: usize) -> bool {
        matches!(
            self.columns[column].0.0.data_type,
            DataType::Date | DataType::Time { .. } | DataType::Timestamp { .. }
        )
    }
}

impl FileWriter for XlsxWriter {
    fn set_threads(&mut self, _: &Threads) {}

    fn write(&mut self, batch: &Batch) -> Result<()> {
        let columns = batch.values();
        let mut scratch = String::new();
        without_panic(NO_SPACE, || {
            for row in 0..batch.len() {
                self.go_to(u64::from(self.last_row) + 1)?;
                for (at, value) in
                    columns.iter().map(|values| values.get(row)).enumerate().filter(|(_, it)| !it.is_null())
                {
                    self.put(at, self.columns[at].0.stored(value, &mut scratch))?;
                }
            }
            Ok(())
        })
    }

    fn finish(mut self: Box<Self>, pieces: Pieces) -> Result<()> {
        without_panic(NO_SPACE, || {
            for piece in pieces {
                self.copy(piece?)?;
            }
            let XlsxWriter { mut file, mut workbook, sheet, .. } = *self;
            workbook.push_worksheet(sheet);
            // The library steps back in what it writes, and a draft may only take bytes at its end.
            let mut packed = BufWriter::new(tempfile::tempfile()?);
            workbook.save_to_writer(&mut packed)?;
            packed.rewind()?;
            io::copy(packed.get_mut(), &mut file)?;
            Ok(file.flush()?)
        })
    }
}
