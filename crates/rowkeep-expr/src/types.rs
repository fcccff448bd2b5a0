//! The types that expressions compute in.

use std::fmt;

use rowkeep_core::DataType;

/// The scale of a quotient, and of any decimal whose own is not known.
pub const GENEROUS_SCALE: u8 = 18;
/// Decimals beyond these give way to whole digits when 38 digits can't hold both.
pub const KEPT_SCALE: u8 = 10;
/// Names the type of a result that depends on columns not seen yet.
pub const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// Always NULL, so it goes with every other type.
    Null,
    /// With the most digits that it can have, which keeps decimal results narrow.
    Integer(u8),
    /// Precision and scale.
    Decimal(u8, u8),
    Double,
    Text,
    /// Microseconds since 1970.
    Moment,
    Binary,
}

impl Type {
    pub const FLAG: Type = Type::Integer(1);
    pub const INTEGER: Type = Type::Integer(10);
    pub const BIGINT: Type = Type::Integer(19);
    pub const ANY_DECIMAL: Type = Type::Decimal(38, GENEROUS_SCALE);

    pub fn of(data_type: &DataType, high_precision: bool) -> Type {
        match *data_type {
            DataType::Boolean => Type::FLAG,
            DataType::Integer { bits: ..=32 } => Type::INTEGER,
            DataType::Integer { .. } => Type::BIGINT,
            DataType::Decimal { precision, scale } if high_precision => Type::Decimal(precision, scale),
            DataType::Numeric { limits: Some((_, scale)) } if high_precision => {
                Type::Decimal(38, scale.clamp(0, 28) as u8)
            }
            DataType::Numeric { .. } if high_precision => Type::ANY_DECIMAL,
            DataType::Decimal { .. } | DataType::Numeric { .. } | DataType::Real | DataType::Double => Type::Double,
            DataType::Date | DataType::Timestamp { .. } => Type::Moment,
            DataType::Binary => Type::Binary,
            DataType::Other(ref name) if name == UNKNOWN => Type::Null,
            DataType::Text { .. } | DataType::Time { .. } | DataType::Uuid | DataType::Other(_) => Type::Text,
            DataType::Json { .. } | DataType::Interval { .. } | DataType::List(_) => Type::Text,
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Type::Integer(_) => DataType::BIGINT,
            Type::Decimal(precision, scale) => DataType::Decimal { precision, scale },
            Type::Double => DataType::Double,
            Type::Null | Type::Text => DataType::TEXT,
            Type::Moment => DataType::TIMESTAMP,
            Type::Binary => DataType::Binary,
        }
    }

    /// As many of these digits as a decimal can have.
    pub fn decimal(whole: u8, scale: u8) -> Type {
        Type::Decimal((whole + scale).clamp(1, 38), scale)
    }

    /// Like [`Type::decimal`], but gives up some decimals for whole digits.
    pub fn squeezed(whole: u8, scale: u8) -> Type {
        Type::decimal(whole, scale.min(38u8.saturating_sub(whole).max(KEPT_SCALE)))
    }

    /// The digits before the point.
    pub fn whole(self) -> u8 {
        match self {
            Type::Integer(digits) => digits,
            Type::Decimal(precision, scale) => precision.saturating_sub(scale),
            _ => 0,
        }
    }

    pub fn scale(self) -> u8 {
        if let Type::Decimal(_, scale) = self { scale } else { 0 }
    }

    pub fn as_decimal(self) -> Type {
        Type::decimal(self.whole(), self.scale())
    }

    /// The type of an exact mean of such values.
    pub fn mean(self) -> Type {
        Type::decimal(self.whole(), Type::squeezed(self.whole(), GENEROUS_SCALE).scale().max(self.scale()))
    }

    pub fn is_number(self) -> bool {
        matches!(self, Type::Null | Type::Integer(_) | Type::Decimal(..) | Type::Double)
    }

    /// The type that holds the values of both.
    pub fn unify(self, other: Type) -> Option<Type> {
        match (self, other) {
            (Type::Null, only) | (only, Type::Null) => Some(only),
            (Type::Integer(one), Type::Integer(other)) => Some(Type::Integer(one.max(other))),
            _ if !self.is_number() || !other.is_number() => (self == other).then_some(self),
            (Type::Double, _) | (_, Type::Double) => Some(Type::Double),
            _ => Some(Type::decimal(self.whole().max(other.whole()), self.scale().max(other.scale()))),
        }
    }

    /// How to get a value of this type where `wanted` is needed.
    pub fn advice(self, wanted: Type) -> Option<String> {
        let declare =
            |function| format!("use {function} or, for a source's column, declare the column's type under `columns`");
        match (self, wanted) {
            (Type::Text, Type::Moment) => Some(declare("TO_DATE")),
            (Type::Text, _) if wanted.is_number() => Some(declare("TO_DECIMAL")),
            (Type::Moment, _) if wanted.is_number() => Some("use ADD_TO_DATE, DATE_DIFF or GET_DATE_PART".into()),
            (Type::Binary, Type::Text) => Some("use ENC_BASE64".into()),
            (_, Type::Text) => wanted.advice(self),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Type::Null => "NULL",
            Type::Integer(_) | Type::Decimal(..) | Type::Double => "a number",
            Type::Text => "text",
            Type::Moment => "a date",
            Type::Binary => "binary",
        })
    }
}
