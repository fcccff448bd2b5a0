//! Column types, as users write them and as batches hold them.

use std::fmt;
use std::str::FromStr;

use arrow_schema::{DataType as Arrow, TimeUnit};

use crate::{Error, Result, bail};

/// 10 to the power of 0 to 38.
pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(from = "String", into = "String")]
pub enum DataType {
    Boolean,
    /// Signed, of 8, 16, 32 or 64 bits. Batches hold every width as `i64`.
    Integer {
        bits: u8,
    },
    /// `scale <= precision <= 38`.
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// An exact number that `Decimal` can't describe, with its precision and scale if it has any.
    /// Batches hold it as plain digits, such as `-12.50`.
    Numeric {
        limits: Option<(u16, i16)>,
    },
    Real,
    Double,
    /// `length` counts characters. `padded` is `char(n)`, in which trailing blanks mean nothing.
    Text {
        length: Option<u32>,
        padded: bool,
    },
    /// Days since 1970.
    Date,
    /// Microseconds since midnight; `precision` is the number of decimals of a second, at most 6.
    Time {
        precision: u8,
    },
    /// Microseconds since 1970: in UTC if `zoned`, else on the wall clock.
    Timestamp {
        precision: u8,
        zoned: bool,
    },
    Binary,
    /// Batches hold it as lower-case text with hyphens.
    Uuid,
    /// Batches hold it as JSON text, so a string has its quotes. `binary` is `jsonb`, which keeps one value for a key.
    Json {
        binary: bool,
    },
    /// Months, days and a length of time. Batches hold it as text, such as `1 mon 2 days 03:04:05`.
    Interval {
        /// The decimals of a second, at most 9.
        precision: u8,
        /// The largest and the smallest unit, if the type names them.
        units: Option<(Unit, Unit)>,
    },
    /// Batches hold it as text: a JSON array, or PostgreSQL's `{1,2}`. Its elements are never lists themselves,
    /// but a value may have several dimensions.
    List(Box<DataType>),
    /// A type that only its database can parse. Batches hold it as text.
    Other(String),
}

/// The units that the type of an interval can name, from the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl Unit {
    const ALL: [Unit; 6] = [Unit::Year, Unit::Month, Unit::Day, Unit::Hour, Unit::Minute, Unit::Second];

    pub fn name(self) -> &'static str {
        ["year", "month", "day", "hour", "minute", "second"][self as usize]
    }

    /// Reads `day` or `day to second`.
    fn span(text: &str) -> Option<(Unit, Unit)> {
        let named = |name: &str| Unit::ALL.into_iter().find(|unit| unit.name() == name);
        let (first, last) = text.split_once(" to ").unwrap_or((text, text));
        let (first, last) = (named(first)?, named(last)?);
        (first <= last && (first < Unit::Day) == (last < Unit::Day)).then_some((first, last))
    }
}

impl DataType {
    pub const TEXT: DataType = DataType::Text { length: None, padded: false };
    pub const INTEGER: DataType = DataType::Integer { bits: 32 };
    pub const BIGINT: DataType = DataType::Integer { bits: 64 };
    pub const TIMESTAMP: DataType = DataType::Timestamp { precision: 6, zoned: false };
    pub const JSON: DataType = DataType::Json { binary: false };
    pub const INTERVAL: DataType = DataType::Interval { precision: 6, units: None };
    pub const MAX_PRECISION: u8 = 38;

    /// The exact type with this precision and scale.
    pub fn exact(precision: u16, scale: i16) -> DataType {
        match (u8::try_from(precision), u8::try_from(scale)) {
            (Ok(precision @ 1..=Self::MAX_PRECISION), Ok(scale)) if scale <= precision => {
                DataType::Decimal { precision, scale }
            }
            _ => DataType::Numeric { limits: Some((precision, scale)) },
        }
    }

    /// A list of such elements. A list of lists is one type with its elements', as in PostgreSQL.
    pub fn list_of(element: DataType) -> DataType {
        if element.is_list() { element } else { DataType::List(Box::new(element)) }
    }

    /// Bytes that a file doesn't mark as text, though they look like it. A source gives such a value as its text, or
    /// as `\x` and hex. The planner makes the column text or binary.
    pub fn unmarked_text() -> DataType {
        DataType::Other("unmarked text".into())
    }

