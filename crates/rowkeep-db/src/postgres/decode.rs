//! Makes columns of values in PostgreSQL's binary form.

use std::mem;
use std::sync::Arc;

use arrow_array::builder::*;
use arrow_array::{Array, ArrayRef, StringViewArray};
use rowkeep_core::calendar::{self, DAYS, MICROS_PER_DAY};
use rowkeep_core::{Context, DataType, Error, Result, Value, Values};
use tokio_postgres::types::Type;

use super::encode::{EPOCH_DAYS, EPOCH_MICROS};
use super::numeric::Numeric;

pub struct Decoder {
    builder: Builder,
    /// The rows whose values the type can't hold, such as NaN or a date BC, each as the server would spell it.
    /// They make the whole column text, so that the policy decides about them as about any other text.
    oddities: Vec<(usize, String)>,
}

enum Builder {
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Decimal(Decimal128Builder, u8),
    Real(Float32Builder),
    Double(Float64Builder),
    Date(Date32Builder),
    Timestamp { builder: TimestampMicrosecondBuilder, zoned: bool },
    Binary(BinaryViewBuilder),
    Text(StringViewBuilder),
}

pub fn damaged() -> Error {
    Error::new("the server sent a row that is not in the binary format of COPY")
}

fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| damaged())
}

impl Decoder {
    /// `None` if the server's type isn't the wanted one, or is one that is read as text.
    pub fn typed(own: &Type, wanted: &DataType) -> Option<Decoder> {
        let builder = match (own, wanted) {
            (&Type::BOOL, DataType::Boolean) => Builder::Boolean(BooleanBuilder::new()),
            (&Type::INT2 | &Type::INT4 | &Type::INT8, DataType::Integer { .. }) => {
                Builder::Integer(Int64Builder::new())
            }
            (&Type::NUMERIC, DataType::Decimal { scale, .. }) => {
                Builder::Decimal(Decimal128Builder::new().with_data_type(wanted.arrow()), *scale)
            }
            (&Type::FLOAT4, DataType::Real) => Builder::Real(Float32Builder::new()),
            (&Type::FLOAT8, DataType::Double) => Builder::Double(Float64Builder::new()),
            (&Type::DATE, DataType::Date) => Builder::Date(Date32Builder::new()),
            (&Type::TIMESTAMP, DataType::Timestamp { zoned: zoned @ false, .. })
            | (&Type::TIMESTAMPTZ, DataType::Timestamp { zoned: zoned @ true, .. }) => {
                let builder = TimestampMicrosecondBuilder::new().with_data_type(wanted.arrow());
                Builder::Timestamp { builder, zoned: *zoned }
            }
            (&Type::BYTEA, DataType::Binary) => Builder::Binary(BinaryViewBuilder::new()),
            _ => return None,
        };
        Some(Decoder { builder, oddities: Vec::new() })
    }

    pub fn text() -> Decoder {
        Decoder { builder: Builder::Text(StringViewBuilder::new()), oddities: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.builder {
            Builder::Boolean(builder) => builder.append_value(exactly(bytes)? != [0]),
            Builder::Integer(builder) => builder.append_value(match bytes.len() {
                2 => i16::from_be_bytes(exactly(bytes)?).into(),
                4 => i32::from_be_bytes(exactly(bytes)?).into(),
                _ => i64::from_be_bytes(exactly(bytes)?),
            }),
            Builder::Decimal(builder, scale) => {
                let numeric = Numeric::read(bytes).ok_or_else(damaged)?;
                match numeric.digits(*scale) {
                    Some(digits) => builder.append_value(digits),
                    None => self.push_oddity(numeric.spelled()),
                }
            }
            Builder::Real(builder) => builder.append_value(f32::from_be_bytes(exactly(bytes)?)),
            Builder::Double(builder) => builder.append_value(f64::from_be_bytes(exactly(bytes)?)),
            Builder::Date(builder) => match i32::from_be_bytes(exactly(bytes)?) {
                infinite @ (i32::MIN | i32::MAX) => builder.append_value(infinite),
                days if is_in_calendar(days.into()) => builder.append_value(days + EPOCH_DAYS),
                days => self.push_oddity(distant_day(days, "")),
            },
            Builder::Timestamp { builder, zoned } => match i64::from_be_bytes(exactly(bytes)?) {
                infinite @ (i64::MIN | i64::MAX) => builder.append_value(infinite),
                micros if is_in_calendar(micros.div_euclid(MICROS_PER_DAY)) => {
                    builder.append_value(micros + EPOCH_MICROS)
                }
                micros => {
                    let zone = if *zoned { "+00" } else { "" };
                    let time = format!(" {}{zone}", Value::Time(micros.rem_euclid(MICROS_PER_DAY)));
                    self.push_oddity(distant_day(micros.div_euclid(MICROS_PER_DAY) as i32, &time));
                }
            },
            Builder::Binary(builder) => builder.append_value(bytes),
            Builder::Text(builder) => builder.append_value(str::from_utf8(bytes).context(|| "a text is not UTF-8")?),
        }
        Ok(())
    }

    pub fn push_null(&mut self) {
        match &mut self.builder {
            Builder::Boolean(builder) => builder.append_null(),
            Builder::Integer(builder) => builder.append_null(),
            Builder::Decimal(builder, _) => builder.append_null(),
            Builder::Real(builder) => builder.append_null(),
            Builder::Double(builder) => builder.append_null(),
            Builder::Date(builder) => builder.append_null(),
            Builder::Timestamp { builder, .. } => builder.append_null(),
            Builder::Binary(builder) => builder.append_null(),
            Builder::Text(builder) => builder.append_null(),
        }
    }

    #[cold]
    fn push_oddity(&mut self, spelled: String) {
        let row = self.any_builder().len();
        self.oddities.push((row, spelled));
        self.push_null();
    }

    fn any_builder(&mut self) -> &mut dyn ArrayBuilder {
        match &mut self.builder {
            Builder::Boolean(builder) => builder,
            Builder::Integer(builder) => builder,
            Builder::Decimal(builder, _) => builder,
            Builder::Real(builder) => builder,
            Builder::Double(builder) => builder,
            Builder::Date(builder) => builder,
            Builder::Timestamp { builder, .. } => builder,
            Builder::Binary(builder) => builder,
            Builder::Text(builder) => builder,
        }
    }

    /// Gives the column, and starts the next.
    pub fn finish(&mut self) -> ArrayRef {
        let array = self.any_builder().finish();
        if self.oddities.is_empty() {
            return array;
        }
        let values = Values::new(array.as_ref());
        let mut texts: Vec<Option<String>> = (0..array.len()).map(|row| values.get(row).to_text()).collect();
        for (row, spelled) in mem::take(&mut self.oddities) {
            texts[row] = Some(spelled);
        }
        Arc::new(StringViewArray::from_iter(texts))
    }
}

/// `days` count from 2000.
fn is_in_calendar(days: i64) -> bool {
    DAYS.contains(&(days + i64::from(EPOCH_DAYS)))
}

/// A day before the year 1 or after 9999, counted from 2000.
fn distant_day(days: i32, time: &str) -> String {
    let (year, month, day) = calendar::civil(days.saturating_add(EPOCH_DAYS));
    let (year, era) = if year < 1 { (1 - year, " BC") } else { (year, "") };
    format!("{year:04}-{month:02}-{day:02}{time}{era}")
}
