//! Reading a corrected workbook, whatever the spreadsheet made of what was typed.

use rowkeep_core::fix::Cell;
use rowkeep_core::{Context, Result, bail};

use super::Visitor;
use super::layout::{self, Positions};
use super::xlsx_writer::SHEET;
use crate::Input;
use crate::formats::workbook::{self, each_row};

/// Reads the sheet that was exported, or else the first.
pub fn read(input: &Input, headings: &[String], take: Visitor) -> Result<()> {
    let mut positions = None;
    let mut workbook = workbook::open(input).context(|| input.reading())?;
    let sheets = workbook.sheet_names();
    let sheet = sheets.iter().find(|name| *name == SHEET).or(sheets.first()).cloned().unwrap_or_default();
    let mut mistake = None;
    let mut visit = |line, row: workbook::Row| -> Result<()> {
        let place = format!("{}:{line}", input.name);
        let cell = |at: usize| row.get(&at).cloned().unwrap_or(Ok(Cell::Text(String::new())));
        match &positions {
            Some(found) => Positions::correction(found, &place, cell).context(|| &place)?.map_or(Ok(()), &mut *take)?,
            None => {
                let width = row.last_key_value().map_or(0, |(last, _)| last + 1);
                let header = (0..width).map(|at| Ok(layout::text(&cell(at)?).into())).collect::<Result<Vec<_>>>();
                positions = Some(header.and_then(|header| Positions::find(&header, headings)).context(|| &place)?);
            }
        }
        Ok(())
    };
    let outcome = each_row(&mut workbook, &sheet, |line, row| {
        visit(line, row).inspect_err(|error| mistake = Some(error.clone()))
    });
    // A row's mistake names its own place.
    mistake.map_or(outcome.context(|| input.reading()), Err)?;
    if positions.is_none() {
        bail!("{}:1: the sheet is empty; it needs a header with the column reject_id", input.name);
    }
    Ok(())
}
