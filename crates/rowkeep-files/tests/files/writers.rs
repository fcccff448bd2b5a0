//! CSV and Parquet, read back.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use arrow_array::*;
use arrow_cast::display::array_value_to_string;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression, LogicalType};
use proptest::collection::vec;
use proptest::prelude::*;
use rowkeep_core::storage::Storage;
use rowkeep_core::{Batch, Column, DataType, FileWriter, Result};
use rowkeep_files::{LocalStorage, OutputOptions, delimited_format, parquet_format};
use tempfile::NamedTempFile;

use crate::harness::{read, seeded};

type Format = fn(File, &[Column]) -> Result<Box<dyn FileWriter>>;

fn write_csv(file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    delimited_format(&OutputOptions::plain(columns))?.start(file, None)
}

fn extend_csv(old: &Path, file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    delimited_format(&OutputOptions::plain(columns))?.start(file, Some(LocalStorage.open(old)?))
}

fn write_parquet(file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    parquet_format(columns).start(file, None)
}

fn extend_parquet(old: &Path, file: File, columns: &[Column]) -> Result<Box<dyn FileWriter>> {
    parquet_format(columns).start(file, Some(LocalStorage.open(old)?))
}

fn write(format: Format, file: File, columns: &[Column], batches: &[Batch]) -> Result<()> {
    let mut writer = format(file, columns)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    writer.finish(&mut std::iter::empty())
}

fn written(format: Format, columns: &[Column], batches: &[Batch]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    write(format, file.reopen().unwrap(), columns, batches).unwrap();
    file
}

fn parquet_reader(columns: &[Column], batches: &[Batch]) -> ParquetRecordBatchReaderBuilder<File> {
    ParquetRecordBatchReaderBuilder::try_new(written(write_parquet, columns, batches).into_file()).unwrap()
}

/// A value and a NULL of each type, after a required id: the columns, the batch, and the arrays that Parquet stores.
fn every_type() -> (Vec<Column>, Batch, Vec<ArrayRef>) {
    fn pair<A: Array + From<Vec<Option<T>>> + 'static, T>(value: T) -> ArrayRef {
        Arc::new(A::from(vec![Some(value), None]))
    }
    let decimal =
        |digits| Arc::new(Decimal128Array::from(vec![Some(-1250), None]).with_precision_and_scale(digits, 2).unwrap());
    let instant = TimestampMicrosecondArray::from(vec![Some(0), None]).with_timezone("UTC");
    let cases: Vec<(&str, ArrayRef, Option<ArrayRef>)> = vec![
        ("bigint", Arc::new(Int64Array::from(vec![i64::MIN, i64::MAX])), None),
        ("tinyint", pair::<Int64Array, _>(-128), Some(pair::<Int8Array, _>(-128))),
        ("smallint", pair::<Int64Array, _>(300), Some(pair::<Int16Array, _>(300))),
        ("integer", pair::<Int64Array, _>(70_000), Some(pair::<Int32Array, _>(70_000))),
        ("boolean", pair::<BooleanArray, _>(true), None),
        ("decimal(5,2)", decimal(5), None),
        ("decimal(10,2)", decimal(10), None),
        ("decimal(38,2)", decimal(38), None),
        ("real", pair::<Float32Array, _>(0.5), None),
        ("double", pair::<Float64Array, _>(0.1), None),
        ("text", pair::<StringViewArray, _>(""), Some(pair::<StringArray, _>(""))),
        ("date", pair::<Date32Array, _>(1), None),
        ("time", pair::<Time64MicrosecondArray, _>(1_500_000), None),
        ("timestamp", pair::<TimestampMicrosecondArray, _>(1), None),
        ("timestamptz", Arc::new(instant), None),
        ("binary", pair::<BinaryViewArray, _>(&b"\xFF"[..]), Some(pair::<BinaryArray, _>(&b"\xFF"[..]))),
    ];
    let column = |name: &str| Column { not_null: name == "bigint", ..Column::new(name, name.parse().unwrap()) };
    let columns = cases.iter().map(|(name, ..)| column(name)).collect();
    let batch = Batch::of_inserts(cases.iter().map(|(_, held, _)| held.clone()).collect());
    (columns, batch, cases.into_iter().map(|(_, held, stored)| stored.unwrap_or(held)).collect())
}

#[test]
fn csv_spells_every_type() {
    let (columns, batch, _) = every_type();
    let text = fs::read_to_string(written(write_csv, &columns, &[batch])).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    assert!(header.starts_with("bigint,tinyint,smallint,integer,boolean,\"decimal(5,2)\","), "{header}");
    assert_eq!(
        rows,
        "-9223372036854775808,-128,300,70000,true,-12.50,-12.50,-12.50,0.5,0.1,\"\",1970-01-02,00:00:01.5,\
         1970-01-01 00:00:00.000001,1970-01-01 00:00:00+00:00,\\xff\n9223372036854775807,,,,,,,,,,,,,,,\n"
    );
}

