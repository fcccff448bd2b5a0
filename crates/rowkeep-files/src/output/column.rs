//! How one column of a text file spells its numbers and dates.

use rowkeep_core::calendar::MICROS_PER_DAY;
use rowkeep_core::parse::{DecimalMark, Mask};
use rowkeep_core::picture::{Align, Slot};
use rowkeep_core::{Column, DataType, Value};

#[derive(Clone, Debug)]
pub struct OutputColumn {
    pub column: Column,
    /// Its place, in a fixed-width file.
    pub slot: Option<Slot>,
    pub align: Option<Align>,
    pub mask: Option<Mask>,
    pub decimal: DecimalMark,
    pub thousands: Option<char>,
}

impl From<Column> for OutputColumn {
    fn from(column: Column) -> OutputColumn {
        OutputColumn { column, slot: None, align: None, mask: None, decimal: DecimalMark::Point, thousands: None }
    }
}

impl OutputColumn {
    pub(crate) fn name(&self) -> &str {
        &self.column.name
    }

    /// Whether values are spelled as [`Value::write`] does.
    pub(crate) fn is_plain(&self) -> bool {
        let is_picture = self.slot.as_ref().is_some_and(|slot| slot.digits.is_some());
        match &self.column.data_type {
            DataType::Date | DataType::Timestamp { .. } | DataType::Time { .. } => self.mask.is_none(),
            other => !other.is_number() || is_picture || self.decimal == DecimalMark::Point && self.thousands.is_none(),
        }
    }

    /// The value's text, which is in `scratch` unless the value holds it.
    #[inline(always)]
    pub(crate) fn spelled<'a>(&self, value: Value<'a>, scratch: &'a mut String) -> &'a str {
        scratch.clear();
        match (value, &self.mask) {
            (Value::Text(text), _) if self.is_plain() => return text,
            _ if self.is_plain() => value.write(scratch),
            (Value::Date(days), Some(mask)) => mask.write(i64::from(days) * MICROS_PER_DAY, scratch),
            (Value::Timestamp(micros) | Value::Instant(micros) | Value::Time(micros), Some(mask)) => {
                mask.write(micros, scratch)
            }
            _ => self.write_number(value, scratch),
        }
        scratch
    }

    fn write_number(&self, value: Value, out: &mut String) {
        value.write(out);
        if let Some(point) = out.find('.').filter(|_| self.decimal == DecimalMark::Comma) {
            out.replace_range(point..=point, ",");
        }
        let Some(thousands) = self.thousands else { return };
        let start = usize::from(out.starts_with('-'));
        let whole_digits = out[start..].bytes().take_while(u8::is_ascii_digit).count();
        for behind in (3..whole_digits).step_by(3) {
            out.insert(start + whole_digits - behind, thousands);
        }
    }
}
