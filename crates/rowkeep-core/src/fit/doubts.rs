//! Values that fit their column, but may not have been meant as it takes them. They are counted, and warned of.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType as Arrow;

use super::{Fitter, Lenient, Nesting, composite, list};
use crate::names::excerpt;
use crate::{Column, DataType, ServerType, Value, Values};

/// Text such as `0xFFD8` was taken as its own bytes.
pub const LOOKS_LIKE_HEX: &str = "0x";
/// A whole number, which may be a key, has more digits than its float keeps.
pub const ROUNDED_TO_FLOAT: &str = "float";

/// The bytes of `0xF`.
const SHORTEST_HEX: u32 = 3;
/// The digits of the first whole numbers that a float changes, 2^24 + 1 and 2^53 + 1.
const SHORTEST_BEYOND_REAL: u32 = 8;
const SHORTEST_BEYOND_DOUBLE: u32 = 16;

impl Fitter {
    /// They are counted as lenient calls are. Each has one of this module's constants in the place of its function, and
    /// the column's name in that of its result.
    pub fn doubts(&self, input: &ArrayRef) -> Vec<Lenient> {
        let is_exact = matches!(input.data_type(), Arrow::Utf8View | Arrow::Int64 | Arrow::Decimal128(..));
        let is_exact = is_exact && !matches!(self.from, Some(DataType::Real | DataType::Double));
        match self.column.data_type {
            DataType::Binary if input.as_string_view_opt().is_some() => self.doubted(
                input,
                SHORTEST_HEX,
                LOOKS_LIKE_HEX,
                |value| matches!(value, Value::Text(text) if looks_like_hex(text)),
            ),
            DataType::Real if is_exact => self.doubted(input, SHORTEST_BEYOND_REAL, ROUNDED_TO_FLOAT, |value| {
                whole(value).is_some_and(|it| it as f32 as i128 != it)
            }),
            DataType::Double if is_exact => self.doubted(input, SHORTEST_BEYOND_DOUBLE, ROUNDED_TO_FLOAT, |value| {
                whole(value).is_some_and(|it| it as f64 as i128 != it)
            }),
            DataType::List(ref of)
                if matches!(**of, DataType::Real | DataType::Double | DataType::Binary | DataType::Other(_)) =>
            {
                self.element_fitter(Nesting::None).doubts_within(input, list::element_texts)
            }
            _ => match &self.column.rules.server_type {
                Some(ServerType::Composite(fields)) => self.doubts_of_fields(input, fields),
                _ => Vec::new(),
            },
        }
    }

    fn doubts_of_fields(&self, input: &ArrayRef, fields: &[Column]) -> Vec<Lenient> {
        // A value of this very type already has the floats that it will get.
        if self.from.as_ref() == Some(&self.column.data_type) {
            return Vec::new();
        }
        let of_field = |(at, field)| {
            self.field_fitter(field).doubts_within(input, |text| {
                let own = composite::fields(text).and_then(|fields| fields.into_iter().nth(at)).flatten();
                vec![own.map(Cow::Owned)]
            })
        };
        fields.iter().enumerate().flat_map(of_field).collect()
    }

    /// The doubts about the `members` of each value, which this fitter is for, at the positions of those values.
    fn doubts_within(&self, input: &ArrayRef, members: impl Fn(&str) -> Vec<Option<Cow<str>>>) -> Vec<Lenient> {
        let mut texts = StringViewBuilder::new();
        let mut owners = Vec::new();
        for (position, text) in input.as_string_view_opt().into_iter().flatten().enumerate() {
            for member in members(text.unwrap_or_default()) {
                texts.append_option(member);
                owners.push(position);
            }
        }
        let doubts = self.doubts(&(Arc::new(texts.finish()) as ArrayRef));
        doubts.into_iter().map(|doubt| Lenient { position: owners[doubt.position], ..doubt }).collect()
    }

    /// No text below `shortest` bytes is in doubt, which spares most columns a look at their values.
    #[inline(always)]
    fn doubted(
        &self,
        input: &ArrayRef,
        shortest: u32,
        why: &'static str,
        test: impl Fn(Value) -> bool,
    ) -> Vec<Lenient> {
        // A view begins with its length.
        if input.as_string_view_opt().is_some_and(|texts| texts.views().iter().all(|view| (*view as u32) < shortest)) {
            return Vec::new();
        }
        let values = Values::new(input.as_ref());
        let doubt = |position| {
            let text = excerpt(&values.get(position).to_string()).to_string();
            Lenient { position, function: why, text, result: self.column.name.clone() }
        };
        (0..input.len()).filter(|position| test(values.get(*position))).map(doubt).collect()
    }
}

fn looks_like_hex(text: &str) -> bool {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or_default();
    !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

#[inline(always)]
fn whole(value: Value) -> Option<i128> {
    match value {
        Value::Integer(whole) => Some(whole.into()),
        Value::Decimal(digits, 0) => Some(digits),
        Value::Text(text) => text.trim_ascii().parse().ok(),
        _ => None,
    }
}
