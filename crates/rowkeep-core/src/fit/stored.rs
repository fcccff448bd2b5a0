//! Reading a file's values as what it stores them as, where the column asks for that rather than for their type.

use std::borrow::Cow;

use arrow_array::ArrayRef;
use serde::{Deserialize, Serialize};

use super::{Converted, Fitted, Fitter, Interval, Nesting, miss};
use crate::names::excerpt;
use crate::{Cause, POWERS_OF_TEN, Value};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Stored {
    /// Bytes that are text in UTF-8.
    Utf8,
    /// A duration as a count of its own unit, which is a second with so many decimals.
    Ticks { decimals: u8 },
}

impl Fitter {
    pub(super) fn fit_stored(&self, input: &ArrayRef, stored: Stored) -> Fitted {
        let Fitted { array, mut misfits } = match stored {
            Stored::Utf8 => self.strings(input, |value| self.decoded(value)),
            Stored::Ticks { decimals } => self.strings(input, |value| Ok(Some(ticks(value, decimals)))),
        };
        let mut fitted = self.fit_type(&array, Nesting::None);
        // A value that has failed already is NULL by now, which is no second fault.
        fitted.misfits.retain(|later| misfits.binary_search_by_key(&later.position, |it| it.position).is_err());
        misfits.append(&mut fitted.misfits);
        misfits.sort_by_key(|misfit| misfit.position);
        Fitted { misfits, ..fitted }
    }

    fn decoded<'a>(&self, value: Value<'a>) -> Converted<Cow<'a, str>> {
        let bytes = match value {
            Value::Text(text) if !text.starts_with("\\x") => return Ok(Some(text.into())),
            _ => self.binary(value).ok().flatten(),
        };
        match bytes.and_then(|bytes| String::from_utf8(bytes.into_owned()).ok()) {
            Some(text) => Ok(Some(text.into())),
            None => {
                let remedy = format!("declare {} as binary to keep its bytes", self.column.name);
                miss(Cause::BadEncoding, format!("'{}' is not UTF-8; {remedy}", excerpt(&value.to_string())), None)
            }
        }
    }
}

/// What isn't spelled as a length of time is a count already, or is for the column to refuse.
fn ticks(value: Value<'_>, decimals: u8) -> Cow<'_, str> {
    let text = value.to_string();
    let unit = POWERS_OF_TEN[usize::from(9 - decimals.min(9))];
    match Interval::parse(&text).filter(|_| text.contains(':')) {
        Some(Interval { months: 0, days: 0, nanos }) if nanos % unit == 0 => (nanos / unit).to_string().into(),
        _ => text.into(),
    }
}
