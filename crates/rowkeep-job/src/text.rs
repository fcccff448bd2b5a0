//! Keys whose text has a grammar of its own. The schema's `format` tells the reader of job files which.

use jiff::{SignedDuration, Span, SpanRelativeTo};
use rowkeep_core::{Cause, DataType, Result, bail, parse};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ColumnList, ColumnSpec};

pub(crate) const EXPRESSION: &str = "expression";

macro_rules! texts {
    ($($(#[$doc:meta])* $name:ident = $format:literal;)*) => {
        $($(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[schemars(extend("format" = $format))]
        pub struct $name(pub String);)*
    };
}

texts! {
    /// An expression.
    Expression = "expression";
    /// A type, such as `decimal(10,2)`.
    TypeName = "type";
    /// A type, perhaps with `not null` or `primary key`.
    Definition = "definition";
    /// Columns as in `CREATE TABLE`.
    Definitions = "definitions";
    /// A number of bytes, such as `256MB`.
    Size = "size";
    /// The cause of a reject, or `sql-error`.
    CauseName = "cause";
    /// A number if it is written as one, and else text.
    ParameterText = "parameter";
    /// A length of time, such as `90s`, `2h` or `1h 30m`.
    Period = "period";
    /// A line for `sh`, which replaces `${NAME}` itself.
    ShellCommand = "command";
}

impl Period {
    pub fn duration(&self) -> Result<SignedDuration> {
        const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 366);
        let text = self.0.trim().to_lowercase();
        let text = if text.parse::<f64>().is_ok() { text + "s" } else { text };
        let span = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match span {
            Ok(length) if (SignedDuration::ZERO..=LONGEST).contains(&length) => Ok(length),
            _ => bail!("'{}' is not a length of time such as 90s, 5m, 2h or 1d, of at most a year", self.0),
        }
    }
}

impl Size {
    pub fn bytes(&self) -> Result<usize> {
        let Some(bytes) = parse::byte_size(&self.0) else {
            bail!("'{}' is not a size such as 65536, 64KiB or 256MB", self.0)
        };
        Ok(bytes)
    }
}

/// Checks text against its format. Expressions are checked later, when their columns are known.
pub(crate) fn check(format: &str, text: &str) -> Result<()> {
    match format {
        "type" => text.parse::<DataType>().map(drop),
        "definition" => ColumnSpec::new("", text).map(drop),
        "definitions" => text.parse::<ColumnList>().map(drop),
        "size" => Size(text.into()).bytes().map(drop),
        "period" => Period(text.into()).duration().map(drop),
        "cause" => Cause::group(text).map(drop),
        _ => Ok(()),
    }
}
