//! Cutting one fixed-width record into the text of its fields.

use std::ops::Range;

use rowkeep_core::picture::{Digits, Slot, Usage};
use rowkeep_core::{Cause, Fault, Result, Value, bail, names};

use super::null_mark::NullMark;
use super::tables::Tables;
use super::{FixedColumn, FixedOptions, digits};
use crate::charset::Charset;

#[derive(Clone)]
pub struct Cutter {
    pub columns: Vec<FixedColumn>,
    pub charset: Charset,
    /// The record is no text in an ASCII-based character set.
    pub is_binary: bool,
    /// Where the last column ends.
    pub shortest: usize,
    /// With the bytes after the last column that belong to the record.
    pub length: usize,
    pub is_ragged: bool,
    pub tables: Tables,
    counts_characters: bool,
    null: Option<NullMark>,
    strips_blanks: bool,
    empty_is_null: bool,
    scratch: String,
    /// Where each character of the record begins, if widths count those and some take several bytes.
    offsets: Vec<usize>,
}

impl Cutter {
    pub fn new(options: &FixedOptions) -> Result<Cutter> {
        let charset = Charset::named(options.encoding.as_deref())?;
        if !charset.is_bytewise() {
            bail!("a fixed-width file can't be read in {}; convert it to UTF-8", charset.name());
        }
        let slots = || options.columns.iter().map(|column| &column.slot);
        let shortest = slots().map(Slot::end).max().unwrap_or(0);
        let length = options.record_length.unwrap_or(shortest);
        if length < shortest.max(1) {
            bail!("record_length is {length}, but the columns reach to byte {shortest}");
        }
        if options.lines == Some(true) && slots().any(Slot::is_binary) {
            bail!("packed and binary numbers can hold the bytes of a line end; give `gap` in place of `lines`");
        }
        let is_binary = charset.is_ebcdic() || slots().any(Slot::is_binary);
        if options.counts_characters && (is_binary || charset != Charset::UTF8 || options.lines == Some(false)) {
            bail!("`widths: characters` is for lines of UTF-8 text");
        }
        let tables = Tables::new(&options.columns);
        if options.counts_characters && (options.has_descriptors || tables.start().is_some()) {
            bail!("`widths: characters` is not for records of varying length");
        }
        if options.has_descriptors && (options.gap.is_some() || options.lines == Some(true)) {
            bail!("under `record_format: variable` descriptors tell the records apart, and not `gap` or `lines`");
        }
        if slots().any(Slot::is_float) && !charset.is_ebcdic() {
            bail!(
                "comp-1 and comp-2 are read as a mainframe stores them, and other machines differ; give the file's \
                 EBCDIC --encoding, such as ibm037"
            );
        }
        Ok(Cutter {
            tables,
            columns: options.columns.clone(),
            charset,
            is_binary,
            shortest,
            length,
            is_ragged: options.ragged,
            counts_characters: options.counts_characters,
            null: NullMark::new(options.null_character.as_deref(), options.null_repeats, charset)?,
            strips_blanks: options.strip_blanks,
            empty_is_null: options.empty_is_null,
            scratch: String::new(),
            offsets: Vec::new(),
        })
    }

