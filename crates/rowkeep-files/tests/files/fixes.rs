//! Fix files: the round trip in both formats, and CSV that a person has edited.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use rowkeep_core::Result;
use rowkeep_core::fix::{Cell, Correction, Exported};
use rowkeep_files::{FixFormat, read_fixes, write_fixes};

use crate::harness::{seeded, store};

const FORMATS: [(FixFormat, &str); 2] = [(FixFormat::Csv, "fix.csv"), (FixFormat::Xlsx, "fix.XLSX")];

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

pub fn reject(values: &[&str]) -> Exported {
    let cells = values.iter().map(|value| Some(value.to_string())).collect();
    Exported { id: "1-2".into(), reason: "why".into(), cells, faulty: vec![0], record: None }
}

pub fn export(format: FixFormat, columns: &[&str], rows: &[Exported]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = write_fixes(format, &mut bytes, &strings(columns)).unwrap();
    rows.iter().for_each(|row| writer.push(row).unwrap());
    writer.finish().unwrap();
    bytes
}

pub fn import(name: &str, bytes: &[u8], columns: &[&str]) -> Result<Vec<Correction>> {
    let (_folder, inputs) = store(&[(name, bytes)]);
    let mut rows = Vec::new();
    let mut take = |row| {
        rows.push(row);
        Ok(())
    };
    read_fixes(&inputs[0], &strings(columns), &mut take).map(|()| rows)
}

/// Such as `fix.csv:2 1-2 a|#5|KEPT`, with the record last, or the error.
pub fn summary(outcome: Result<Vec<Correction>>) -> String {
    let cell = |cell: &Cell| match cell {
        Cell::Kept => "KEPT".to_string(),
        Cell::Text(text) => text.clone(),
        Cell::Number(digits) => format!("#{digits}"),
    };
    let row = |row: &Correction| {
        let cells: Vec<_> = row.cells.iter().chain([&row.record]).map(cell).collect();
        format!("{} {} {}", row.place, row.id, cells.join("|"))
    };
    outcome.map_or_else(|error| error.to_string(), |rows| rows.iter().map(row).collect::<Vec<_>>().join(" / "))
}

#[test]
fn csv_gives_a_spreadsheet_nothing_to_run() {
    let rows = [reject(&["=1+1", "-5.00", "'@x"]), reject(&["-2+3", "'tis", "a;=b"])];
    assert_eq!(
        String::from_utf8(export(FixFormat::Csv, &["=a", "Reject ID", "c"], &rows)).unwrap(),
        "\u{feff}reject_id,reject_reason,'=a,Reject ID (2),c,reject_record\n\
         1-2,why,'=1+1,-5.00,''@x,\n1-2,why,'-2+3,'tis,\"a;=b\",\n"
    );
}

#[test]
fn edited_csv_is_understood() {
    let utf16: Vec<u8> = "\u{feff}reject_id\ta\tb\r\n1-2\tü\t\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: &[(&[u8], &str)] = &[
        (b"B;Reject ID;a;notes\r\n2,5;1-2;'-7;ok\r\n;;;\r\n;;;done\r\n", "fix.csv:2 1-2 -7|2,5|KEPT"),
        (b"reject_id,b,reject_record\n 3-14 ,x,\"p,q\"\n", "fix.csv:2 3-14 KEPT|x|p,q"),
        (&utf16, "fix.csv:2 1-2 ü||KEPT"),
        (b"reject_id,a,b\n", ""),
    ];
    for (bytes, expected) in cases {
        assert_eq!(summary(import("fix.csv", bytes, &["a", "b"])), *expected);
    }
}

#[test]
fn damaged_csv_is_refused_with_its_line() {
    let cases: &[(&[u8], &str, &str)] = &[
        (b"a,b\n1,2\n", "1", "no column reject_id"),
        (b"reject_id,a,bee\n1-2,x,y\n", "1", "'b' is missing and 'bee' is unknown"),
        (b"reject_id,a,b,A\n", "1", "two columns are named 'A'"),
        (b"reject_id,a,b\n1-2,x,y\n1-3,x,y,z\n", "3", "found 4 fields, expected 3"),
        (b"reject_id,a,b\n1-2,\"x,y\n", "2", "quote"),
        (b"reject_id,a,b\n1-2,\xFC,y\n", "2", "CSV UTF-8"),
        (b"reject_id,a,b\n,x,y\n", "2", "no reject_id"),
        (b"reject_id,a,b\n2-Jan,x,y\n", "2", "into a date, so export the rejects as xlsx"),
        (b"reject_id,a,b\n01-02,x,y\n", "2", "into a date"),
    ];
    for (bytes, line, expected) in cases {
        let error = import("fix.csv", bytes, &["a", "b"]).unwrap_err().to_string();
        assert!(error.starts_with(&format!("fix.csv:{line}: ")) && error.contains(expected), "{error}");
    }
}

#[test]
fn a_value_that_the_format_cannot_hold_is_kept() {
    let longest = "x".repeat(32_767);
    let too_long = "😀".repeat(16_384);
    let values = [longest.as_str(), &too_long, "a\0b", "_x0041\r"];
    for ((format, name), kept) in FORMATS.into_iter().zip([[false, false, true, false], [false, true, false, true]]) {
        let columns = ["a", "b", "c", "d"];
        let read = import(name, &export(format, &columns, &[reject(&values)]), &columns).unwrap();
        let cell = |(value, is_kept): (&&str, bool)| if is_kept { Cell::Kept } else { Cell::Text(value.to_string()) };
        assert!(read[0].cells == values.iter().zip(kept).map(cell).collect::<Vec<_>>(), "{name}");
    }
}

fn hostile() -> impl Strategy<Value = String> {
    let pieces = "= + - @ ' '' \" , ; | \t \r \n \r\n \x01 \x1B \x7F \u{85} \u{A0} \u{feff} \u{ffff} 007 5.0 ü 😀 <t> &amp; _x000D_ _x";
    vec(select(pieces.split(' ').chain([" "]).collect::<Vec<_>>()), 0..5).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn both_formats_read_back_the_same(
        columns in vec(prop_oneof![hostile(), select(vec!["reject_id", "Reject Record", "a"]).prop_map(String::from)], 3),
        rows in vec((hostile(), vec(option::of(hostile()), 3), option::of(hostile())), 0..8),
    ) {
        let columns: Vec<_> = columns.iter().map(String::as_str).collect();
        let exported = |(reason, cells, record)| Exported { reason, cells, record, ..reject(&[]) };
        let rows: Vec<_> = rows.into_iter().map(exported).collect();
        let text = |value: &Option<String>| Cell::Text(value.clone().unwrap_or_default());
        let expected: Vec<_> = rows.iter().map(|row| (row.cells.iter().map(text).collect(), text(&row.record))).collect();
        for (format, name) in FORMATS {
            let read = import(name, &export(format, &columns, &rows), &columns).unwrap();
            let read: Vec<(Vec<_>, _)> = read.into_iter().map(|row| (row.cells, row.record)).collect();
            prop_assert_eq!(&read, &expected, "{}", name);
        }
    }
}
