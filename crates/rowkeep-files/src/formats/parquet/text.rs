//! Parquet's types as rowkeep's, and its values as the text that those read back exactly.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType as Arrow, TimeUnit};
use rowkeep_core::calendar::MICROS_PER_DAY;
use rowkeep_core::{DataType, Result, Value, Values};

/// Lists, structures and maps are text, as JSON.
pub fn data_type(stored: &Arrow) -> DataType {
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

pub fn texts(array: &ArrayRef, is_uuid: bool) -> Result<ArrayRef> {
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
    match array.data_type() {
        Arrow::Utf8 | Arrow::Utf8View | Arrow::Null => Ok(cast(array, &Arrow::Utf8View)?),
        Arrow::Timestamp(unit, _) | Arrow::Time32(unit) | Arrow::Time64(unit) => {
            let is_narrow = matches!(array.data_type(), Arrow::Time32(_));
            let ticks = cast(&if is_narrow { cast(array, &Arrow::Int32)? } else { array.clone() }, &Arrow::Int64)?;
            let ticks = ticks.as_primitive::<Int64Type>();
            each(&mut |row, out| write_moment(ticks.value(row), per_second(unit), array.data_type(), out))
        }
        Arrow::FixedSizeBinary(_) if is_uuid => {
            let bytes = array.as_fixed_size_binary();
            each(&mut |row, out| Ok(bytes.value(row).iter().try_for_each(|byte| write!(out, "{byte:02x}"))?))
        }
        nested if nested.is_nested() => {
            let json = Json::new(array)?;
            each(&mut |row, out| json.write(row, out))
        }
        stored if matches!(data_type(stored), DataType::Text { .. } | DataType::Numeric { .. }) => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            each(&mut |row, out| Ok(formatter.value(row).write(out)?))
        }
        stored => {
            // Arrow would make NULL of a decimal beyond its own precision, so those are left as they are.
            let held = match stored {
                Arrow::Decimal128(..) => array.clone(),
                Arrow::FixedSizeBinary(_) => cast(&cast(array, &Arrow::Binary)?, &Arrow::BinaryView)?,
                _ => cast(array, &data_type(stored).arrow())?,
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
    match (stored, micros) {
        (Arrow::Timestamp(..), Some(micros)) => Value::Timestamp(micros).write(out),
        (_, Some(micros @ 0..=MICROS_PER_DAY)) => Value::Time(micros).write(out),
        _ => return Ok(write!(out, "{ticks}/{per_second} seconds")?),
    }
    let nanos = ticks.rem_euclid(per_second) * (1_000_000_000 / per_second);
    if nanos > 0 {
        write!(out, ".{nanos:09}")?;
        out.truncate(out.trim_end_matches('0').len());
    }
    out.push_str(if matches!(stored, Arrow::Timestamp(_, Some(_))) { "+00:00" } else { "" });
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
    fn new(array: &ArrayRef) -> Result<Json> {
        let children = match array.data_type() {
            Arrow::List(_) => vec![array.as_list::<i32>().values()],
            Arrow::Map(..) => vec![array.as_map().keys(), array.as_map().values()],
            Arrow::Struct(_) => array.as_struct().columns().iter().collect(),
            nested if nested.is_nested() => rowkeep_core::bail!("a column of the type {nested} can't be read"),
            leaf => {
                let texts = Some((texts(array, false)?, leaf.is_numeric() || *leaf == Arrow::Boolean));
                return Ok(Json { array: array.clone(), children: Vec::new(), texts });
            }
        };
        Ok(Json {
            array: array.clone(),
            children: children.into_iter().map(Json::new).collect::<Result<_>>()?,
            texts: None,
        })
    }

    fn write(&self, row: usize, out: &mut String) -> Result<()> {
        let quoted = |text: &str, out: &mut String| write!(out, "{}", serde_json::Value::from(text));
        let items = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        let (brackets, members) = match (&self.texts, self.array.data_type()) {
            _ if self.array.is_null(row) || self.array.data_type().is_null() => return Ok(out.write_str("null")?),
            (Some((texts, is_bare)), _) => {
                let text = texts.as_string_view().value(row);
                let is_bare = *is_bare && !["NaN", "Infinity", "-Infinity"].contains(&text);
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
                    let Some((keys, _)) = &self.children[0].texts else { rowkeep_core::bail!("a map has nested keys") };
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
