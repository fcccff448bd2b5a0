//! Keys as bytes that compare and hash as their values do.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_array::{ArrayRef, BinaryArray, StringViewArray};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{DataType as Arrow, SortOptions};
use rowkeep_core::{DataType, Result};
use serde::{Deserialize, Serialize};

pub(crate) type KeyMap<V> = std::collections::HashMap<Box<[u8]>, V, foldhash::fast::RandomState>;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
    pub nulls_first: bool,
    pub ignore_case: bool,
    /// Its text is the digits of a number.
    pub is_numeric: bool,
}

impl SortKey {
    pub fn ascending(column: usize, data_type: &DataType) -> SortKey {
        SortKey { column, is_numeric: matches!(data_type, DataType::Numeric { .. }), ..SortKey::default() }
    }
}

/// Ascending by each of the first so many columns.
pub(crate) fn leading(count: usize) -> Vec<SortKey> {
    (0..count).map(|column| SortKey { column, ..SortKey::default() }).collect()
}

pub(crate) fn encode(keys: &[SortKey], columns: &[ArrayRef], rows: usize) -> Result<BinaryArray> {
    if keys.is_empty() {
        // Empty keys would have no buffer, and `memcmp` on a dangling pointer is very slow on some processors.
        return Ok(BinaryArray::from_iter_values(std::iter::repeat_n([0], rows)));
    }
    let arrays: Vec<ArrayRef> = keys.iter().map(|key| comparable(key, &columns[key.column])).collect();
    let field = |(key, array): (&SortKey, &ArrayRef)| {
        SortField::new_with_options(array.data_type().clone(), SortOptions::new(key.descending, key.nulls_first))
    };
    Ok(RowConverter::new(keys.iter().zip(&arrays).map(field).collect())?.convert_columns(&arrays)?.try_into_binary()?)
}

fn comparable(key: &SortKey, array: &ArrayRef) -> ArrayRef {
    let texts = || array.as_string_view().iter();
    match array.data_type() {
        // Half the bytes, so that a sort's first comparison sees the digits that differ.
        Arrow::Decimal128(..=18, _) => {
            Arc::new(array.as_primitive::<Decimal128Type>().unary::<_, Int64Type>(|digits| digits as i64))
        }
        // Adding zero makes -0 the same as 0.
        Arrow::Float64 => Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(|value| value + 0.0)),
        Arrow::Float32 => Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|value| value + 0.0)),
        Arrow::Utf8View if key.is_numeric => {
            Arc::new(texts().map(|text| text.map(ordered_number)).collect::<BinaryArray>())
        }
        Arrow::Utf8View if key.ignore_case => {
            Arc::new(texts().map(|text| text.map(str::to_lowercase)).collect::<StringViewArray>())
        }
        _ => array.clone(),
    }
}

/// The sign, the length of the whole part and the digits; for a negative number, the last two inverted.
fn ordered_number(text: &str) -> Vec<u8> {
    let (whole, fraction) = text.trim_start_matches('-').split_once('.').unwrap_or((text.trim_start_matches('-'), ""));
    let size = (whole.len() as u32)
        .to_be_bytes()
        .into_iter()
        .chain(whole.bytes())
        .chain(fraction.trim_end_matches('0').bytes())
        .chain([0]);
    let is_negative = text.starts_with('-');
    [u8::from(!is_negative)].into_iter().chain(size.map(|byte| if is_negative { !byte } else { byte })).collect()
}
