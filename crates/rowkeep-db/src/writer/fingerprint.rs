//! Tells keys apart on the client.

use rowkeep_core::{Column, DataType, Value, Values};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Equal keys have equal fingerprints, unless a collation or a type has its own idea of equality.
/// Unequal ones may too, so a match must never decide more than the order of work. A key with a NULL has none.
pub fn fingerprint(sent: &[Column], columns: &[Values], key: &[usize], position: usize) -> Option<u64> {
    key.iter().try_fold(0, |seed, &place| {
        let hash = |bytes: &[u8]| xxh3_64_with_seed(bytes, seed);
        // Adding zero drops the sign of a zero.
        let float = |value: f64| hash(&if value.is_nan() { f64::NAN } else { value + 0.0 }.to_le_bytes());
        let digits = |text: &str| hash(significant_digits(text).as_bytes());
        Some(match columns[place].get(position) {
            Value::Null => return None,
            Value::Boolean(value) => hash(&[value.into()]),
            Value::Integer(value) | Value::Time(value) | Value::Timestamp(value) | Value::Instant(value) => {
                hash(&value.to_le_bytes())
            }
            Value::Date(days) => hash(&days.to_le_bytes()),
            Value::Decimal(value, _) => hash(&value.to_le_bytes()),
            Value::Real(value) => float(value.into()),
            Value::Double(value) => float(value),
            Value::Text(text) if matches!(sent[place].data_type, DataType::Numeric { .. }) => digits(text),
            Value::Text(text) => hash(text.trim_end_matches(' ').as_bytes()),
            Value::Binary(bytes) => hash(bytes),
        })
    })
}

fn significant_digits(number: &str) -> &str {
    let number = if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number };
    number.trim_start_matches(['-', '0'])
}