    /// Whether a run that is under way may have taken a field of this type for one of `earlier`. The first release
    /// knew fewer types, and a guess from the first rows may come out otherwise. Such a run keeps the earlier type.
    pub fn may_have_been(&self, earlier: &DataType) -> bool {
        match (self, earlier) {
            (DataType::Json { .. } | DataType::List(_) | DataType::Interval { .. }, &DataType::TEXT) => true,
            (DataType::Interval { .. }, &DataType::BIGINT) => true,
            (_, DataType::Binary) if *self == DataType::unmarked_text() => true,
            _ => self == earlier,
        }
    }

    /// The type of the array that holds such values in a batch.
    pub fn arrow(&self) -> Arrow {
        match self {
            DataType::Boolean => Arrow::Boolean,
            DataType::Integer { .. } => Arrow::Int64,
            DataType::Decimal { precision, scale } => Arrow::Decimal128(*precision, *scale as i8),
            DataType::Real => Arrow::Float32,
            DataType::Double => Arrow::Float64,
            DataType::Date => Arrow::Date32,
            DataType::Time { .. } => Arrow::Time64(TimeUnit::Microsecond),
            DataType::Timestamp { zoned, .. } => Arrow::Timestamp(TimeUnit::Microsecond, zoned.then(|| "UTC".into())),
            DataType::Binary => Arrow::BinaryView,
            DataType::Numeric { .. }
            | DataType::Text { .. }
            | DataType::Uuid
            | DataType::Json { .. }
            | DataType::Interval { .. }
            | DataType::List(_)
            | DataType::Other(_) => Arrow::Utf8View,
        }
    }

    pub fn is_number(&self) -> bool {
        use DataType::*;
        matches!(self, Integer { .. } | Decimal { .. } | Numeric { .. } | Real | Double)
    }

    /// Whether values have a day in them.
    pub fn is_date(&self) -> bool {
        matches!(self, DataType::Date | DataType::Timestamp { .. })
    }

    pub fn is_text(&self) -> bool {
        matches!(self, DataType::Text { .. })
    }

    pub fn is_json(&self) -> bool {
        matches!(self, DataType::Json { .. })
    }

    pub fn is_list(&self) -> bool {
        matches!(self, DataType::List(_))
    }

    /// The type of a list's elements, and of any other type, itself.
    pub fn element(&self) -> &DataType {
        if let DataType::List(element) = self { element } else { self }
    }

    /// Whether values are text with a grammar of its own, which steps and expressions take as any other text.
    pub fn is_structured(&self) -> bool {
        matches!(self, DataType::Json { .. } | DataType::Interval { .. } | DataType::List(_) | DataType::Other(_))
    }
}

/// Standard SQL, which [`FromStr`] reads back.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimals = |precision: &u8| if *precision == 6 { String::new() } else { format!("({precision})") };
        match self {
            DataType::Boolean => f.write_str("boolean"),
            DataType::Integer { bits: 8 } => f.write_str("tinyint"),
            DataType::Integer { bits: 16 } => f.write_str("smallint"),
            DataType::Integer { bits: 32 } => f.write_str("integer"),
            DataType::Integer { .. } => f.write_str("bigint"),
            DataType::Decimal { precision, scale } => write!(f, "numeric({precision},{scale})"),
            DataType::Numeric { limits: Some((precision, scale)) } => write!(f, "numeric({precision},{scale})"),
            DataType::Numeric { limits: None } => f.write_str("numeric"),
            DataType::Real => f.write_str("real"),
            DataType::Double => f.write_str("double precision"),
            DataType::Text { length: None, .. } => f.write_str("text"),
            DataType::Text { length: Some(length), padded: false } => write!(f, "varchar({length})"),
            DataType::Text { length: Some(length), padded: true } => write!(f, "char({length})"),
            DataType::Date => f.write_str("date"),
            DataType::Time { precision } => write!(f, "time{}", decimals(precision)),
            DataType::Timestamp { precision, zoned: false } => write!(f, "timestamp{}", decimals(precision)),
            DataType::Timestamp { precision, zoned: true } => write!(f, "timestamptz{}", decimals(precision)),
            DataType::Binary => f.write_str("binary"),
            DataType::Uuid => f.write_str("uuid"),
            DataType::Json { binary: false } => f.write_str("json"),
            DataType::Json { binary: true } => f.write_str("jsonb"),
            DataType::Interval { precision, units: None } => write!(f, "interval{}", decimals(precision)),
            DataType::Interval { precision, units: Some((first, last)) } if first == last => {
                write!(f, "interval {}{}", last.name(), decimals(precision))
            }
            DataType::Interval { precision, units: Some((first, last)) } => {
                write!(f, "interval {} to {}{}", first.name(), last.name(), decimals(precision))
            }
            DataType::List(element) => write!(f, "{element}[]"),
            DataType::Other(name) => f.write_str(name),
        }
    }
}

