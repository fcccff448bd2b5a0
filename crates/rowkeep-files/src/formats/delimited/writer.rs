//! Writing delimited text. By default it is CSV that the delimited reader, and PostgreSQL, read back unchanged.

use std::sync::Arc;

use rowkeep_core::fit::{Lack, Room};
use rowkeep_core::{Cause, FileFormat, Result, Value, Values, bail, names};
use rowkeep_job::{Quoting, TargetSpec};

use super::DelimitedOptions;
use crate::charset::Charset;
use crate::lines;
use crate::output::{OutputColumn, OutputKeys, OutputOptions, RecordWriter, TextFormat, lacks, unencodable};

pub(crate) fn take_output_keys(keys: &mut TargetSpec) -> OutputKeys {
    let mut taken = OutputKeys::take_for_fields(keys);
    taken.options.delimiter = keys.delimiter.take();
    taken.options.quote = keys.quote.take();
    taken.options.quoting = std::mem::take(&mut keys.quoting);
    taken.options.null = keys.null.take();
    taken
}

/// By default a header, then a line per row: NULL as nothing, the empty string as `""`, and LF as the line end.
pub fn delimited_format(options: &OutputOptions) -> Result<Arc<dyn FileFormat>> {
    let given =
        DelimitedOptions { delimiter: options.delimiter.clone(), quote: options.quote.clone(), ..Default::default() };
    let dialect = given.check()?.dialect;
    let charset = options.charset()?;
    let line_end = options.line_end.unwrap_or("\n");
    if line_end.is_empty() {
        bail!("a delimited file needs a line end");
    }
    if options.quoting == Quoting::Text && dialect.quote.is_none() {
        bail!("`quoting: text` needs a quote character");
    }
    let quote = dialect.quote.filter(|_| options.quoting != Quoting::Never).map(char::from);
    let marks = Marks::new(dialect.delimiter, quote, options.null.clone().unwrap_or_default());
    if marks.would_split(&marks.null) {
        bail!("`null` holds the delimiter or a line break");
    }
    options.encoded(&format!("{}{}", marks.delimiter, marks.null))?;

    let mut header = String::new();
    if options.header.unwrap_or(true) {
        header.push_str(options.header_prefix.as_deref().unwrap_or_default());
        for (at, column) in options.columns.iter().enumerate() {
            header.push_str(if at > 0 { &marks.delimiter } else { "" });
            marks.write_unmistakably(column.name(), &mut header);
        }
        header.push_str(line_end);
    }
    let is_unquotable = quote.is_none() && options.quoting != Quoting::Never;
    let room = |column: &OutputColumn| -> Option<Arc<dyn Room>> {
        let field =
            DelimitedField { column: column.clone(), charset, unquotable: is_unquotable.then(|| marks.clone()) };
        (is_unquotable || charset != Charset::UTF8).then(|| Arc::new(field) as _)
    };
    let rooms = options.columns.iter().map(room).collect();
    let is_ordinary = marks.null.is_empty() && [",", ";", "|", "\t"].contains(&marks.delimiter.as_str());
    let is_bare = |column: &OutputColumn| is_ordinary && column.is_plain();
    let records = DelimitedRecords {
        columns: options.columns.iter().map(|column| (column.clone(), is_bare(column))).collect(),
        quotes_text: options.quoting == Quoting::Text,
        marks,
        charset,
        line_end,
        line: String::new(),
        scratch: String::new(),
    };
    let header = options.encoded(&header)?;
    let line_end = options.encoded(line_end)?;
    Ok(Arc::new(TextFormat { header, line_end, record_bytes: None, rooms, records }))
}

/// What a value must not be taken for.
#[derive(Clone, Debug)]
pub struct Marks {
    delimiter: String,
    quote: Option<char>,
    null: String,
    /// The first bytes of the delimiter and the quote.
    initials: [u8; 2],
}

impl Marks {
    fn new(delimiter: String, quote: Option<char>, null: String) -> Marks {
        let initials = [delimiter.bytes().next().unwrap_or(b'\n'), quote.map_or(b'\n', |quote| quote as u8)];
        Marks { delimiter, quote, null, initials }
    }

