//! Values as SQLite stores them.

use rowkeep_core::{Column, Value};
use rusqlite::types::ValueRef;

#[inline(always)]
pub fn stored<'a>(value: Value<'a>, column: &Column, spelling: &'a mut String) -> ValueRef<'a> {
    let as_number = column.rules.float_backed && column.data_type.is_number();
    let text = match value {
        Value::Null => return ValueRef::Null,
        Value::Boolean(value) => return ValueRef::Integer(value.into()),
        Value::Integer(value) => return ValueRef::Integer(value),
        Value::Real(value) => return ValueRef::Real(value.into()),
        Value::Double(value) => return ValueRef::Real(value),
        Value::Binary(bytes) => return ValueRef::Blob(bytes),
        // Both operands are exact as floats, so the quotient is correctly rounded.
        Value::Decimal(digits, scale @ ..=15) if as_number && digits.unsigned_abs() < 1 << 53 => {
            let digits = digits as i64;
            let unit = 10_i64.pow(scale.into());
            return match digits % unit {
                0 => ValueRef::Integer(digits / unit),
                _ => ValueRef::Real(digits as f64 / unit as f64),
            };
        }
        Value::Text(text) => text,
        _ => {
            spelling.clear();
            value.write(spelling);
            spelling
        }
    };
    as_number.then(|| number(text)).flatten().unwrap_or(ValueRef::Text(text.as_bytes()))
}

/// SQLite's own conversion of text doesn't always give the nearest float.
fn number(text: &str) -> Option<ValueRef<'static>> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    match whole.parse() {
        Ok(whole) if fraction.bytes().all(|digit| digit == b'0') => Some(ValueRef::Integer(whole)),
        _ => text.parse().ok().filter(|float: &f64| float.is_finite()).map(ValueRef::Real),
    }
}
