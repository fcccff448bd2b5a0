//! The text that databases dump by default. Each has its own escapes and line ends, and none has quotes or a header.

use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memmem};
use rowkeep_core::{Cause, Chunk, Context, DataType, Fault, Field, FileHeader, Result, Source, bail, names};
use rowkeep_job::{DumpDialect, Needs};

use super::body::Body;
use super::header::within_limit;
use super::options::Settings;
use crate::charset::Charset;
use crate::in_turn::{FileReader, InTurn};
use crate::input::{Input, refuse_other_formats, text_fault};
use crate::rows::{Rows, most_records};

/// The line with which `pg_dump` ends a table's rows.
const END_OF_DATA: &[u8] = b"\\.";

#[derive(Clone)]
pub struct Grammar {
    dialect: DumpDialect,
    delimiter: u8,
    settings: Arc<Settings>,
    /// One for each field.
    columns: Vec<ColumnKind>,
}

/// What a field goes into, where a dump spells that in a way of its own.
#[derive(Clone, Copy, PartialEq)]
enum ColumnKind {
    Binary,
    /// A `BIT` is dumped as so many bytes, with the highest first.
    Bits(usize),
    /// It may have been a `BIT(1)`.
    Boolean,
    Other,
}

impl ColumnKind {
    fn of(field: &str, needs: &Needs) -> ColumnKind {
        if let Some((_, bytes)) = needs.bit_fields.iter().find(|(name, _)| names::alike(name, field)) {
            return ColumnKind::Bits(*bytes);
        }
        match needs.type_of(field) {
            Some(DataType::Binary) => ColumnKind::Binary,
            Some(DataType::Boolean) => ColumnKind::Boolean,
            _ => ColumnKind::Other,
        }
    }
}

/// Reads `inputs` in turn. The fields are the expected ones, or else as many as the first record has.
pub fn read(
    inputs: &[Input],
    dialect: DumpDialect,
    settings: Settings,
    expected: &[String],
) -> Result<Box<dyn Source>> {
    let settings = Arc::new(settings);
    let grammar = Grammar::new(dialect, &settings, expected);
    let mut first = DumpFile::open(&inputs[0], grammar).context(|| inputs[0].reading())?;
    let names = match expected {
        [] => first.numbered_fields().context(|| inputs[0].reading())?,
        _ => expected.to_vec(),
    };
    let grammar = Grammar::new(dialect, &settings, &names);
    first.grammar = grammar.clone();
    let fields = names.iter().map(|name| Field::new(name, DataType::TEXT)).collect();
    let delimiter = char::from(grammar.delimiter).to_string();
    let header =
        |input: &Input| FileHeader { file: input.name.clone(), delimiter: delimiter.clone(), names: names.clone() };
    let mut source = InTurn::new(inputs, fields, move |input| DumpFile::open(input, grammar.clone()))?;
    source.file = Some(Box::new(first));
    source.headers = inputs.iter().map(header).collect();
    Ok(Box::new(source))
}

impl Grammar {
    pub fn new(dialect: DumpDialect, settings: &Arc<Settings>, fields: &[String]) -> Grammar {
        Grammar {
            dialect,
            delimiter: if settings.is_delimiter_given { settings.dialect.delimiter.as_bytes()[0] } else { b'\t' },
            settings: settings.clone(),
            columns: fields.iter().map(|name| ColumnKind::of(name, &settings.needs)).collect(),
        }
    }

    fn has_escapes(&self) -> bool {
        self.dialect != DumpDialect::Bcp
    }

    /// The first `wanted` byte that no backslash protects.
    fn find(&self, wanted: u8, text: &[u8]) -> Option<usize> {
        if !self.has_escapes() {
            return memchr(wanted, text);
        }
        let mut from = 0;
        loop {
            let at = from + memchr2(wanted, b'\\', text.get(from..)?)?;
            if text[at] == wanted {
                return Some(at);
            }
            from = at + 2;
        }
    }

