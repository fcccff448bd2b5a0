//! Workbooks for the cases.

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};

/// `[Name]` begins a sheet, and `;` separates cells. A cell is a number, an ISO date or an error if it looks like
/// one, unless it begins with `'`. One that ends with `>` is merged with the empty one to its right.
pub fn of_lines(lines: &[&str]) -> Vec<u8> {
    let mut workbook = Workbook::new();
    let as_date = Format::new().set_num_format("dd/mm/yy");
    for sheet_lines in lines.chunk_by(|_, next| !next.starts_with('[')) {
        let sheet = workbook.add_worksheet().set_name(sheet_lines[0].trim_matches(['[', ']'])).unwrap();
        for (row, line) in (0..).zip(&sheet_lines[1..]) {
            for (column, cell) in (0..).zip(line.split(';')) {
                let written = if let Some(text) = cell.strip_suffix('>') {
                    sheet.merge_range(row, column, row, column + 1, text, &Format::new())
                } else if let Ok(number) = cell.parse::<f64>() {
                    sheet.write_number(row, column, number)
                } else if cell.starts_with("20") {
                    sheet.write_datetime_with_format(
                        row,
                        column,
                        ExcelDateTime::parse_from_str(cell).unwrap(),
                        &as_date,
                    )
                } else if cell.starts_with('#') {
                    sheet.write_formula(row, column, Formula::new("1/0").set_result(cell))
                } else {
                    sheet.write_string(row, column, cell.trim_start_matches('\''))
                };
                written.unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}
