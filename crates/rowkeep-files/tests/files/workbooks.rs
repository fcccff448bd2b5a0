//! What an exported workbook looks like, and what a spreadsheet may make of it.

use std::fs::File;
use std::io::{self, Cursor};

use rowkeep_files::{FixFormat, read_fixes};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet, XlsxError};
use zip::ZipArchive;

use crate::fixes::{export, import, reject, summary};
use crate::harness::store;

type Edit = fn(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>;

fn formatted<'a>(sheet: &'a mut Worksheet, number: f64, format: &str) -> Result<&'a mut Worksheet, XlsxError> {
    sheet.write_with_format(1, 1, number, &Format::new().set_num_format(format))
}

#[test]
fn typed_cells_are_read_as_the_person_saw_them() {
    let cases: &[(Edit, &str)] = &[
        (|sheet| sheet.write(1, 1, 0.1 + 0.2), "fix.xlsx:2 1-2 #0.3|KEPT"),
        (|sheet| sheet.write(1, 1, -1.5e20), "fix.xlsx:2 1-2 #-150000000000000000000|KEPT"),
        (|sheet| sheet.write(1, 1, true), "fix.xlsx:2 1-2 true|KEPT"),
        (|sheet| formatted(sheet, 45_351.0, "dd.mm.yyyy"), "fix.xlsx:2 1-2 2024-02-29|KEPT"),
        (|sheet| formatted(sheet, 45_351.75, "m/d/yy h:mm"), "fix.xlsx:2 1-2 2024-02-29 18:00:00|KEPT"),
        (|sheet| formatted(sheet, 0.5, "h:mm"), "fix.xlsx:2 1-2 12:00:00|KEPT"),
        (|sheet| sheet.write(1, 1, Formula::new("=2*3").set_result("6")), "fix.xlsx:2 1-2 #6|KEPT"),
        (|sheet| sheet.write(1, 5, Formula::new("=1/0").set_result("#DIV/0!")), "fix.xlsx:2 1-2 |KEPT"),
        (|sheet| sheet.write(1_048_575, 0, "1-3"), "fix.xlsx:2 1-2 |KEPT / fix.xlsx:1048576 1-3 |KEPT"),
        (
            |sheet| sheet.write(1, 1, Formula::new("=1/0").set_result("#DIV/0!")),
            "fix.xlsx:2: cell B2: it holds the error #DIV/0!",
        ),
        (|sheet| formatted(sheet, 1e30, "yyyy-mm-dd"), "fix.xlsx:2: cell B2: it is formatted as a date"),
        (|sheet| sheet.write(6, 1, "new"), "fix.xlsx:7: the row has values but no reject_id"),
        (|sheet| sheet.write(1, 0, 46_024), "fix.xlsx:2: the reject_id '46024' is not of the form RUN-ID"),
        (|sheet| sheet.write(0, 0, "id"), "fix.xlsx:1: there is no column reject_id"),
    ];
    for (edit, expected) in cases {
        let mut workbook = Workbook::new();
        let sheet = workbook.add_worksheet().write_row(0, 0, ["reject_id", "a"]).unwrap();
        edit(sheet.write(1, 0, "1-2").unwrap()).unwrap();
        let outcome = summary(import("fix.xlsx", &workbook.save_to_buffer().unwrap(), &["a"]));
        assert!(outcome.starts_with(expected), "{outcome}");
    }
}

#[test]
fn the_sheet_is_laid_out_for_correcting() {
    let mut archive = ZipArchive::new(Cursor::new(export(FixFormat::Xlsx, &["a", "b"], &[reject(&["", ""])]))).unwrap();
    let mut part = |name: &str| io::read_to_string(archive.by_name(name).unwrap()).unwrap();
    let sheet = part("xl/worksheets/sheet1.xml");
    let styles = part("xl/styles.xml");
    assert!(sheet.contains("state=\"frozen\"") && sheet.contains("<autoFilter ref=\"A1:E2\""), "{sheet}");
    let style = |cell: &str| {
        let index = sheet.split_once(&format!("r=\"{cell}\" s=\"")).unwrap().1.split('"').next().unwrap();
        styles.split_once("<cellXfs").unwrap().1.split("<xf ").nth(index.parse::<usize>().unwrap() + 1).unwrap()
    };
    assert!(["A2", "C2", "D2", "E2"].iter().all(|cell| style(cell).contains("numFmtId=\"49\"")), "{styles}");
    assert!(!style("C2").contains("fillId=\"0\"") && style("D2").contains("fillId=\"0\""), "{styles}");
    assert!(style("B2").contains("wrapText"), "{styles}");
}

#[test]
fn what_is_no_sound_workbook_is_refused() {
    let sound = export(FixFormat::Xlsx, &["a"], &[reject(&["x"])]);
    let declaring = |size: u32| {
        let entry = sound.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
        [&sound[..entry + 24], &size.to_le_bytes(), &sound[entry + 28..]].concat()
    };
    for (bytes, expected) in [
        (&b"reject_id,a\n"[..], "not an xlsx workbook"),
        (&sound[..sound.len() / 2], "not an xlsx workbook"),
        (&declaring(1), "damaged"),
        (&declaring(3_000_000_000), "more than 2 GB"),
    ] {
        let error = import("fix.xlsx", bytes, &["a"]).unwrap_err().to_string();
        assert!(error.starts_with("can't read fix.xlsx: ") && error.contains(expected), "{error}");
    }

    let (_folder, inputs) = store(&[("sparse.xlsx", b"")]);
    File::create(&inputs[0].path).unwrap().set_len(200_000_001).unwrap();
    assert!(read_fixes(&inputs[0], &[], &mut |_| Ok(())).unwrap_err().to_string().contains("200 MB"));
}
