//! Reject files in PowerCenter's format: `0,D,value,indicator,value,indicator…`, its own and ours.

mod parse;
mod scan;
mod source;

use crate::charset::Charset;
use rowkeep_core::{Cause, Context, Fault, Operation, Result};

use crate::input::text_fault;
use crate::{DelimitedOptions, Input};
use scan::Scanner;
pub use source::read_bad;

#[derive(Clone, Debug, PartialEq)]
pub struct BadRow {
    /// 0 to 9.
    pub indicator: u8,
    /// Each value with its indicator: `D`, `N`, `O` or `T`.
    pub cells: Vec<(Option<String>, char)>,
}

impl BadRow {
    /// `None` for a row that was committed.
    fn operation(&self) -> Option<Operation> {
        match self.indicator {
            0 | 4 => Some(Operation::Insert),
            1 | 5 => Some(Operation::Update),
            2 | 6 => Some(Operation::Delete),
            3 => Some(Operation::Reject),
            _ => None,
        }
    }

    fn of_width(self, width: usize) -> Result<BadRow, Fault> {
        if self.cells.len() == width {
            return Ok(self);
        }
        let found = rowkeep_core::names::count(self.cells.len() as u64, "column");
        let message = format!("found {found}, expected {width}; --columns names the columns that the file holds");
        Err(Fault::new(Cause::FieldCount, message))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BadRecord {
    /// The physical line on which it begins, from 1.
    pub line: u64,
    /// Without the line end, and with U+FFFD for bytes that don't decode.
    pub text: String,
    pub row: Result<BadRow, Fault>,
}

/// Visits every record in order. Records may have any number of columns if `options.expected` is empty.
pub fn each_bad_record(
    input: &Input,
    options: &DelimitedOptions,
    visit: &mut dyn FnMut(BadRecord) -> Result<()>,
) -> Result<()> {
    let mut scanner = Scanner::open(input, options).context(|| input.reading())?;
    while let Some(record) = scanner.next().context(|| input.reading())? {
        visit(BadRecord { line: record.line, text: String::from_utf8_lossy(&record.text).into(), row: record.row })?;
    }
    Ok(())
}

/// The operation and the values of one corrected record.
pub fn split_bad_record(record: &str, width: usize) -> Result<(Operation, Vec<Option<String>>), Fault> {
    let text = record.trim_matches(['\r', '\n']).as_bytes();
    if let Some(fault) = text_fault(text, Charset::UTF8) {
        return Err(fault);
    }
    let parsed = parse::record(text);
    let row = parsed.row?;
    if parsed.end < text.len() {
        let message = "there is more than one record; quote a value that holds a line break";
        return Err(Fault::new(Cause::MalformedRecord, message));
    }
    let row = row.of_width(width)?;
    let Some(operation) = row.operation() else {
        let message = format!("the row indicator {} says that the row is in the database already", row.indicator);
        return Err(Fault::new(Cause::OperationNotAllowed, message));
    };
    Ok((operation, row.cells.into_iter().map(|(value, _)| value).collect()))
}
