//! Merged cells, which look filled although only the first has the value.

use calamine::Dimensions;
use rowkeep_core::{Context, Result, names};
use rust_xlsxwriter::utility::column_number_to_name;

use super::{Book, NO_WORKBOOK, NO_XLS, Workbook};
use crate::formats::delimited::MOST_COLUMNS;
use crate::without_panic;

pub struct MergedCells(Vec<Dimensions>);

pub fn merged_cells(workbook: &mut Workbook, sheet: &str) -> Result<MergedCells> {
    let ranges = match &mut workbook.book {
        Book::Xlsx { may_have_merges: false, .. } => Vec::new(),
        Book::Xlsx { book, .. } => {
            without_panic(NO_WORKBOOK, || book.merge_cells_by_sheet_name(sheet).context(|| NO_WORKBOOK))?
        }
        Book::Xls(book) => book.merge_cells_by_sheet_name(sheet).context(|| NO_XLS)?,
        Book::Ods(book) => book.merges(sheet),
    };
    Ok(MergedCells(ranges))
}

impl MergedCells {
    /// Of those that reach the row with this number, or a later one. Titles above the header are often merged.
    pub fn warning(&self, file: &str, first_row: u64) -> Option<String> {
        let matters = |range: &&Dimensions| u64::from(range.end.0) + 1 >= first_row && range.start != range.end;
        let first = self.0.iter().filter(matters).min_by_key(|range| range.start)?;
        let name = |(row, column): (u32, u32)| {
            format!("{}{}", column_number_to_name(column.min(MOST_COLUMNS as u32 - 1) as u16), u64::from(row) + 1)
        };
        let others = match self.0.iter().filter(matters).count() as u64 - 1 {
            0 => String::new(),
            more => format!(" and {}", names::count(more, "other range")),
        };
        Some(format!(
            "{file} has merged cells in {}:{}{others}; only the first cell of a range has its value, and the others \
             were read as empty. Unmerge and fill them if the value is meant for all",
            name(first.start),
            name(first.end)
        ))
    }
}
