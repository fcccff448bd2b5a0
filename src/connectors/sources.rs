//! A source's keys as the options of its format's reader.

use rowkeep_core::{Cause, Fault, Operation, Result, Source};
use rowkeep_files::{DelimitedOptions, FixedColumn, FixedOptions, Input, JsonlOptions, WorkbookOptions};
use rowkeep_job::{ColumnSpec, Format, OnError, SourceSpec, Widths};
use rowkeep_plan::SourcePins;

pub fn open(inputs: &[Input], spec: &SourceSpec, expected: &[String]) -> Result<Box<dyn Source>> {
    match spec.format() {
        Format::Delimited => rowkeep_files::read_delimited(inputs, &delimited(spec, expected)),
        Format::Bad => rowkeep_files::read_bad(inputs, &delimited(spec, expected)),
        Format::Fixed => rowkeep_files::read_fixed(inputs, &fixed(spec)?),
        Format::Jsonl => rowkeep_files::read_jsonl(inputs, &jsonl(spec, expected)),
        Format::Parquet => rowkeep_files::read_parquet(inputs),
        Format::Xlsx => rowkeep_files::read_workbooks(inputs, &workbook(spec, expected)),
    }
}

pub fn split_record(
    spec: &SourceSpec,
    pins: &SourcePins,
    file: &str,
    record: &str,
) -> Result<(Operation, Vec<Option<String>>), Fault> {
    let spec = &SourceSpec { file: pins.files.clone(), ..spec.clone() };
    let fields: Vec<String> = pins.fields.iter().map(|field| field.name.clone()).collect();
    let malformed = |message: String| Fault::new(Cause::MalformedRecord, message);
    let values = match (spec.format(), pins.headers.iter().find(|header| header.file == file)) {
        (Format::Bad, _) => return rowkeep_files::split_bad_record(record, fields.len()),
        (Format::Fixed, _) => {
            rowkeep_files::split_fixed_record(record, &fixed(spec).map_err(|error| malformed(error.to_string()))?)
        }
        (Format::Jsonl, _) => rowkeep_files::split_jsonl_record(record, &fields, &jsonl(spec, &[])),
        (_, Some(header)) => rowkeep_files::split_record(record, header, &fields, &delimited(spec, &[])),
        (_, None) => Err(malformed("the layout of its pipe is unknown; fill in the columns instead".into())),
    };
    Ok((Operation::Insert, values?))
}

fn delimited(spec: &SourceSpec, expected: &[String]) -> DelimitedOptions {
    DelimitedOptions {
        delimiter: spec.delimiter.clone(),
        delimiters: spec.delimiters.clone(),
        merge_delimiters: spec.merge_delimiters,
        quote: spec.quote.clone(),
        escape: spec.escape.clone(),
        keep_escape: spec.keep_escape,
        ragged: spec.ragged,
        empty_is_null: spec.empty_is_null.unwrap_or(false),
        keep_empty_rows: spec.keep_empty_rows,
        single_line: spec.multiline == Some(false),
        skip: spec.skip,
        no_header: spec.no_header,
        null: spec.null.clone(),
        encoding: spec.encoding.clone(),
        max_record: spec.max_record,
        expected: expected.to_vec(),
        ignore_extra: spec.ignore_extra,
        chunk_bytes: None,
    }
}

fn fixed(spec: &SourceSpec) -> Result<FixedOptions> {
    let column = |ColumnSpec { name, data_type, layout, .. }: &ColumnSpec| {
        Ok(FixedColumn {
            name: name.clone(),
            slot: layout.slot()?,
            is_converted: data_type.as_ref().is_some_and(|it| it.is_number() || it.is_date()),
            keeps_zeros: data_type.as_ref().is_some_and(|it| it.is_text() || it.is_date()),
            null_on_error: layout.on_error == Some(OnError::Null),
        })
    };
    Ok(FixedOptions {
        columns: spec.columns.iter().flat_map(|list| &list.0).map(column).collect::<Result<_>>()?,
        encoding: spec.encoding.clone(),
        record_length: spec.record_length,
        gap: spec.gap,
        lines: spec.lines,
        skip: spec.skip.unwrap_or(0),
        counts_characters: spec.widths == Widths::Characters,
        strip_blanks: spec.strip_blanks.unwrap_or(true),
        empty_is_null: spec.empty_is_null.unwrap_or(true),
        null_character: spec.null_character.clone(),
        null_repeats: spec.null_repeats,
        ragged: spec.ragged,
        max_record: spec.max_record,
        chunk_bytes: None,
    })
}

fn jsonl(spec: &SourceSpec, expected: &[String]) -> JsonlOptions {
    let is_renamed = |name: &&String| spec.rename.values().any(|new| rowkeep_core::names::alike(new, name));
    let declared = spec.columns.iter().flat_map(|list| &list.0).map(|column| &column.name);
    JsonlOptions {
        expected: expected.iter().filter(|name| !is_renamed(name)).cloned().collect(),
        declared: declared.filter(|name| !is_renamed(name)).cloned().collect(),
        ignore_extra: spec.ignore_extra,
        decimal: spec.decimal.unwrap_or_default(),
        null: spec.null.clone(),
        empty_is_null: spec.empty_is_null.unwrap_or(false),
        encoding: spec.encoding.clone(),
        skip: spec.skip.unwrap_or(0),
        max_record: spec.max_record,
        chunk_bytes: None,
    }
}

fn workbook(spec: &SourceSpec, expected: &[String]) -> WorkbookOptions {
    WorkbookOptions {
        sheet: spec.sheet.clone(),
        skip: spec.skip,
        no_header: spec.no_header,
        null: spec.null.clone(),
        decimal: spec.decimal.unwrap_or_default(),
        expected: expected.to_vec(),
        ignore_extra: spec.ignore_extra,
    }
}
