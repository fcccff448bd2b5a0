//! xls and ods as sources, and xlsx as a target.

use std::fs::File;
use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use rowkeep_core::{Batch, Column, DataType, Result};
use rowkeep_files::{WorkbookOptions, file_format, read_workbooks};
use rowkeep_job::TargetSpec;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::harness::{drain, store};

fn read(bytes: &[u8]) -> Result<String> {
    let (_folder, inputs) = store(&[("in", bytes)]);
    Ok(drain(read_workbooks(&inputs, &WorkbookOptions::default())?)?.summary())
}

fn ods(rows: &str) -> Vec<u8> {
    let header = "<ROW><CELL><text:p>a</text:p></CELL><CELL><text:p>b</text:p></CELL></ROW>";
    let content = format!(
        "<office:document-content><style:style style:name='h'><style:table-properties table:display='false'/></style:style>\
         <office:spreadsheet><table:table table:name='Hidden' table:style-name='h'><ROW/></table:table>\
         <table:table table:name='One'>{header}{rows}</table:table></office:spreadsheet></office:document-content>"
    );
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file("content.xml", SimpleFileOptions::default()).unwrap();
    writer.write_all(content.replace("ROW", "table:table-row").replace("CELL", "table:table-cell").as_bytes()).unwrap();
    writer.finish().unwrap().into_inner()
}

#[test]
fn the_cells_of_an_ods_sheet_give_their_values() {
    let cases = [
        ("<CELL office:value='0.125'><text:p>13%</text:p></CELL><CELL office:boolean-value='true'/>", "0.125|true"),
        (
            "<CELL office:date-value='2024-02-29T18:00:00'/><CELL office:time-value='PT36H05M07.50S'/>",
            "2024-02-29 18:00:00|36:05:07.5",
        ),
        ("<CELL office:date-value='2024-02-29' table:number-columns-repeated='2'/>", "2024-02-29|2024-02-29"),
        (
            "<CELL/><CELL><office:annotation><text:p>note</text:p></office:annotation>\
             <text:p>a<text:s text:c='2'/><text:span>&amp;</text:span></text:p> <text:p>b</text:p></CELL>",
            "NULL|a  &\nb",
        ),
        ("<CELL office:string-value='' calcext:value-type='error'><text:p>#DIV/0!</text:p></CELL>", "invalid-value"),
        ("<CELL table:formula='of:=1+1'/>", "invalid-value"),
    ];
    for (cells, expected) in cases {
        assert_eq!(read(&ods(&format!("<ROW>{cells}</ROW>"))).unwrap(), format!("[a, b] 2: {expected}"));
    }
}

#[test]
fn repeated_rows_are_counted_within_a_limit() {
    let rows = |times: u32, cell: &str| format!("<ROW table:number-rows-repeated='{times}'><CELL {cell}/></ROW>");
    let filled = "office:value='1'";
    let sound = [rows(3, ""), rows(2, filled), rows(u32::MAX, "table:number-columns-repeated='16384'")].concat();
    assert_eq!(read(&ods(&sound)).unwrap(), "[a, b] 5: 1|NULL / 6: 1|NULL");
    assert!(read(&ods(&rows(u32::MAX, filled))).unwrap_err().to_string().contains("more than 100,000,000"));
}

/// A workbook in BIFF8 with one sheet: `a` and `b` above a number and a date.
fn xls() -> Vec<u8> {
    let record = |kind: u16, data: &[u8]| [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat();
    let begin = |kind: u8| record(0x0809, &[&[0, 6, kind, 0][..], &[0; 12]].concat());
    let end = record(0x000A, &[]);
    let style = |format: u8| record(0x00E0, &[&[0, 0, format, 0][..], &[0; 16]].concat());
    let label = |column: u8, letter: u8| record(0x0204, &[1, 0, column, 0, 0, 0, 1, 0, 0, letter]);
    let number = |column: u8, style: u8, value: f64| {
        record(0x0203, &[&[2, 0, column, 0, style, 0][..], &value.to_le_bytes()].concat())
    };
    let globals = |sheet_at: u8| {
        [begin(5), style(0), style(14), record(0x0085, &[sheet_at, 0, 0, 0, 0, 0, 1, 0, b'S']), end.clone()].concat()
    };
    let sheet = [begin(0x10), label(1, b'a'), label(2, b'b'), number(1, 0, 1.5), number(2, 1, 45_351.0), end.clone()];
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream("Workbook")
        .unwrap()
        .write_all(&[globals(globals(0).len() as u8), sheet.concat()].concat())
        .unwrap();
    file.into_inner().into_inner()
}

#[test]
fn an_xls_sheet_keeps_its_places_and_dates() {
    let whole = xls();
    assert_eq!(read(&whole).unwrap(), "[a, b] 3: 1.5|2024-02-29");
    assert!(read(&whole[..600]).unwrap_err().to_string().contains("not an xls workbook, or is damaged"));
}

#[test]
fn a_row_beyond_the_end_of_a_sheet_is_an_error() {
    let (_folder, inputs) = store(&[("out.xlsx", b"")]);
    let columns = [(Column::new("n", DataType::BIGINT), Default::default())];
    let format = file_format(&TargetSpec::default(), Path::new("out.xlsx"), &columns).unwrap();
    let mut writer = format.start(File::create(&inputs[0].path).unwrap(), None).unwrap();
    let nulls = |rows: usize| Batch::of_inserts(vec![Arc::new(Int64Array::new_null(rows)) as ArrayRef]);
    writer.write(&nulls(1_048_575)).unwrap();
    assert!(writer.write(&nulls(1)).unwrap_err().to_string().contains("1,048,575 rows"));
}

#[test]
fn merged_cells_are_warned_of_unless_they_are_a_title() {
    let warnings = |bytes: &[u8]| {
        let (_folder, inputs) = store(&[("in", bytes)]);
        read_workbooks(&inputs, &WorkbookOptions { skip: Some(1), ..Default::default() }).unwrap().warnings().concat()
    };
    let style = rust_xlsxwriter::Format::new();
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().merge_range(0, 0, 0, 1, "Title", &style).unwrap().write_row(1, 0, ["a", "b"]).unwrap();
    assert_eq!(warnings(&workbook.save_to_buffer().unwrap()), "");
    workbook.worksheet_from_index(0).unwrap().merge_range(2, 0, 3, 0, "North", &style).unwrap();
    assert!(warnings(&workbook.save_to_buffer().unwrap()).contains("merged cells in A3:A4;"));
    assert!(warnings(&ods("<ROW><CELL office:value='1' table:number-columns-spanned='2'/></ROW>")).contains("A2:B2"));
}
