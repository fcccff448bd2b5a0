//! PostgreSQL's types and rowkeep's.

use rowkeep_core::{Column, DataType, Result, Rules};
use tokio_postgres::types::Type;

use crate::driver::Row;

/// A type's form in binary COPY, where the batch's own type doesn't settle it.
#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    Natural,
    Int2,
    Int4,
    Numeric,
    Uuid,
    Jsonb,
}

/// `kind` is the name of a built-in type, or else `enum`, `citext` or empty. `spelled` is the type with its
/// sizes. Without a [`Wire`], only the server can parse the type.
pub fn resolve(kind: &str, spelled: &str) -> (DataType, Option<Wire>) {
    let other = || DataType::Other(spelled.into());
    let standard = |wire| spelled.parse().map_or_else(|_| (other(), None), |known| (known, Some(wire)));
    match kind {
        "int2" => standard(Wire::Int2),
        "int4" => standard(Wire::Int4),
        "numeric" => standard(Wire::Numeric),
        "uuid" => standard(Wire::Uuid),
        "bpchar" if !spelled.contains('(') => (DataType::Text { length: None, padded: true }, Some(Wire::Natural)),
        "bool" | "int8" | "float4" | "float8" | "text" | "varchar" | "bpchar" | "bytea" | "date" | "time"
        | "timestamp" | "timestamptz" => standard(Wire::Natural),
        "citext" | "enum" => (DataType::TEXT, Some(Wire::Natural)),
        "json" => standard(Wire::Natural),
        "jsonb" => standard(Wire::Jsonb),
        _ => (other(), None),
    }
}

pub fn column(name: &str, data_type: DataType) -> Column {
    Column { rules: Rules { infinite_dates: data_type.is_date(), ..Rules::default() }, ..Column::new(name, data_type) }
}

/// The nearest type that PostgreSQL has.
pub fn nearest(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Integer { bits: 8 } => DataType::Integer { bits: 16 },
        same => same.clone(),
    }
}

pub fn declare(data_type: &DataType) -> String {
    match nearest(data_type) {
        DataType::Binary => "bytea".into(),
        DataType::Text { length: None, padded: true } => "bpchar".into(),
        standard => standard.to_string(),
    }
}

/// Takes booleans, integers and text; a query casts anything else to text.
pub fn spell_row(row: &tokio_postgres::Row) -> Result<Row> {
    let spell = |(at, column): (usize, &tokio_postgres::Column)| {
        Ok(match *column.type_() {
            Type::BOOL => row.try_get::<_, Option<bool>>(at)?.map(|value| value.to_string()),
            Type::INT2 => row.try_get::<_, Option<i16>>(at)?.map(|value| value.to_string()),
            Type::INT4 => row.try_get::<_, Option<i32>>(at)?.map(|value| value.to_string()),
            Type::INT8 => row.try_get::<_, Option<i64>>(at)?.map(|value| value.to_string()),
            _ => row.try_get(at)?,
        })
    };
    row.columns().iter().enumerate().map(spell).collect::<Result<_>>().map(Row)
}
