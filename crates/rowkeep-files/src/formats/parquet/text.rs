//! Parquet's types as rowkeep's, and its values as the text that those read back exactly.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType as Arrow, TimeUnit};
use rowkeep_core::calendar::MICROS_PER_DAY;
use rowkeep_core::fit::{Interval, is_json};
use rowkeep_core::{DataType, Result, Value, Values, bail};

use super::leaves::{self, Leaf};

/// A list of plain values is a list. Whatever else is nested is JSON.
pub fn data_type(stored: &Arrow, leaves: &[Leaf]) -> DataType {
    match (stored, leaves) {
        (Arrow::List(_), [Leaf::UnmarkedText]) if is_flat_list(stored) => DataType::list_of(DataType::TEXT),
        (Arrow::List(of), _) if is_flat_list(stored) => DataType::list_of(data_type(of.data_type(), leaves)),
        (nested, _) if nested.is_nested() => DataType::JSON,
        (_, [Leaf::Uuid]) => DataType::Uuid,
        (_, [Leaf::Json]) => DataType::JSON,
        (_, [Leaf::Duration(unit)]) => DataType::Interval { precision: per_second(unit).ilog10() as u8, units: None },
        (_, [Leaf::Interval]) => DataType::Interval { precision: 3, units: None },
        (_, [Leaf::UnmarkedText]) => DataType::unmarked_text(),
        (_, [Leaf::Named(named)]) => named.clone(),
        _ => plain_type(stored),
    }
}

fn is_flat_list(stored: &Arrow) -> bool {
    matches!(stored, Arrow::List(of) if !of.data_type().is_nested())
}

fn plain_type(stored: &Arrow) -> DataType {
    let precision = |unit: &TimeUnit| per_second(unit).ilog10().min(6) as u8;
    match stored {
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int8 => DataType::Integer { bits: 8 },
        Arrow::Int16 | Arrow::UInt8 => DataType::Integer { bits: 16 },
        Arrow::Int32 | Arrow::UInt16 => DataType::INTEGER,
        Arrow::Int64 | Arrow::UInt32 => DataType::BIGINT,
        Arrow::UInt64 => DataType::exact(20, 0),
        Arrow::Float16 | Arrow::Float32 => DataType::Real,
        Arrow::Float64 => DataType::Double,
        Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale) => DataType::exact((*precision).into(), (*scale).into()),
        Arrow::Date32 => DataType::Date,
        Arrow::Time32(unit) | Arrow::Time64(unit) => DataType::Time { precision: precision(unit) },
        Arrow::Timestamp(unit, zone) => DataType::Timestamp { precision: precision(unit), zoned: zone.is_some() },
        Arrow::Binary | Arrow::FixedSizeBinary(_) => DataType::Binary,
        _ => DataType::TEXT,
    }
}

fn per_second(unit: &TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}

pub fn texts(array: &ArrayRef, leaves: &[Leaf]) -> Result<ArrayRef> {
    let each = |write: &mut dyn FnMut(usize, &mut String) -> Result<()>| -> Result<ArrayRef> {
        let mut texts = StringViewBuilder::with_capacity(array.len());
        let mut text = String::new();
        let nulls = array.logical_nulls();
        for row in 0..array.len() {
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                texts.append_null();
            } else {
                text.clear();
                write(row, &mut text)?;
                texts.append_value(&text);
            }
        }
        Ok(Arc::new(texts.finish()))
    };
    if let ([Leaf::Duration(unit)], Some(ticks)) = (leaves, array.as_primitive_opt::<Int64Type>()) {
        let nanos = |row| i128::from(ticks.value(row)) * i128::from(1_000_000_000 / per_second(unit));
        return each(&mut |row, out| Ok(write!(out, "{}", Interval { months: 0, days: 0, nanos: nanos(row) })?));
    }
    match array.data_type() {
        Arrow::Utf8 | Arrow::Utf8View | Arrow::Null => Ok(cast(array, &Arrow::Utf8View)?),
        Arrow::Timestamp(unit, _) | Arrow::Time32(unit) | Arrow::Time64(unit) => {
            let is_narrow = matches!(array.data_type(), Arrow::Time32(_));
            let ticks = cast(&if is_narrow { cast(array, &Arrow::Int32)? } else { array.clone() }, &Arrow::Int64)?;
            let ticks = ticks.as_primitive::<Int64Type>();
            each(&mut |row, out| write_moment(ticks.value(row), per_second(unit), array.data_type(), out))
        }
        Arrow::FixedSizeBinary(12) if leaves == [Leaf::Interval] => each(&mut |row, out| {
            let parts = array.as_fixed_size_binary().value(row).as_chunks::<4>().0;
            let [months, days, millis] = [0, 1, 2].map(|at| i64::from(u32::from_le_bytes(parts[at])));
            Ok(write!(out, "{}", Interval { months, days, nanos: i128::from(millis) * 1_000_000 })?)
        }),
        Arrow::Binary if leaves == [Leaf::UnmarkedText] => each(&mut |row, out| {
            let bytes = array.as_binary::<i32>().value(row);
            // Hex spells what a binary column would read otherwise, or warn of.
            let is_plain = |text: &&str| !text.is_empty() && !["\\x", "0x", "0X"].iter().any(|it| text.starts_with(it));
            str::from_utf8(bytes).ok().filter(is_plain).map_or(Value::Binary(bytes), Value::Text).write(out);
            Ok(())
        }),
        Arrow::FixedSizeBinary(_) if leaves == [Leaf::Uuid] => {
            let bytes = array.as_fixed_size_binary();
            each(&mut |row, out| Ok(bytes.value(row).iter().try_for_each(|byte| write!(out, "{byte:02x}"))?))
        }
        nested if nested.is_nested() => {
            let json = Json::new(array, &mut leaves.iter())?;
            each(&mut |row, out| json.write(row, out))
        }
        stored if matches!(plain_type(stored), DataType::Text { .. } | DataType::Numeric { .. }) => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            each(&mut |row, out| Ok(formatter.value(row).write(out)?))
        }
        stored => {
            // Arrow would make NULL of a decimal beyond its own precision, so those are left as they are.
            let held = match stored {
                Arrow::Decimal128(..) => array.clone(),
                Arrow::FixedSizeBinary(_) => cast(&cast(array, &Arrow::Binary)?, &Arrow::BinaryView)?,
                _ => cast(array, &plain_type(stored).arrow())?,
            };
            let values = Values::new(held.as_ref());
            each(&mut |row, out| {
                values.get(row).write(out);
                Ok(())
            })
        }
    }
}