/// Reads the names that the common databases use, in any letter case. It never gives `Other`.
impl FromStr for DataType {
    type Err = Error;

    fn from_str(text: &str) -> Result<DataType> {
        let element = text.trim_end().trim_end_matches("[]");
        if element.len() < text.trim_end().len() && !element.trim_end().ends_with(']') {
            return element.parse().map(DataType::list_of);
        }
        let lower = text.to_lowercase();
        let (name, sizes) = match lower.split_once('(').and_then(|(head, rest)| Some((head, rest.split_once(')')?))) {
            Some((head, (inside, tail))) => {
                let sizes: Result<Vec<i32>, _> = inside.split(',').map(|size| size.trim().parse()).collect();
                let Ok(sizes) = sizes else { bail!("the size in the type '{text}' is not a whole number") };
                (format!("{head} {tail}"), sizes)
            }
            None => (lower, Vec::new()),
        };
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let text_type = |length: Option<&i32>, padded| DataType::Text { length: length.map(|&n| n as u32), padded };
        let precision = sizes.first().map_or(6, |&digits| digits.min(6) as u8);
        let units = name.strip_prefix("interval ").and_then(Unit::span);
        Ok(match (name.as_str(), &sizes[..]) {
            ("boolean" | "bool", []) => DataType::Boolean,
            ("tinyint", [] | [_]) => DataType::Integer { bits: 8 },
            ("smallint" | "int2", [] | [_]) => DataType::Integer { bits: 16 },
            ("integer" | "int" | "int4", [] | [_]) => DataType::INTEGER,
            ("bigint" | "int8", [] | [_]) => DataType::BIGINT,
            ("numeric" | "decimal" | "number", []) => DataType::Numeric { limits: None },
            ("numeric" | "decimal" | "number", [precision @ 1..=1000]) => DataType::exact(*precision as u16, 0),
            ("numeric" | "decimal" | "number", [precision @ 1..=1000, scale @ -1000..=1000]) => {
                DataType::exact(*precision as u16, *scale as i16)
            }
            ("real" | "float4", []) => DataType::Real,
            ("double" | "double precision" | "float" | "float8", []) => DataType::Double,
            (
                "text" | "string" | "clob" | "varchar" | "varchar2" | "nvarchar" | "nvarchar2" | "character varying",
                [] | [1..=i32::MAX],
            ) => text_type(sizes.first(), false),
            ("char" | "character" | "nchar", [] | [1..=i32::MAX]) => text_type(sizes.first().or(Some(&1)), true),
            ("date", []) => DataType::Date,
            ("time" | "time without time zone", [] | [0..=9]) => DataType::Time { precision },
            ("timestamp" | "datetime" | "timestamp without time zone", [] | [0..=9]) => {
                DataType::Timestamp { precision, zoned: false }
            }
            ("timestamptz" | "timestamp with time zone", [] | [0..=9]) => {
                DataType::Timestamp { precision, zoned: true }
            }
            ("binary" | "varbinary" | "bytea" | "blob", []) => DataType::Binary,
            ("uuid", []) => DataType::Uuid,
            ("json", []) => DataType::JSON,
            ("jsonb", []) => DataType::Json { binary: true },
            (_, []) if name == "interval" || units.is_some() => DataType::Interval { precision, units },
            (_, [digits @ 0..=9]) if name == "interval" || matches!(units, Some((_, Unit::Second))) => {
                DataType::Interval { precision: *digits as u8, units }
            }
            _ => bail!(
                "'{}' is not a type; use boolean, smallint, integer, bigint, decimal(P,S), real, double, text, \
                 varchar(N), char(N), date, time, timestamp, timestamptz, interval, binary, uuid, json, or \
                 a list such as text[]",
                text.trim()
            ),
        })
    }
}

/// Reads what was stored, in which an unknown name is that of a type that only its database knows.
impl From<String> for DataType {
    fn from(text: String) -> DataType {
        match (text.parse(), text.strip_suffix("[]")) {
            (Ok(known), _) => known,
            (Err(_), Some(element)) => DataType::list_of(DataType::Other(element.into())),
            (Err(_), None) => DataType::Other(text),
        }
    }
}

impl From<DataType> for String {
    fn from(data_type: DataType) -> String {
        data_type.to_string()
    }
}
