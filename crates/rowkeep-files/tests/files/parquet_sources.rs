use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, Int32Builder, ListBuilder, MapBuilder, StringBuilder};
use arrow_array::types::{DurationMillisecondType, Int8Type, Int32Type, IntervalDayTime};
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rowkeep_core::Result;
use rowkeep_files::read_parquet;

use crate::harness::{drain, store};

fn file_of(columns: Vec<(&str, ArrayRef)>, compression: Compression) -> Vec<u8> {
    let rows = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_compression(compression).set_max_row_group_size(2).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties)).unwrap();
    writer.write(&rows).unwrap();
    writer.into_inner().unwrap()
}

/// The first field's type, and the summary.
fn read(files: &[(&str, &[u8])]) -> Result<String> {
    let (_folder, inputs) = store(files);
    let source = read_parquet(&inputs)?;
    let data_type = source.fields()[0].data_type.clone();
    Ok(format!("{data_type} {}", drain(source)?.summary()))
}

#[test]
fn every_type_gives_exact_text() {
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    map.keys().append_value("k\"");
    map.values().append_value(1);
    map.append(true).unwrap();
    let list: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]));
    let mut words = ListBuilder::new(BinaryBuilder::new());
    words.append_value([Some("Oslo"), Some("")]);
    let cases: Vec<(ArrayRef, &str, &str)> = vec![
        (Arc::new(UInt64Array::from(vec![u64::MAX])), "numeric(20,0)", "18446744073709551615"),
        (Arc::new(Int8Array::from(vec![None])), "tinyint", "NULL"),
        (Arc::new(Float32Array::from(vec![0.1])), "real", "0.1"),
        (Arc::new(Date32Array::from(vec![1])), "date", "1970-01-02"),
        (Arc::new(Time32MillisecondArray::from(vec![1500])), "time(3)", "00:00:01.5"),
        (Arc::new(TimestampNanosecondArray::from(vec![-1])), "timestamp", "1969-12-31 23:59:59.999999999"),
        (
            Arc::new(TimestampMillisecondArray::from(vec![0]).with_timezone("+02:00")),
            "timestamptz(3)",
            "1970-01-01 00:00:00+00:00",
        ),
        (Arc::new(TimestampMillisecondArray::from(vec![i64::MAX])), "timestamp(3)", "9223372036854775807/1000 seconds"),
        (Arc::new(FixedSizeBinaryArray::from(vec![&[0u8, 255][..]])), "binary", "\\x00ff"),
        (Arc::new(DictionaryArray::<Int8Type>::from_iter(["x"])), "text", "x"),
        (Arc::new(NullArray::new(1)), "text", "NULL"),
        (Arc::new(map.finish()), "json", r#"{"k\"":1}"#),
        (Arc::new(StructArray::try_from(vec![("l", list.clone())]).unwrap()), "json", r#"{"l":[1,null]}"#),
        (list, "integer[]", "[1,null]"),
        (Arc::new(DurationNanosecondArray::from(vec![90_000_000_001])), "interval(9)", "00:01:30.000000001"),
        (Arc::new(DurationSecondArray::from(vec![-90_000])), "interval(0)", "-25:00:00"),
        (
            Arc::new(ListArray::from_iter_primitive::<DurationMillisecondType, _, _>([Some([Some(1)])])),
            "interval(3)[]",
            r#"["00:00:00.001"]"#,
        ),
        (Arc::new(IntervalYearMonthArray::from(vec![14])), "interval(3)", "1 year 2 mons"),
        (Arc::new(IntervalDayTimeArray::from(vec![IntervalDayTime::new(2, 500)])), "interval(3)", "2 days 00:00:00.5"),
        (Arc::new(BinaryArray::from(vec!["Tromsø".as_bytes()])), "unmarked text", "Tromsø"),
        (Arc::new(BinaryArray::from(vec![&b"\\x"[..]])), "unmarked text", "\\x5c78"),
        (Arc::new(BinaryArray::from(vec![&b"a\0"[..]])), "binary", "\\x6100"),
        (Arc::new(words.finish()), "text[]", r#"["Oslo",""]"#),
        (
            Arc::new(TimestampMillisecondArray::from(vec![-62_135_596_800_500])),
            "timestamp(3)",
            "0001-12-31 23:59:59.5 BC",
        ),
    ];
    for (array, data_type, text) in cases {
        let file = file_of(vec![("c", array)], Compression::UNCOMPRESSED);
        assert_eq!(read(&[("in.parquet", &file)]), Ok(format!("{data_type} [c] 1: {text}")));
    }
}

#[test]
fn sparks_timestamps_reach_the_year_9999() {
    let schema = parquet::schema::parser::parse_message_type("message m { required int96 c; }").unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[Int96::from(vec![0, 0, 5_373_484])], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    assert_eq!(read(&[("in.parquet", &writer.into_inner().unwrap())]).unwrap(), "timestamp [c] 1: 9999-12-31 00:00:00");
}

fn numbers_and_words(names: [&str; 2], compression: Compression) -> Vec<u8> {
    let column = |name| -> (&str, ArrayRef) {
        match name {
            "n" => (name, Arc::new(Int32Array::from(vec![1, 2, 3]))),
            _ => (name, Arc::new(StringArray::from(vec!["a", "b", "c"]))),
        }
    };
    file_of(names.map(column).into(), compression)
}

#[test]
fn files_are_matched_by_name_whatever_their_compression() {
    let first = numbers_and_words(["n", "w"], Compression::SNAPPY);
    let others = [Compression::GZIP(Default::default()), Compression::BROTLI(Default::default()), Compression::LZ4_RAW];
    for compression in others {
        let outcome = read(&[("a", &first), ("b", &numbers_and_words(["W", "n"], compression))]).unwrap();
        assert_eq!(outcome, "integer [n, w] 1: 1|a / 2: 2|b / 3: 3|c / 1: 1|a / 2: 2|b / 3: 3|c");
    }
    let error = read(&[("a", &first), ("b", &numbers_and_words(["N", "w"], Compression::SNAPPY))]).unwrap_err();
    assert!(error.to_string().contains("n is text here and integer in a"), "{error}");
}

#[test]
fn damage_is_an_error_with_the_name_and_never_a_panic() {
    let sound = numbers_and_words(["n", "w"], Compression::SNAPPY);
    let mut failures = 0;
    for at in 0..sound.len() {
        let mut damaged = sound.clone();
        damaged[at] ^= 0x55;
        if let Err(error) = read(&[("in.parquet", &damaged)]) {
            assert!(error.to_string().starts_with("can't read in.parquet"), "{error}");
            failures += 1;
        }
    }
    assert!(failures > 100, "{failures}");
}

#[test]
fn the_first_file_settles_whether_unmarked_bytes_are_text() {
    let file = |bytes: &[u8]| file_of(vec![("c", Arc::new(BinaryArray::from(vec![bytes])))], Compression::UNCOMPRESSED);
    let (text, bytes) = (file(b"Oslo"), file(b"\xf8"));
    assert_eq!(read(&[("a", &text), ("b", &bytes)]).unwrap(), "unmarked text [c] 1: Oslo / 1: \\xf8");
    assert_eq!(read(&[("a", &bytes), ("b", &text)]).unwrap(), "binary [c] 1: \\xf8 / 1: \\x4f736c6f");
}

#[test]
fn lists_that_differ_between_files_are_json() {
    let file = |lists: ListArray| file_of(vec![("c", Arc::new(lists))], Compression::UNCOMPRESSED);
    let mut words = ListBuilder::new(StringBuilder::new());
    words.append_value([Some("1")]);
    let words = file(words.finish());
    let numbers = file(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)])]));
    assert_eq!(read(&[("a", &words), ("b", &numbers)]).unwrap(), r#"json [c] 1: ["1"] / 1: [1]"#);
    assert_eq!(read(&[("a", &numbers), ("b", &numbers)]).unwrap(), "integer[] [c] 1: [1] / 1: [1]");
}
