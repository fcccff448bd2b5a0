//! Splitting a corrected record by its file's stored header.

use rowkeep_files::{read_delimited, split_record};

use crate::harness::{options, store};

#[test]
fn a_corrected_record_is_split_as_its_file_was() {
    let (_folder, inputs) = store(&[("a.csv", b"id,name\n1,Ann\n"), ("b.csv", b"Name;ID;\nBo;2;\n")]);
    let options = options("null=NA expected=id,name");
    let mut source = read_delimited(&inputs, &options).unwrap();
    while source.read().unwrap().is_some() {}
    let headers = source.headers();
    let layouts: Vec<_> = headers.iter().map(|it| format!("{} {}", it.file, it.names.join(&it.delimiter))).collect();
    assert_eq!(layouts, ["a.csv id,name", "b.csv Name;ID;"]);

    for (record, expected) in [
        ("Cy;3", "3|Cy"),
        ("\"a;\"\"b\nc\";3;\r\n", "3|a;\"b\nc"),
        ("\"\";NA", "NULL|"),
        (";\"NA\"", "NA|NULL"),
        ("Cy,3", "field-count"),
        ("Cy;3;stray", "field-count"),
        ("\"Cy;3", "malformed-record"),
        ("Cy;3\nDi;4", "malformed-record"),
        (" ", "malformed-record"),
        ("C\0y;3", "bad-encoding"),
    ] {
        let outcome = match split_record(record, &headers[1], &options.expected, &options) {
            Ok(values) => values.iter().map(|value| value.as_deref().unwrap_or("NULL")).collect::<Vec<_>>().join("|"),
            Err(fault) => fault.cause.to_string(),
        };
        assert_eq!(outcome, expected, "{record:?}");
    }
}
