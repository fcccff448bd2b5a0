//! Single values out of a batch, and their one spelling as text.

use std::fmt::{self, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, BinaryViewArray, BooleanArray, StringViewArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType as Arrow;

use crate::calendar::{self, MICROS_PER_DAY};

/// The digits of a decimal that is NaN. Only a column with [`crate::Rules::rare_values`] has it, so no step does.
pub const NAN_DIGITS: i128 = i128::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    /// The digits, and how many of them are decimals.
    Decimal(i128, u8),
    Real(f32),
    Double(f64),
    Text(&'a str),
    Date(i32),
    Time(i64),
    Timestamp(i64),
    /// A timestamp with a time zone, in UTC.
    Instant(i64),
    Binary(&'a [u8]),
}

/// A column of a batch, downcast once so that reading a row costs one predictable branch.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    nulls: Option<&'a NullBuffer>,
    data: Data<'a>,
}

#[derive(Clone, Copy)]
enum Data<'a> {
    Null,
    Boolean(&'a BooleanArray),
    Integer(&'a [i64]),
    Decimal(&'a [i128], u8),
    Real(&'a [f32]),
    Double(&'a [f64]),
    Text(&'a StringViewArray),
    Date(&'a [i32]),
    Time(&'a [i64]),
    Timestamp(&'a [i64]),
    Instant(&'a [i64]),
    Binary(&'a BinaryViewArray),
}

impl<'a> Values<'a> {
    /// `array` is of a type that [`crate::DataType::arrow`] gives.
    pub fn new(array: &'a dyn Array) -> Values<'a> {
        let data = match array.data_type() {
            Arrow::Null => Data::Null,
            Arrow::Boolean => Data::Boolean(array.as_boolean()),
            Arrow::Int64 => Data::Integer(array.as_primitive::<Int64Type>().values()),
            Arrow::Decimal128(_, scale) => Data::Decimal(array.as_primitive::<Decimal128Type>().values(), *scale as u8),
            Arrow::Float32 => Data::Real(array.as_primitive::<Float32Type>().values()),
            Arrow::Float64 => Data::Double(array.as_primitive::<Float64Type>().values()),
            Arrow::Utf8View => Data::Text(array.as_string_view()),
            Arrow::Date32 => Data::Date(array.as_primitive::<Date32Type>().values()),
            Arrow::Time64(_) => Data::Time(array.as_primitive::<Time64MicrosecondType>().values()),
            Arrow::Timestamp(_, None) => Data::Timestamp(array.as_primitive::<TimestampMicrosecondType>().values()),
            Arrow::Timestamp(_, Some(_)) => Data::Instant(array.as_primitive::<TimestampMicrosecondType>().values()),
            Arrow::BinaryView => Data::Binary(array.as_binary_view()),
            other => unreachable!("batches hold no {other} arrays"),
        };
        Values { nulls: array.nulls(), data }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'a> {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return Value::Null;
        }
        match self.data {
            Data::Null => Value::Null,
            Data::Boolean(values) => Value::Boolean(values.value(row)),
            Data::Integer(values) => Value::Integer(values[row]),
            Data::Decimal(values, scale) => Value::Decimal(values[row], scale),
            Data::Real(values) => Value::Real(values[row]),
            Data::Double(values) => Value::Double(values[row]),
            Data::Text(values) => Value::Text(values.value(row)),
            Data::Date(values) => Value::Date(values[row]),
            Data::Time(values) => Value::Time(values[row]),
            Data::Timestamp(values) => Value::Timestamp(values[row]),
            Data::Instant(values) => Value::Instant(values[row]),
            Data::Binary(values) => Value::Binary(values.value(row)),
        }
    }
}

impl Value<'_> {
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The spelling of [`Value::write`], or `None` for NULL.
    pub fn to_text(&self) -> Option<String> {
        let mut text = String::new();
        self.write(&mut text);
        (!self.is_null()).then_some(text)
    }

    /// Appends the spelling that rowkeep and PostgreSQL both read back exactly: ISO dates, plain decimals,
    /// `true`, `\x` and hex for bytes, and nothing for NULL.
    pub fn write(&self, out: &mut String) {
        match *self {
            Value::Null => {}
            Value::Boolean(value) => out.push_str(if value { "true" } else { "false" }),
            Value::Integer(value) => out.push_str(itoa::Buffer::new().format(value)),
            Value::Decimal(NAN_DIGITS, _) => out.push_str("NaN"),
            Value::Decimal(digits, scale) => write_decimal(digits, scale.into(), out),
            Value::Real(value) => write_float(value, value.into(), out),
            Value::Double(value) => write_float(value, value, out),
            Value::Text(text) => out.push_str(text),
            Value::Date(i32::MAX) | Value::Timestamp(i64::MAX) | Value::Instant(i64::MAX) => out.push_str("infinity"),
            Value::Date(i32::MIN) | Value::Timestamp(i64::MIN) | Value::Instant(i64::MIN) => out.push_str("-infinity"),
            Value::Date(days) => {
                write_date(days, out);
                write_era(days, out);
            }
            Value::Time(micros @ 0..MICROS_PER_DAY) => write_time(micros, out),
            Value::Time(micros) => write_long_time(micros, out),
            Value::Timestamp(micros) | Value::Instant(micros) => {
                let days = micros.div_euclid(MICROS_PER_DAY) as i32;
                write_date(days, out);
                out.push(' ');
                write_time(micros.rem_euclid(MICROS_PER_DAY), out);
                if matches!(self, Value::Instant(_)) {
                    out.push_str("+00:00");
                }
                write_era(days, out);
            }
            Value::Binary(bytes) => {
                out.push_str("\\x");
                let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
                out.extend(nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])));
            }
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_text().as_deref().unwrap_or("NULL"))
    }
}

fn write_decimal(digits: i128, scale: usize, out: &mut String) {
    let mut buffer = itoa::Buffer::new();
    // Formatting 128 bits costs several times as much, and few values need it.
    let text = match u64::try_from(digits.unsigned_abs()) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(digits.unsigned_abs()),
    };
    let (whole, fraction) = text.split_at(text.len().saturating_sub(scale));
    out.push_str(if digits < 0 { "-" } else { "" });
    out.push_str(if whole.is_empty() { "0" } else { whole });
    if scale > 0 {
        out.push('.');
        out.extend(std::iter::repeat_n('0', scale - fraction.len()));
        out.push_str(fraction);
    }
}

fn write_float(value: impl fmt::Display + fmt::LowerExp, wide: f64, out: &mut String) {
    let written = if wide.is_infinite() {
        out.write_str(if wide > 0.0 { "Infinity" } else { "-Infinity" })
    } else if wide == 0.0 || (1e-7..1e21).contains(&wide.abs()) {
        write!(out, "{value}")
    } else {
        write!(out, "{value:e}")
    };
    written.expect("a String takes any text");
}

/// Appends `pattern` with its zeros replaced by the digits of `number`.
#[inline(always)]
fn write_digits<const N: usize>(mut pattern: [u8; N], mut number: u32, out: &mut String) {
    for digit in pattern.iter_mut().rev().filter(|byte| **byte == b'0') {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    out.push_str(str::from_utf8(&pattern).expect("digits and separators are ASCII"));
}

fn write_date(days: i32, out: &mut String) {
    let (year, month, day) = calendar::civil(days);
    if !(1..=9999).contains(&year) {
        _ = write!(out, "{:04}", if year < 1 { 1 - year } else { year });
        return write_digits(*b"-00-00", month * 100 + day, out);
    }
    write_digits(*b"0000-00-00", year as u32 * 10_000 + month * 100 + day, out);
}

#[inline(always)]
fn write_era(days: i32, out: &mut String) {
    if i64::from(days) < calendar::DAYS.start {
        out.push_str(" BC");
    }
}

/// A time that is negative, or of a day or more.
#[cold]
fn write_long_time(micros: i64, out: &mut String) {
    const MICROS_PER_HOUR: u64 = 3_600_000_000;
    let mut rest = String::new();
    write_time((micros.unsigned_abs() % MICROS_PER_HOUR) as i64, &mut rest);
    let sign = if micros < 0 { "-" } else { "" };
    _ = write!(out, "{sign}{:02}{}", micros.unsigned_abs() / MICROS_PER_HOUR, &rest["00".len()..]);
}

fn write_time(micros: i64, out: &mut String) {
    let seconds = (micros / 1_000_000) as u32;
    let fraction = (micros % 1_000_000) as u32;
    write_digits(*b"00:00:00", seconds / 3600 * 10_000 + seconds / 60 % 60 * 100 + seconds % 60, out);
    if fraction > 0 {
        write_digits(*b".000000", fraction, out);
        out.truncate(out.trim_end_matches('0').len());
    }
}
