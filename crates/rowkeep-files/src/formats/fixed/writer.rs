//! Writing fixed-width records.

use std::sync::Arc;

use rowkeep_core::fit::{Lack, Room};
use rowkeep_core::names::excerpt;
use rowkeep_core::parse::{DecimalMark, Number};
use rowkeep_core::picture::{Align, Digits, Slot};
use rowkeep_core::{Cause, Error, FileFormat, POWERS_OF_TEN, Result, Value, Values, bail};

use super::digits;
use super::null_mark::NullMark;
use crate::charset::Charset;
use crate::output::{OutputColumn, OutputOptions, RecordWriter, TextFormat, unencodable};

/// Every column has a slot.
pub fn fixed_format(options: &OutputOptions) -> Result<Arc<dyn FileFormat>> {
    let charset = options.charset()?;
    let slots = || options.columns.iter().filter_map(|column| column.slot.as_ref());
    let is_binary = charset.is_ebcdic() || slots().any(Slot::is_binary);
    let line_end = options.line_end.unwrap_or(if is_binary { "" } else { "\n" });
    let mut fields = Vec::new();
    for column in &options.columns {
        let Some(slot) = column.slot.clone() else { bail!("{} needs a width or a picture", column.name()) };
        if slot.is_float() {
            bail!("{} is comp-1 or comp-2, which can be read, but not written", column.name());
        }
        let overlaps = |other: &&Arc<FixedField>| other.slot.start < slot.end() && slot.start < other.slot.end();
        if let Some(other) = fields.iter().find(overlaps) {
            bail!("{} and {} overlap, so only one could be written", other.column.name(), column.name());
        }
        let is_right = column.align.map_or(column.column.data_type.is_number(), |align| align == Align::Right);
        fields.push(Arc::new(FixedField {
            column: column.clone(),
            slot,
            is_right,
            charset,
            in_lines: !line_end.is_empty(),
        }));
    }
    let reach = slots().map(Slot::end).max().unwrap_or(0);
    let length = options.record_length.unwrap_or(reach);
    if !(reach..=rowkeep_core::picture::LONGEST_RECORD).contains(&length) {
        bail!("record_length is {length}, but the columns reach to byte {reach}, and a record may have 16 MiB");
    }
    let line_end = options.encoded(line_end)?;
    let blank = [vec![charset.byte(b' '); length], line_end.clone()].concat();
    let header = options.header.unwrap_or(false).then(|| header(&fields, options, blank.clone())).transpose()?;
    let null = NullMark::new(options.null_character.as_deref(), options.null_repeats, charset)?;
    let rooms = fields.iter().map(|field| Some(field.clone() as Arc<dyn Room>)).collect();
    let record_bytes = Some(blank.len()).filter(|_| line_end.is_empty());
    let records = FixedRecords { fields, blank, null, text: String::new(), bytes: Vec::new() };
    Ok(Arc::new(TextFormat { header: header.unwrap_or_default(), line_end, record_bytes, rooms, records }))
}