    fn fields<'a>(&self, record: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = Some(record);
        std::iter::from_fn(move || {
            let text = rest?;
            let end = self.find(self.delimiter, text);
            rest = end.map(|end| &text[end + 1..]);
            Some(&text[..end.unwrap_or(text.len())])
        })
    }

    /// Hands each value that is not NULL to `set`, with the position of its field.
    pub fn split(&self, record: &[u8], mut set: impl FnMut(usize, &str)) -> Result<(), Fault> {
        let width = self.fields(record).count();
        if width != self.columns.len() {
            let message = format!("found {}, expected {}", names::count(width as u64, "field"), self.columns.len());
            return Err(Fault::new(Cause::FieldCount, message));
        }
        let mut scratch = Vec::new();
        for (at, written) in self.fields(record).enumerate() {
            let Some(value) = self.value(written, self.columns[at], &mut scratch) else { continue };
            match str::from_utf8(value) {
                Ok(text) if !text.contains('\0') => set(at, text),
                Ok(_) => return Err(Fault::new(Cause::BadEncoding, format!("field {} holds a NUL character", at + 1))),
                Err(_) => return text_fault(value, self.settings.encoding).map_or(Ok(()), Err),
            }
        }
        Ok(())
    }

    /// `None` is NULL. Binary values are given as `\x` and hex digits.
    fn value<'a>(&self, written: &'a [u8], kind: ColumnKind, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let is_binary = kind == ColumnKind::Binary;
        scratch.clear();
        match (self.dialect, written) {
            _ if self.settings.null.contains(written) => return None,
            (DumpDialect::Bcp, []) | (DumpDialect::Postgres | DumpDialect::Mysql, b"\\N") => return None,
            (DumpDialect::Bcp, [0]) if !is_binary => return Some(b""),
            (DumpDialect::Bcp, _) if is_binary => {
                scratch.extend(b"\\x".iter().chain(written.strip_prefix(&[0]).unwrap_or(written)));
            }
            (DumpDialect::Mysql, _) if is_binary => {
                self.unescape(written, scratch);
                *scratch = rowkeep_core::Value::Binary(scratch).to_string().into_bytes();
            }
            (DumpDialect::Mysql, b"\\0" | [0]) if kind == ColumnKind::Boolean => return Some(b"0"),
            (DumpDialect::Mysql, [1]) if kind == ColumnKind::Boolean => return Some(b"1"),
            (DumpDialect::Mysql, _) if matches!(kind, ColumnKind::Bits(_)) => {
                // MariaDB escapes none of these bytes, so only their number tells whether a backslash is one of them.
                self.unescape(written, scratch);
                let Some(bytes) = [written, scratch].into_iter().find(|it| kind == ColumnKind::Bits(it.len())) else {
                    return Some(written);
                };
                let number = bytes.iter().fold(0, |sum: u64, byte| sum << 8 | u64::from(*byte));
                *scratch = number.to_string().into_bytes();
            }
            _ if self.has_escapes() && written.contains(&b'\\') => self.unescape(written, scratch),
            _ => return Some(written),
        }
        Some(scratch)
    }

    fn unescape(&self, mut written: &[u8], out: &mut Vec<u8>) {
        while let Some(at) = memchr(b'\\', written).filter(|at| at + 1 < written.len()) {
            let (byte, length) = escaped(self.dialect, &written[at + 1..]);
            out.extend_from_slice(&written[..at]);
            out.push(byte);
            written = &written[at + 1 + length..];
        }
        out.extend_from_slice(written);
    }
}

/// What the text after a backslash stands for, and how many of its bytes do.
fn escaped(dialect: DumpDialect, text: &[u8]) -> (u8, usize) {
    let number = |digits: &[u8], radix: u32, most: usize| {
        let digits = digits.iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
        digits.fold((0, 0), |(value, length), digit| ((u32::from(value) * radix + digit) as u8, length + 1))
    };
    let is_postgres = dialect == DumpDialect::Postgres;
    let byte = match text {
        [b'0'..=b'7', ..] if is_postgres => return number(text, 8, 3),
        [b'x', first, ..] if is_postgres && first.is_ascii_hexdigit() => {
            let (byte, length) = number(&text[1..], 16, 2);
            return (byte, length + 1);
        }
        [b'f', ..] if is_postgres => 0x0C,
        [b'v', ..] if is_postgres => 0x0B,
        [b'0', ..] => 0,
        [b'Z', ..] if !is_postgres => 0x1A,
        [b'b', ..] => 0x08,
        [b'n', ..] => b'\n',
        [b'r', ..] => b'\r',
        [b't', ..] => b'\t',
        _ => text[0],
    };
    (byte, 1)
}

struct DumpFile {
    name: Arc<str>,
    body: Body,
    grammar: Grammar,
    /// Whether only CRLF ends a record, as where bcp runs on Windows. The first record shows it.
    needs_crlf: Option<bool>,
}

impl DumpFile {
    fn open(input: &Input, grammar: Grammar) -> Result<DumpFile> {
        let mut body = Body::open(input, &grammar.settings)?;
        let is_bytes = |kind: &ColumnKind| matches!(kind, ColumnKind::Binary | ColumnKind::Bits(_));
        if grammar.dialect == DumpDialect::Mysql
            && body.encoding() != Charset::UTF8
            && grammar.columns.iter().any(is_bytes)
        {
            bail!("decoding it would change the bytes of its binary columns; dump it with CHARACTER SET utf8mb4");
        }
        // A bcp dump of empty texts has the NULs of UTF-16.
        let first_line = body.peek_line()?.unwrap_or_default();
        if grammar.has_escapes() || !first_line.contains(&grammar.delimiter) {
            refuse_other_formats(first_line)?;
        }
        body.skip_lines(grammar.settings.skip.unwrap_or(0))?;
        let needs_crlf = grammar.has_escapes().then_some(false);
        Ok(DumpFile { name: input.name.as_str().into(), body, grammar, needs_crlf })
    }

