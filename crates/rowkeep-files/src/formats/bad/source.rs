//! Reject files as a source of rows with operations.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::builder::StringViewBuilder;
use arrow_buffer::Buffer;
use rowkeep_core::{Cause, Chunk, Context, DataType, Field, Records, Result, Skip, Source, bail, names};

use super::scan::{Scanned, Scanner};
use crate::in_turn::{FileReader, InTurn};
use crate::{DelimitedOptions, Input};

/// One of this many records at a file's start must have the expected columns.
const FIRST_RECORDS: usize = 100;
const CHUNK_BYTES: usize = 1 << 20;
const CHUNK_RECORDS: usize = 10_000;

/// Reads `inputs` in turn. The fields are `options.expected`, all text. Rows that were committed are filtered.
pub fn read_bad(inputs: &[Input], options: &DelimitedOptions) -> Result<Box<dyn Source>> {
    options.check()?;
    let fields = options.expected.iter().map(|name| Field::new(name, DataType::TEXT));
    let kept = options.clone();
    let mut source = InTurn::new(inputs, fields.collect(), move |input| OpenFile::open(input, &kept))?;
    source.file = Some(Box::new(OpenFile::open(&inputs[0], options).context(|| inputs[0].reading())?));
    for input in inputs[1..].iter().filter(|input| input.is_repeatable()) {
        OpenFile::open(input, options).context(|| input.reading())?;
    }
    Ok(Box::new(source))
}

struct OpenFile {
    name: String,
    width: usize,
    scanner: Scanner,
    /// Read for the check, and yet to be handed on.
    checked: VecDeque<Scanned>,
}

impl OpenFile {
    fn open(input: &Input, options: &DelimitedOptions) -> Result<OpenFile> {
        let mut scanner = Scanner::open(input, options)?;
        let mut checked = VecDeque::new();
        let mut found = None;
        while found.is_none() && checked.len() < FIRST_RECORDS {
            let Some(record) = scanner.next()? else { break };
            found = record.row.as_ref().ok().map(|row| row.cells.len());
            checked.push_back(record);
        }
        let faults = checked.iter().filter_map(|record| Some((record.line, record.row.as_ref().err()?)));
        match (found, options.expected.len(), faults.min_by_key(|(_, fault)| fault.cause != Cause::FieldCount)) {
            (Some(found), 0, _) => {
                let found = names::count(found as u64, "column");
                bail!(
                    "its records have {found}, and 0 are named: a reject file has no header; name them with --columns"
                )
            }
            (None, 0, None) => bail!("a reject file has no header; name its columns with --columns"),
            (None, _, Some((line, fault))) if fault.cause == Cause::FieldCount => {
                bail!("none of its first records has the expected columns; line {line}: {}", fault.message)
            }
            (None, _, Some((line, fault))) => {
                bail!("none of its first lines can be read as a reject; line {line}: {}", fault.message)
            }
            _ => Ok(OpenFile { name: input.name.clone(), width: options.expected.len(), scanner, checked }),
        }
    }
}

impl FileReader for OpenFile {
    /// It waits only for the first record, since a pipe may be slow.
    fn read(&mut self) -> Result<Option<Chunk>> {
        if self.checked.is_empty() {
            self.checked.extend(self.scanner.next()?);
        }
        let mut records = Vec::new();
        let mut bytes = 0;
        while bytes < CHUNK_BYTES && records.len() < CHUNK_RECORDS {
            let Some(record) = self.checked.pop_front().or_else(|| self.scanner.next_at_hand()) else { break };
            bytes += record.text.len();
            records.push(record);
        }
        Ok((!records.is_empty()).then(|| chunk(&self.name, records, self.width)))
    }

    fn share_read(&self, size: u64) -> Option<f64> {
        self.scanner.share_read(size)
    }
}

fn chunk(file: &str, records: Vec<Scanned>, width: usize) -> Chunk {
    let mut columns: Vec<_> = (0..width).map(|_| StringViewBuilder::with_capacity(records.len())).collect();
    let mut operations = Vec::new();
    let mut skipped = Vec::new();
    let mut lines = Vec::new();
    let mut spans = Vec::new();
    let mut text = Vec::new();
    for (at, record) in records.into_iter().enumerate() {
        lines.push(record.line);
        spans.push(text.len() as u32..(text.len() + record.text.len()) as u32);
        text.extend_from_slice(&record.text);
        match record.row.map(|row| (row.operation(), row.cells)) {
            Ok((Some(operation), cells)) => {
                operations.push(operation);
                columns.iter_mut().zip(cells).for_each(|(column, (value, _))| column.append_option(value));
            }
            Ok((None, _)) => skipped.push((at, Skip::Filtered)),
            Err(fault) => skipped.push((at, Skip::Rejected(fault))),
        }
    }
    Chunk {
        columns: columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef).collect(),
        operations: Some(operations),
        skipped,
        records: Records { file: Some(file.into()), lines, spans, text: Buffer::from_vec(text) },
    }
}