/// Each name, the first with the prefix, is cut to its column's width.
fn header(fields: &[Arc<FixedField>], options: &OutputOptions, mut record: Vec<u8>) -> Result<Vec<u8>> {
    let first = fields.iter().map(|field| field.slot.start).min();
    for field in fields {
        let prefix = options.header_prefix.as_deref().filter(|_| Some(field.slot.start) == first);
        let name = format!("{}{}", prefix.unwrap_or_default(), field.column.name());
        let bytes = options.encoded(&name[..field.fitting_start(&name)])?;
        record[field.slot.start..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(record)
}

#[derive(Debug)]
struct FixedField {
    column: OutputColumn,
    slot: Slot,
    is_right: bool,
    charset: Charset,
    in_lines: bool,
}

impl FixedField {
    /// Trailing blanks are what padding would put there anyway.
    fn spelled<'a>(&self, value: Value<'a>, scratch: &'a mut String) -> &'a str {
        let text = self.column.spelled(value, scratch);
        if self.is_right { text } else { text.trim_end_matches(' ') }
    }

    /// The length of the longest start of `text` that fits.
    fn fitting_start(&self, text: &str) -> usize {
        let mut used = 0;
        let passes_width = |(_, character): &(usize, char)| {
            used += self.charset.length(character.encode_utf8(&mut [0; 4])).unwrap_or(1);
            used > self.slot.width
        };
        text.char_indices().find(passes_width).map_or(text.len(), |(at, _)| at)
    }

    /// The value without its point, if the picture holds it exactly.
    fn unscaled(&self, value: Value, digits: Digits, scratch: &mut String) -> Result<i128, (Cause, &'static str)> {
        let number = match value {
            Value::Integer(number) if digits.scale == 0 => Some(number.into()),
            Value::Decimal(number, scale) if i16::from(scale) == i16::from(digits.scale) => Some(number),
            _ => {
                let text = self.column.spelled(value, scratch);
                let number =
                    Number::parse(text, DecimalMark::Point).ok_or((Cause::NotANumber, "is not a number for"))?;
                let scale = digits.scale.into();
                number.scaled(scale).filter(|_| number.is_zero() || number.decimals() <= scale)
            }
        };
        match number {
            Some(..0) if !digits.is_signed => Err((Cause::Overflow, "is negative, and there is no S in")),
            Some(number) if number.abs() < POWERS_OF_TEN[usize::from(digits.count)] => Ok(number),
            _ => Err((Cause::Overflow, "has more digits than")),
        }
    }
}

impl Room for FixedField {
    fn lack(&self, value: Value, scratch: &mut String) -> Option<Lack> {
        let name = self.column.name();
        if let Some(digits) = self.slot.digits {
            let (cause, wrong) = self.unscaled(value, digits, scratch).err()?;
            let message = format!("{} {wrong} the picture of {name}", excerpt(&value.to_string()));
            return Some(Lack { cause, message, kept: None });
        }
        let text = self.spelled(value, scratch);
        if self.in_lines && text.contains(['\n', '\r']) {
            let message = format!("{name} holds a line break, which would end its record");
            return Some(Lack { cause: Cause::InvalidValue, message, kept: None });
        }
        let length = match self.charset.length(text) {
            Ok(length) if length <= self.slot.width => return None,
            Ok(length) => length,
            Err(character) => return Some(unencodable(character, name, self.charset)),
        };
        let data_type = &self.column.column.data_type;
        Some(Lack {
            cause: if data_type.is_number() { Cause::Overflow } else { Cause::TooLong },
            message: format!("'{}' takes {length} bytes; {name} is {} wide", excerpt(text), self.slot.width),
            kept: data_type.is_text().then(|| self.fitting_start(text)),
        })
    }
}

#[derive(Clone)]
struct FixedRecords {
    fields: Vec<Arc<FixedField>>,
    /// With its line end.
    blank: Vec<u8>,
    null: Option<NullMark>,
    text: String,
    bytes: Vec<u8>,
}

impl RecordWriter for FixedRecords {
    fn write(&mut self, columns: &[Values], row: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.extend_from_slice(&self.blank);
        for (field, values) in self.fields.iter().zip(columns) {
            let value = values.get(row);
            let room = &mut out[start + field.slot.start..start + field.slot.end()];
            let unfit = || Error::new(format!("{value} doesn't fit the column {}", field.column.name()));
            if value.is_null() {
                self.null.iter().for_each(|null| null.put_in(room));
            } else if let Some(digits) = field.slot.digits {
                let number = field.unscaled(value, digits, &mut self.text).map_err(|_| unfit())?;
                digits::write(number, digits, field.charset, room);
            } else {
                self.bytes.clear();
                field.charset.encode(field.spelled(value, &mut self.text), &mut self.bytes).map_err(|_| unfit())?;
                let spare = room.len().checked_sub(self.bytes.len()).ok_or_else(unfit)?;
                room[if field.is_right { spare } else { 0 }..][..self.bytes.len()].copy_from_slice(&self.bytes);
            }
        }
        Ok(())
    }
}