    fn numbered_fields(&mut self) -> Result<Vec<String>> {
        let Some((length, _)) = self.await_record()? else {
            bail!("it has no record to count the fields of; name them with --columns")
        };
        let width = within_limit(self.grammar.fields(&self.body.text()[..length]).count())?;
        Ok((1..=width).map(|number| format!("column_{number}")).collect())
    }

    /// The length of the whole record at the start of `text`, without and with its line end.
    fn record(&mut self, text: &[u8]) -> Option<(usize, usize)> {
        if self.needs_crlf.is_none() {
            self.needs_crlf = self.first_ends_with_crlf(text);
        }
        let found = match self.needs_crlf {
            Some(true) => memmem::find(text, b"\r\n").map(|end| (end, end + 2)),
            None => return None,
            _ => self.grammar.find(b'\n', text).map(|feed| {
                // PostgreSQL escapes a CR in a value, and MySQL doesn't.
                let has_return = self.grammar.dialect == DumpDialect::Postgres && text[..feed].ends_with(b"\r");
                (feed - usize::from(has_return), feed + 1)
            }),
        };
        found.or((self.body.at_end() && !text.is_empty()).then_some((text.len(), text.len())))
    }

    /// Whether a CRLF follows the first record's last delimiter before any other delimiter does; `None` if more text
    /// has to arrive.
    fn first_ends_with_crlf(&self, text: &[u8]) -> Option<bool> {
        let longest = self.grammar.settings.dialect.max_record + 2;
        let is_all = self.body.at_end() || text.len() >= longest;
        let text = &text[..text.len().min(longest)];
        let width = self.grammar.columns.len();
        let mut delimiters = memchr_iter(self.grammar.delimiter, text);
        let (start, end) = match width {
            // Without a number of fields, the first line is the first record.
            0 => (Some(0), memchr(b'\n', text).map(|feed| feed + 1)),
            1 => (Some(0), delimiters.next()),
            _ => (delimiters.nth(width - 2), delimiters.next()),
        };
        let start = start.or(is_all.then_some(0))?;
        let has_crlf = memmem::find(&text[start..end.unwrap_or(text.len())], b"\r\n").is_some();
        (has_crlf || end.is_some() || is_all).then_some(has_crlf)
    }

    fn await_record(&mut self) -> Result<Option<(usize, usize)>> {
        loop {
            let text = self.body.text().clone();
            let record = self.record(&text);
            // The last byte may be the CR that ends the record.
            if record.map_or(text.len().saturating_sub(1), |(length, _)| length)
                > self.grammar.settings.dialect.max_record
            {
                bail!("the record on line {} passes the record limit; --max-record raises it", self.body.line());
            }
            if record.is_some() || self.body.at_end() {
                return Ok(record);
            }
            self.body.extend()?;
        }
    }

    /// The whole records that have arrived, unless none of their lines is one.
    fn chunk(&mut self) -> Option<Chunk> {
        let text = self.body.text().clone();
        let width = self.grammar.columns.len();
        let mut rows = Rows::new(text.clone(), width, most_records(width));
        let mut start = 0;
        let mut lines = 0;
        for _ in 0..most_records(width) {
            let Some((length, used)) = self.record(&text[start..]) else { break };
            let record = &text[start..start + length];
            if length > self.grammar.settings.dialect.max_record {
                break;
            }
            let is_end = self.grammar.dialect == DumpDialect::Postgres && record == END_OF_DATA;
            if !is_end && (width == 1 || !record.is_empty()) {
                let outcome = self.grammar.split(record, |field, value| rows.set(field, value));
                rows.end(self.body.line() + lines, start..start + length, outcome);
            }
            lines += memchr_iter(b'\n', &text[start..start + used]).count() as u64;
            start += used;
        }
        self.body.advance(start, lines);
        rows.finish(&self.name, text.slice_with_length(0, start))
    }
}

impl FileReader for DumpFile {
    fn read(&mut self) -> Result<Option<Chunk>> {
        while self.await_record()?.is_some() {
            if let Some(chunk) = self.chunk() {
                return Ok(Some(chunk));
            }
        }
        Ok(None)
    }

    fn share_read(&self, size: u64) -> Option<f64> {
        self.body.share_read(size)
    }
}