    pub fn csv() -> Marks {
        Marks::new(",".into(), Some('"'), String::new())
    }

    /// A value that ends in the start of a delimiter, as `a|` does before `||`, is split too early.
    fn would_split(&self, text: &str) -> bool {
        let begins_delimiter = |(at, _): (usize, char)| {
            text.ends_with(&self.delimiter[..at]) && at > 0 && self.delimiter.starts_with(&self.delimiter[at..])
        };
        text.contains(['\n', '\r'])
            || text.contains(&self.delimiter)
            || self.delimiter.char_indices().any(begins_delimiter)
    }

    /// Also quotes what could pass for another delimiter or for a byte order mark.
    pub fn write_unmistakably(&self, text: &str, out: &mut String) {
        if text.contains([';', '\t', '|', '\u{feff}']) { self.write_quoted(text, out) } else { self.write(text, out) }
    }

    #[inline(always)]
    pub fn write(&self, text: &str, out: &mut String) {
        let [delimiter, quote] = self.initials;
        let is_mark = |byte| (byte == delimiter) | (byte == quote) | lines::is_break(byte);
        let has_mark = text.bytes().fold(false, |found, byte| found | is_mark(byte));
        // Alone on a line, blanks would be no record, and `\.` would end PostgreSQL's COPY.
        if has_mark && (self.would_split(text) || text.as_bytes().contains(&quote))
            || lines::is_blank(text.as_bytes())
            || text == "\\."
            || text == self.null
        {
            self.write_quoted(text, out);
        } else {
            out.push_str(text);
        }
    }

    fn write_quoted(&self, text: &str, out: &mut String) {
        let Some(quote) = self.quote else { return out.push_str(text) };
        for piece in text.split(quote) {
            out.push(quote);
            out.push_str(piece);
            out.push(quote);
        }
    }
}

#[derive(Debug)]
struct DelimitedField {
    column: OutputColumn,
    charset: Charset,
    /// The marks, if there is no quote to protect them.
    unquotable: Option<Marks>,
}

impl Room for DelimitedField {
    fn lack(&self, value: Value, scratch: &mut String) -> Option<Lack> {
        let text = self.column.spelled(value, scratch);
        let name = self.column.name();
        let is_mistakable = |marks: &Marks| marks.would_split(text) || !text.is_empty() && text == marks.null;
        if self.unquotable.as_ref().is_some_and(is_mistakable) {
            let message = format!(
                "'{}' would be taken for a delimiter, a line end or NULL, and there is no quote; `quoting: never` \
                 writes it anyway",
                names::excerpt(text)
            );
            return Some(Lack { cause: Cause::InvalidValue, message, kept: None });
        }
        self.charset.length(text).err().map(|character| unencodable(character, name, self.charset))
    }
}

#[derive(Clone)]
struct DelimitedRecords {
    /// Each with whether its numbers and dates can't hold a mark.
    columns: Vec<(OutputColumn, bool)>,
    quotes_text: bool,
    marks: Marks,
    charset: Charset,
    line_end: &'static str,
    line: String,
    scratch: String,
}

impl RecordWriter for DelimitedRecords {
    fn write(&mut self, columns: &[Values], row: usize, out: &mut Vec<u8>) -> Result<()> {
        let DelimitedRecords { marks, line, .. } = self;
        line.clear();
        for (at, (values, (column, is_bare))) in columns.iter().zip(&self.columns).enumerate() {
            match marks.delimiter.len() {
                _ if at == 0 => {}
                1 => line.push(marks.initials[0].into()),
                _ => line.push_str(&marks.delimiter),
            }
            match values.get(row) {
                Value::Null => line.push_str(&marks.null),
                Value::Text(text) if self.quotes_text && !column.column.data_type.is_number() => {
                    marks.write_quoted(text, line)
                }
                Value::Text(text) if *is_bare => marks.write(text, line),
                value if *is_bare => value.write(line),
                value => marks.write(column.spelled(value, &mut self.scratch), line),
            }
        }
        line.push_str(self.line_end);
        self.charset.encode(line, out).map_err(|character| lacks(self.charset, character))
    }
}
