//! SQLite never enforces the sizes in a declared type, so a source's types are widened to hold what is there.

use rowkeep_core::fit::is_json;
use rowkeep_core::parse::{DecimalMark, Moment, Number, time_of_day};
use rowkeep_core::{DataType, Field, POWERS_OF_TEN, Value};
use rusqlite::Statement;
use rusqlite::types::ValueRef;

use super::types::FLOAT_DIGITS;

/// Every whole number up to this is a float too.
const LARGEST_EXACT: u64 = 1 << 53;

/// What the values of a column need.
struct Need<'a> {
    column: usize,
    data_type: &'a mut DataType,
    /// A float has more digits than a decimal that was stored would have, so arithmetic made it.
    has_noise: bool,
    exceeds_floats: bool,
}

/// Runs the statement, if any of its fields has a type that a value can exceed.
pub fn widen(fields: &mut [Field], statement: &mut Statement) -> rusqlite::Result<()> {
    let sized = fields.iter_mut().map(|field| &mut field.data_type).enumerate().filter(|(_, it)| has_size(it));
    let mut needs: Vec<Need> =
        sized.map(|(column, data_type)| Need { column, data_type, has_noise: false, exceeds_floats: false }).collect();
    let mut rows = statement.raw_query();
    while !needs.is_empty()
        && let Some(row) = rows.next()?
    {
        for need in &mut needs {
            need.see(row.get_ref(need.column)?);
        }
    }
    for need in needs.into_iter().filter(|need| need.has_noise && !need.exceeds_floats) {
        *need.data_type = DataType::Double;
    }
    Ok(())
}

fn has_size(data_type: &DataType) -> bool {
    match data_type {
        DataType::Integer { bits } => *bits < 64,
        DataType::Time { precision } | DataType::Timestamp { precision, .. } => *precision < 6,
        DataType::Text { length, .. } => length.is_some(),
        DataType::Decimal { .. } | DataType::Numeric { limits: Some(_) } | DataType::Json { .. } => true,
        _ => false,
    }
}

/// Whether the number has at most `precision` digits, `scale` of them decimals. It may say no of one that does.
fn is_within(value: ValueRef, precision: u8, scale: u8) -> bool {
    let bound = |digits: u8| POWERS_OF_TEN[usize::from(digits)];
    match value {
        ValueRef::Integer(whole) => i128::from(whole).abs() < bound(precision - scale),
        ValueRef::Real(float) if scale <= FLOAT_DIGITS => {
            let digits = (float * bound(scale) as f64).round();
            digits / bound(scale) as f64 == float && digits.abs() < bound(precision.min(FLOAT_DIGITS)) as f64
        }
        _ => false,
    }
}

impl Need<'_> {
    fn see(&mut self, value: ValueRef) {
        self.exceeds_floats |= matches!(value, ValueRef::Integer(whole) if whole.unsigned_abs() > LARGEST_EXACT);
        let wider = match (&*self.data_type, value) {
            (_, ValueRef::Null) => None,
            (DataType::Integer { bits }, ValueRef::Integer(whole)) => {
                (![0, -1].contains(&(whole >> (bits - 1)))).then_some(DataType::BIGINT)
            }
            (DataType::Text { length: Some(length), .. }, ValueRef::Text(bytes)) if bytes.len() <= *length as usize => {
                None
            }
            (DataType::Text { length: Some(length), padded }, _) => {
                let text = text(value);
                let counted = if *padded { text.trim_end_matches(' ') } else { &text };
                (counted.chars().count() > *length as usize).then_some(DataType::TEXT)
            }
            (DataType::Decimal { precision, scale }, _) if is_within(value, *precision, *scale) => None,
            (DataType::Decimal { precision, scale }, _) => self.number(value, (*precision).into(), (*scale).into()),
            (DataType::Numeric { limits: Some((precision, scale)) }, _) => {
                self.number(value, (*precision).into(), (*scale).into())
            }
            (DataType::Time { precision }, _) => {
                is_finer(time_of_day(&text(value)), *precision).then_some(DataType::Time { precision: 6 })
            }
            (DataType::Timestamp { precision, zoned }, _) => {
                let nanos = Moment::parse(&text(value), None).ok().map(|moment| moment.nanos);
                is_finer(nanos, *precision).then_some(DataType::Timestamp { precision: 6, zoned: *zoned })
            }
            (DataType::Json { .. }, _) => (!is_json(&text(value))).then_some(DataType::TEXT),
            _ => None,
        };
        if let Some(wider) = wider {
            *self.data_type = wider;
        }
    }

    /// The exact type that holds this value too. What is no number stays a reject.
    fn number(&mut self, value: ValueRef, precision: i32, scale: i32) -> Option<DataType> {
        let number = Number::parse(&text(value), DecimalMark::Point).filter(|number| !number.is_zero())?;
        self.has_noise |= matches!(value, ValueRef::Real(_)) && number.significant_digits() > FLOAT_DIGITS.into();
        let whole = number.whole_digits().max(precision - scale);
        let scale = number.decimals().max(scale);
        Some(match (u16::try_from(whole + scale), i16::try_from(scale)) {
            (Ok(precision @ 1..=1000), Ok(scale)) => DataType::exact(precision, scale),
            _ => DataType::Numeric { limits: None },
        })
    }
}

fn is_finer(nanos: Option<i64>, precision: u8) -> bool {
    nanos.is_some_and(|nanos| i128::from(nanos) % POWERS_OF_TEN[usize::from(9 - precision)] != 0)
}

fn text(value: ValueRef) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(whole) => whole.to_string(),
        ValueRef::Real(float) => Value::Double(float).to_string(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => Value::Binary(bytes).to_string(),
    }
}