/// Nanoseconds are written too, so that the policy decides about them. What no calendar holds stays a count.
fn write_moment(ticks: i64, per_second: i64, stored: &Arrow, out: &mut String) -> Result<()> {
    let micros = ticks.div_euclid(per_second).checked_mul(1_000_000).filter(|micros| *micros != i64::MIN);
    let start = out.len();
    match (stored, micros) {
        (Arrow::Timestamp(..), Some(micros)) => Value::Timestamp(micros).write(out),
        (_, Some(micros @ 0..=MICROS_PER_DAY)) => Value::Time(micros).write(out),
        _ => return Ok(write!(out, "{ticks}/{per_second} seconds")?),
    }
    let era = if out[start..].ends_with(" BC") { out.split_off(out.len() - " BC".len()) } else { String::new() };
    let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
    if nanos > 0 {
        write!(out, ".{nanos:09}")?;
        out.truncate(out.trim_end_matches('0').len());
    }
    out.push_str(if matches!(stored, Arrow::Timestamp(_, Some(_))) { "+00:00" } else { "" });
    out.push_str(&era);
    Ok(())
}

/// A nested column, with the values at its leaves as text.
struct Json {
    array: ArrayRef,
    children: Vec<Json>,
    /// Those of a leaf, and whether they go without quotes.
    texts: Option<(ArrayRef, bool)>,
}

impl Json {
    fn new(array: &ArrayRef, leaves: &mut std::slice::Iter<Leaf>) -> Result<Json> {
        let stored = array.data_type();
        let mut json = Json { array: array.clone(), children: Vec::new(), texts: None };
        if matches!(stored, Arrow::List(_) | Arrow::Map(..) | Arrow::Struct(_)) {
            json.children =
                leaves::children(array).into_iter().map(|it| Json::new(it, leaves)).collect::<Result<_>>()?;
            return Ok(json);
        }
        if stored.is_nested() {
            bail!("a column of the type {stored} can't be read");
        }
        let leaf = [leaves.next().cloned().unwrap_or(Leaf::Plain)];
        json.texts = Some(match (&leaf, array.as_binary_opt::<i32>()) {
            ([Leaf::UnmarkedText], Some(values)) => {
                let text = |bytes| str::from_utf8(bytes).map_or(Value::Binary(bytes), Value::Text).to_string();
                (Arc::new(values.iter().map(|bytes| bytes.map(text)).collect::<StringViewArray>()), false)
            }
            _ => {
                let of = data_type(stored, &leaf);
                (texts(array, &leaf)?, of.is_number() || of.is_json() || of == DataType::Boolean)
            }
        });
        Ok(json)
    }

    fn write(&self, row: usize, out: &mut String) -> Result<()> {
        let quoted = |text: &str, out: &mut String| write!(out, "{}", serde_json::Value::from(text));
        let items = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        let (brackets, members) = match (&self.texts, self.array.data_type()) {
            _ if self.array.is_null(row) || self.array.data_type().is_null() => return Ok(out.write_str("null")?),
            (Some((texts, is_bare)), _) => {
                let text = texts.as_string_view().value(row);
                // NaN and Infinity are no numbers in JSON.
                let is_bare = *is_bare && is_json(text);
                return Ok(if is_bare { out.write_str(text) } else { quoted(text, out) }?);
            }
            (_, Arrow::List(_)) => (['[', ']'], items(self.array.as_list::<i32>().value_offsets())),
            (_, Arrow::Map(..)) => (['{', '}'], items(self.array.as_map().value_offsets())),
            _ => (['{', '}'], 0..self.children.len()),
        };
        out.push(brackets[0]);
        for at in members.clone() {
            out.push_str(if at > members.start { "," } else { "" });
            let (key, value, value_row) = match self.array.data_type() {
                Arrow::Struct(fields) => (Some(fields[at].name().as_str()), &self.children[at], row),
                Arrow::Map(..) => {
                    let Some((keys, _)) = &self.children[0].texts else { bail!("a map has nested keys") };
                    (Some(keys.as_string_view().value(at)), &self.children[1], at)
                }
                _ => (None, &self.children[0], at),
            };
            if let Some(key) = key {
                quoted(key, out)?;
                out.push(':');
            }
            value.write(value_row, out)?;
        }
        out.push(brackets[1]);
        Ok(())
    }
}