    /// Hands each value that is not NULL to `set`, with the position of its column.
    #[inline(always)]
    pub fn cut(&mut self, record: &[u8], mut set: impl FnMut(usize, &str)) -> Result<(), Fault> {
        let is_ascii = record.is_ascii();
        self.offsets.clear();
        if self.counts_characters && !is_ascii {
            let starts = (0..record.len()).filter(|&at| record[at] & 0xC0 != 0x80);
            self.offsets.extend(starts.chain([record.len()]));
        }
        let length = self.offsets.len().checked_sub(1).unwrap_or(record.len());
        self.tables.measure(record, &self.columns, self.charset)?;
        if length != self.tables.moved(self.length) && !self.is_ragged {
            self.check_length(record, length, is_ascii)?;
        }
        // Validating the record once costs much less than validating each field.
        let is_plain = !self.is_binary && (is_ascii || self.charset == Charset::UTF8);
        let plain = simdutf8::basic::from_utf8(record).ok().filter(|_| is_plain && memchr::memchr(0, record).is_none());
        for (at, column) in self.columns.iter().enumerate() {
            let byte_at = |place: usize| self.offsets.get(place.min(length)).copied().unwrap_or(place.min(length));
            if self.tables.lacks(column.slot.start) {
                continue;
            }
            let start = self.tables.moved(column.slot.start);
            let mut span: Range<usize> = byte_at(start)..byte_at(start + column.slot.width);
            let bytes = &record[span.clone()];
            let is_marked = self.null.is_some_and(|null| null.is_in(bytes));
            if bytes.is_empty() || is_marked && !column.slot.is_binary() {
                continue;
            }
            if let Some(digits) = column.slot.digits {
                let whole = Some(bytes).filter(|bytes| bytes.len() == column.slot.width);
                let scratch = &mut self.scratch;
                scratch.clear();
                let spelled = whole.and_then(|bytes| match digits.usage.is_float() {
                    true => digits::read_float(bytes).map(|number| Value::Double(number).write(scratch)),
                    false => digits::read(bytes, digits, self.charset)
                        .map(|number| spell(number, digits, column.keeps_zeros, scratch)),
                });
                match spelled {
                    Some(()) => {}
                    None if is_marked || column.null_on_error || is_unset(bytes, digits, self.charset) => continue,
                    None if column.is_converted => show_faulty(bytes, digits, self.charset, &mut self.scratch),
                    None => return Err(not_a_number(column, bytes, digits, self.charset)),
                }
                set(at, &self.scratch);
                continue;
            }
            if plain.is_none() {
                span.end = span.start + without_low_values(bytes, self.charset, self.strips_blanks).len();
            }
            let bytes = &record[span.clone()];
            let decoded = match plain.and_then(|plain| plain.get(span)) {
                None => self.charset.decode(bytes, &mut self.scratch).filter(|text| !text.contains('\0')),
                text => text,
            };
            match decoded {
                Some(text) => {
                    let text = if self.strips_blanks { without_padding(text) } else { text };
                    if !(text.is_empty() && self.empty_is_null) {
                        set(at, text);
                    }
                }
                None if column.null_on_error => {}
                None => return Err(no_text(column, bytes, self.charset)),
            }
        }
        Ok(())
    }

    /// Blanks may follow the record, unless they could be padding that has been pushed out by wide characters.
    fn check_length(&self, record: &[u8], length: usize, is_ascii: bool) -> Result<(), Fault> {
        let has_wide_characters = self.charset == Charset::UTF8 && !is_ascii && !self.counts_characters;
        let shortest = self.tables.moved(self.shortest);
        let expected = self.tables.moved(self.length);
        let is_padded = || {
            let rest = &record[record.len() - (length - expected)..];
            !has_wide_characters && without_low_values(rest, self.charset, true).is_empty()
        };
        // The unused items of a last table may hold anything. After a moved column that would be a sign of a compiler
        // that moves none.
        let is_filled_up = || length == self.length && !self.columns.iter().any(|column| self.tables.moves(column));
        if length >= shortest && (length <= expected || is_filled_up() || is_padded()) {
            return Ok(());
        }
        let characters = str::from_utf8(record).map(|text| text.chars().count());
        let remedy = match characters {
            Ok(count) if has_wide_characters && (self.shortest..=self.length).contains(&count) => {
                "if the widths count characters, say `widths: characters`"
            }
            _ if length < shortest => "`ragged: true` reads short records",
            _ if expected < self.length => "its counts may be wrong; `ragged: true` drops the rest",
            _ => "give its record_length, or `ragged: true` to drop the rest",
        };
        let found = names::count(length as u64, if self.counts_characters { "character" } else { "byte" });
        Err(Fault::new(Cause::FieldCount, format!("found {found}, expected {expected}; {remedy}")))
    }

    /// Appends the record as a reject shows it, which [`Cutter::stored`] reverses.
    pub fn show(&mut self, record: &[u8], out: &mut String) {
        match (!self.is_binary).then(|| self.charset.decode(record, &mut self.scratch)).flatten() {
            Some(text) => out.push_str(text),
            None => Value::Binary(record).write(out),
        }
    }