#[test]
fn parquet_stores_every_type_plainly() {
    let (columns, batch, stored) = every_type();
    let reader = parquet_reader(&columns, &[batch]);
    assert!(reader.metadata().row_group(0).columns().iter().all(|chunk| chunk.compression() == Compression::SNAPPY));
    let rows = reader.build().unwrap().next().unwrap().unwrap();
    assert_eq!(rows.columns(), stored);
    for (field, column) in rows.schema().fields().iter().zip(&columns) {
        assert_eq!((field.name(), field.is_nullable()), (&column.name, !column.not_null));
    }
}

#[test]
fn parquet_nests_lists_and_marks_json() {
    for copies in [1, 40] {
        let kinds = [("smallint[]", "[1,null]"), ("text[]", r#"["a text that is not inline"]"#), ("json", "{}")];
        let kinds = || kinds.iter().cycle().take(3 * copies).enumerate();
        let columns: Vec<_> =
            kinds().map(|(at, (name, _))| Column::new(format!("c{at}"), name.parse().unwrap())).collect();
        let values = kinds().map(|(_, (_, text))| Arc::new(StringViewArray::from(vec![Some(*text), None])) as ArrayRef);
        let batch = Batch::of_inserts(values.collect());
        let old = written(write_parquet, &columns, std::slice::from_ref(&batch));
        let bytes = bytes::Bytes::from(extended(extend_parquet, old.path(), &columns, &batch).unwrap());
        let reader = ParquetRecordBatchReaderBuilder::try_new(bytes).unwrap();
        assert_eq!(reader.parquet_schema().column(2).logical_type_ref(), Some(&LogicalType::Json));
        let rows = reader.build().unwrap().next().unwrap().unwrap();
        let shown = |column, row| array_value_to_string(rows.column(column), row).unwrap();
        assert_eq!([0, 1, 2, 3].map(|row| shown(0, row)), ["[1, ]", "", "[1, ]", ""]);
        assert_eq!([shown(1, 2), shown(2, 2)], ["[a text that is not inline]", "{}"]);
    }
}

#[test]
fn a_list_is_added_as_text_to_a_parquet_file_that_has_it_so() {
    let batch = Batch::of_inserts(vec![Arc::new(StringViewArray::from(vec!["[1]"]))]);
    let old = written(write_parquet, &[Column::new("c", DataType::TEXT)], std::slice::from_ref(&batch));
    let list = [Column::new("c", DataType::list_of(DataType::INTEGER))];
    let bytes = bytes::Bytes::from(extended(extend_parquet, old.path(), &list, &batch).unwrap());
    let rows = ParquetRecordBatchReaderBuilder::try_new(bytes).unwrap().build().unwrap().next().unwrap().unwrap();
    assert_eq!(rows.column(0).as_ref(), &StringArray::from(vec!["[1]", "[1]"]));
}

#[test]
fn wide_parquet_keeps_its_values_in_one_row_group() {
    for copies in [3, 8, 40] {
        let (columns, batch, stored) = every_type();
        let named = |(at, column): (usize, &Column)| Column { name: format!("c{at}"), ..column.clone() };
        let columns: Vec<Column> = columns.iter().cycle().take(columns.len() * copies).enumerate().map(named).collect();
        let batch = batch.with_columns(batch.columns().iter().cycle().take(columns.len()).cloned().collect());
        let reader = parquet_reader(&columns, &[batch.slice(0..1), batch.slice(1..1), batch.slice(1..2)]);
        assert_eq!(reader.metadata().num_row_groups(), 1);
        let rows = reader.build().unwrap().next().unwrap().unwrap();
        assert!(rows.columns().iter().eq(stored.iter().cycle().take(columns.len())));
    }
}

#[test]
fn a_long_and_wide_parquet_file_has_several_row_groups() {
    let columns: Vec<Column> = (0..101).map(|at| Column::new(format!("c{at}"), DataType::Binary)).collect();
    let null: ArrayRef = Arc::new(BinaryViewArray::new_null(1));
    let mut arrays = vec![null; 100];
    arrays.push(Arc::new(BinaryViewArray::from_iter_values([vec![7; 13 << 20]])));
    let reader = parquet_reader(&columns, &vec![Batch::of_inserts(arrays); 3]);
    assert_eq!(reader.metadata().row_groups().iter().map(|group| group.num_rows()).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn files_without_rows_still_have_their_columns() {
    let columns = [Column::new("a", DataType::TEXT), Column::new("b", DataType::Date)];
    assert_eq!(fs::read_to_string(written(write_csv, &columns, &[])).unwrap(), "a,b\n");
    let reader = parquet_reader(&columns, &[]);
    assert_eq!((reader.schema().fields().len(), reader.metadata().file_metadata().num_rows()), (2, 0));
}

#[test]
fn parquet_row_groups_are_bounded_in_bytes() {
    // Noise, so that compression doesn't shrink it.
    let mut state = 1u64;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 56) as u8
    });
    let value: Vec<u8> = noise.take(200_000).collect();
    let batch = Batch::of_inserts(vec![Arc::new(BinaryViewArray::from_iter_values([&value; 10]))]);
    let reader = parquet_reader(&[Column::new("a", DataType::Binary)], &vec![batch; 20]);
    let groups = reader.metadata().row_groups();
    assert_eq!(groups.iter().map(|group| group.num_rows()).sum::<i64>(), 200);
    assert!(groups.len() > 1 && groups.iter().all(|group| group.compressed_size() < 30 << 20));
}

#[test]
fn parquet_never_wraps_an_integer() {
    let batch = Batch::of_inserts(vec![Arc::new(Int64Array::from(vec![1 << 40]))]);
    let result = write(write_parquet, tempfile::tempfile().unwrap(), &[Column::new("n", DataType::INTEGER)], &[batch]);
    assert_eq!(result.unwrap_err().to_string(), "1099511627776 doesn't fit the column n");
}

#[test]
fn a_file_that_takes_no_bytes_is_an_error() {
    for format in [write_csv as Format, write_parquet] {
        let (columns, batch, _) = every_type();
        let read_only = File::open(NamedTempFile::new().unwrap()).unwrap();
        let error = write(format, read_only, &columns, &[batch]).unwrap_err();
        assert!(error.to_string().contains("os error"), "{error}");
    }
}

type Extension = fn(&Path, File, &[Column]) -> Result<Box<dyn FileWriter>>;

const EXTENSIONS: [(Format, Extension); 2] = [(write_csv, extend_csv), (write_parquet, extend_parquet)];

fn extended(extend: Extension, old: &Path, columns: &[Column], batch: &Batch) -> Result<Vec<u8>> {
    let new = NamedTempFile::new()?;
    let mut writer = extend(old, new.reopen()?, columns)?;
    writer.write(batch)?;
    writer.finish(&mut std::iter::empty())?;
    Ok(fs::read(new)?)
}

#[test]
fn an_extended_file_equals_one_written_at_once() {
    let (columns, batch, _) = every_type();
    for (format, extend) in EXTENSIONS {
        for mut batches in [vec![], vec![batch.clone()]] {
            let old = written(format, &columns, &batches);
            batches.push(batch.slice(0..1));
            let at_once = fs::read(written(format, &columns, &batches)).unwrap();
            assert_eq!(extended(extend, old.path(), &columns, &batch.slice(0..1)), Ok(at_once));
        }
    }
}

#[test]
fn extending_csv_ends_an_unfinished_line() {
    let old = NamedTempFile::new().unwrap();
    fs::write(&old, "n\n1").unwrap();
    let batch = Batch::of_inserts(vec![Arc::new(Int64Array::from(vec![2]))]);
    assert_eq!(extended(extend_csv, old.path(), &[Column::new("n", DataType::INTEGER)], &batch).unwrap(), b"n\n1\n2\n");
}

#[test]
fn only_a_file_with_the_same_columns_is_extended() {
    let (columns, batch, _) = every_type();
    let renamed = [&[Column::new("other", DataType::TEXT)], &columns[1..]].concat();
    for (format, extend) in EXTENSIONS {
        let refusal = |old: &Path, columns| extended(extend, old, columns, &batch).unwrap_err().to_string();
        let old = written(format, &columns, &[]);
        assert!(refusal(old.path(), &columns[..3]).contains("other columns"));
        assert!(refusal(old.path(), &renamed).contains("other columns"));
        assert!(refusal(&old.path().with_extension("gone"), &columns).contains("No such file"));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn csv_reads_back_the_same(
        names in vec("[a;|\",][b;,\n]?c", 1..4),
        rows in vec(vec(proptest::option::of("[ab1ü,;|\t\"\\\\ .\r\n]{0,15}"), 3), 0..8),
    ) {
        // A row of nothing but NULLs is a line of only delimiters, which is no record.
        let rows = rows.iter().map(|row| row[..names.len()].to_vec());
        let rows: Vec<_> = rows.filter(|row| row.iter().any(Option::is_some)).collect();
        let columns: Vec<_> = names.iter().map(|name| Column::new(name, DataType::TEXT)).collect();
        let array = |at: usize| Arc::new(rows.iter().map(|row| row[at].as_deref()).collect::<StringViewArray>()) as _;
        let file = written(write_csv, &columns, &[Batch::of_inserts((0..names.len()).map(array).collect())]);
        let outcome = read(&fs::read(file).unwrap(), "").unwrap();
        prop_assert_eq!(outcome.names, names);
        prop_assert_eq!(outcome.records.into_iter().map(|seen| seen.row.unwrap()).collect::<Vec<_>>(), rows);
    }
}
