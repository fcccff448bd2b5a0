//! Splitting one corrected record as its file's reader would have.

use rowkeep_core::{Cause, Error, Fault, FileHeader, Result};

use super::DelimitedOptions;
use super::chunks::fault;
use super::dump::Grammar;
use super::header::cell_texts;
use super::layout::Layout;
use super::split::Splitter;
use crate::charset::Charset;

/// A record's bytes as text in the named encoding, unless they are not valid in it.
pub fn decode_record(bytes: &[u8], encoding: &str) -> Result<Option<String>> {
    Ok(Charset::named(Some(encoding))?.decode(bytes, &mut String::new()).map(String::from))
}

/// The values of `record` in the order of `fields`, which are the names in the first file's header.
pub fn split_record(
    record: &str,
    header: &FileHeader,
    fields: &[String],
    options: &DelimitedOptions,
) -> Result<Vec<Option<String>>, Fault> {
    let malformed = |message: &str| Fault::new(Cause::MalformedRecord, message);
    let unusable = |error: Error| malformed(&error.within(&header.file).to_string());
    let settings = options.check().map_err(unusable)?;
    if let Some(dialect) = options.dump {
        let mut values = vec![None; fields.len()];
        let grammar = Grammar::new(dialect, &settings.into(), fields);
        grammar.split(record.as_bytes(), |field, value| values[field] = Some(value.into()))?;
        return Ok(values);
    }
    let layout = Layout::new(&header.names, fields, "the first file").map_err(unusable)?;
    let delimiter = if options.delimiter.is_some() { &settings.dialect.delimiter } else { &header.delimiter };
    let dialect = settings.dialect.with_delimiter(delimiter, settings.is_delimiter_given);
    if !dialect.allows(&dialect.delimiter) {
        return Err(unusable(Error::new("the delimiter that was stored for it can't be used")));
    }

    let text = record.as_bytes();
    let mut splitter = Splitter::new(&dialect, text, true, layout.widths.clone());
    let first = splitter.next().ok_or_else(|| malformed("the record is blank"))?;
    let cells = splitter.cells(first.width.unwrap_or(0)).to_vec();
    if let Some(fault) = fault(&first, &cells, text, &layout, &settings, Charset::UTF8) {
        return Err(fault);
    }
    if splitter.next().is_some() {
        return Err(malformed("there is more than one record; quote a value that holds a line break"));
    }
    let mut texts = cell_texts(&cells, text, &dialect);
    let is_null = |at: usize| cells.get(at).is_none_or(|&cell| dialect.is_null(cell, text, &settings.null));
    Ok(layout.cells.iter().map(|&at| (!is_null(at)).then(|| std::mem::take(&mut texts[at]))).collect())
}