    /// The bytes of a corrected record: `\x` and hex digits, or else text.
    pub fn stored(&self, shown: &str) -> Result<Vec<u8>, Fault> {
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok().filter(|it| it.len() == 2)?, 16).ok();
        if let Some(bytes) = shown.strip_prefix("\\x").and_then(|hex| hex.as_bytes().chunks(2).map(byte).collect()) {
            return Ok(bytes);
        }
        if self.columns.iter().any(|column| column.slot.is_binary()) {
            return Err(Fault::new(Cause::MalformedRecord, "the record is not \\x and pairs of hex digits"));
        }
        let mut bytes = Vec::new();
        let lacking = |it| Fault::new(Cause::BadEncoding, format!("{} has no '{it}'", self.charset.name()));
        self.charset.encode(shown, &mut bytes).map_err(lacking)?;
        Ok(bytes)
    }
}

pub fn is_blank(bytes: &[u8], charset: Charset) -> bool {
    let blank = charset.byte(b' ');
    bytes.iter().all(|&byte| byte == blank)
}

/// Blanks and LOW-VALUES are what a program leaves in a number that it has given no value. In a binary number
/// that is cut short, zeros could be the start of any value.
fn is_unset(bytes: &[u8], digits: Digits, charset: Charset) -> bool {
    is_blank(bytes, charset)
        || matches!(digits.usage, Usage::Display | Usage::Packed) && bytes.iter().all(|&byte| byte == 0)
}

/// Without the NUL bytes at its end, and perhaps the blanks among those.
fn without_low_values(bytes: &[u8], charset: Charset, strips_blanks: bool) -> &[u8] {
    let blank = charset.byte(b' ');
    let is_data = |&byte: &u8| byte != 0 && !(strips_blanks && byte == blank);
    &bytes[..bytes.iter().rposition(is_data).map_or(0, |last| last + 1)]
}

#[inline(always)]
fn without_padding(text: &str) -> &str {
    let mut bytes = text.as_bytes();
    while let Some(rest) = bytes.strip_suffix(b"        ") {
        bytes = rest;
    }
    while let [rest @ .., b' '] = bytes {
        bytes = rest;
    }
    &text[..bytes.len()]
}

fn spell(number: i128, digits: Digits, keeps_zeros: bool, out: &mut String) {
    if keeps_zeros && digits.scale == 0 && number >= 0 {
        let own = number.checked_ilog10().unwrap_or(0) as usize + 1;
        out.extend(std::iter::repeat_n('0', usize::from(digits.count).saturating_sub(own)));
    }
    Value::Decimal(number, digits.scale.max(0) as u8).write(out);
    if number != 0 {
        out.extend(std::iter::repeat_n('0', digits.scale.min(0).unsigned_abs().into()));
    }
}

/// As COBOL writes literals. That reads as no number and no date, which `12-` or `1.5` without quotes would.
fn show_faulty(bytes: &[u8], digits: Digits, charset: Charset, out: &mut String) {
    let mut scratch = String::new();
    let text = charset.decode(bytes, &mut scratch).filter(|text| !text.contains(char::is_control));
    match text.filter(|_| digits.usage == Usage::Display) {
        Some(text) => out.extend(["\"", text, "\""]),
        None => {
            let hex: String = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
            out.extend(["X\"", &hex, "\""]);
        }
    }
}

#[cold]
fn not_a_number(column: &FixedColumn, bytes: &[u8], digits: Digits, charset: Charset) -> Fault {
    let mut shown = String::new();
    show_faulty(bytes, digits, charset, &mut shown);
    let message = format!("{shown} is not a number as the picture of {} has them", column.name);
    Fault::new(Cause::NotANumber, message).at(&column.name, Some(shown))
}

#[cold]
fn no_text(FixedColumn { name, .. }: &FixedColumn, bytes: &[u8], charset: Charset) -> Fault {
    let message = if bytes.contains(&0) {
        format!("{name} holds a NUL byte before other text; if that means no value, say `null_character: 0x00`")
    } else {
        let charset = charset.name();
        format!("{name} is not valid {charset}, or ends inside a character; check --encoding and the widths")
    };
    Fault::new(Cause::BadEncoding, message).at(name, None)
}
