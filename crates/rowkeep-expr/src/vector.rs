//! The arrays that pass between kernels.
//!
//! An array of one value stands for every row, so constants are never broadcast. Dates and `Type::Null` are held
//! as integers, and all decimals carry one Arrow type: their scale is in the node's [`Type`].

use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, PrimitiveArray, new_null_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use rowkeep_core::Result;

use crate::types::Type;

pub trait Native: ArrowNativeType + PartialOrd {
    type Arrow: ArrowPrimitiveType<Native = Self>;
}

impl Native for i64 {
    type Arrow = Int64Type;
}

impl Native for i128 {
    type Arrow = Decimal128Type;
}

impl Native for f64 {
    type Arrow = Float64Type;
}

/// Turns a row into an index without a branch.
pub fn index_mask(array: &ArrayRef) -> usize {
    if array.len() == 1 { 0 } else { usize::MAX }
}

#[inline(always)]
pub fn numbers<T: Native>(array: &ArrayRef) -> impl Fn(usize) -> T + Copy {
    let (values, mask): (&[T], _) = (array.as_primitive::<T::Arrow>().values(), index_mask(array));
    move |row| values[row & mask]
}

#[inline(always)]
pub fn integers(array: &ArrayRef) -> impl Fn(usize) -> i64 + Copy {
    numbers(array)
}

#[inline(always)]
pub fn decimals(array: &ArrayRef) -> impl Fn(usize) -> i128 + Copy {
    numbers(array)
}

#[inline(always)]
pub fn doubles(array: &ArrayRef) -> impl Fn(usize) -> f64 + Copy {
    numbers(array)
}

#[inline(always)]
pub fn texts<'a>(array: &'a ArrayRef) -> impl Fn(usize) -> &'a str + Copy {
    let values = array.as_string_view();
    let mask = index_mask(array);
    move |row| values.value(row & mask)
}

/// Reads NULL as the empty text.
#[inline(always)]
pub fn texts_or_empty<'a>(array: &'a ArrayRef) -> impl Fn(usize) -> &'a str + Copy {
    let text = texts(array);
    let is_valid = validity(array);
    move |row| if is_valid(row) { text(row) } else { "" }
}

/// Reads text or binary.
pub fn bytes<'a>(array: &'a ArrayRef) -> impl Fn(usize) -> &'a [u8] + Copy {
    let text = array.as_string_view_opt();
    let mask = index_mask(array);
    move |row| match text {
        Some(text) => text.value(row & mask).as_bytes(),
        None => array.as_binary_view().value(row & mask),
    }
}

#[inline(always)]
pub fn validity(array: &ArrayRef) -> impl Fn(usize) -> bool + Copy {
    let nulls = array.nulls();
    let mask = index_mask(array);
    move |row| nulls.is_none_or(|nulls| nulls.is_valid(row & mask))
}

/// Those of `rows` that are not NULL.
pub fn valid_among(rows: BooleanBuffer, array: &ArrayRef) -> BooleanBuffer {
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => rows,
        Some(_) if array.len() == 1 => BooleanBuffer::new_unset(rows.len()),
        Some(nulls) => &rows & nulls.inner(),
    }
}

/// The rows whose integer is neither zero nor NULL.
pub fn truths(array: &ArrayRef, rows: usize) -> BooleanBuffer {
    let value = integers(array);
    valid_among(BooleanBuffer::collect_bool(rows, |row| value(row) != 0), array)
}

pub fn scalar<T: Native>(value: T) -> ArrayRef {
    Arc::new(PrimitiveArray::<T::Arrow>::from_value(value, 1))
}

/// A builder that doesn't reserve a whole block for a single value.
pub fn text_builder(rows: usize) -> StringViewBuilder {
    let builder = StringViewBuilder::with_capacity(rows);
    if rows == 1 { builder.with_fixed_block_size(16) } else { builder }
}

pub fn scalar_text(text: Option<&str>) -> ArrayRef {
    let mut builder = text_builder(1);
    builder.append_option(text);
    Arc::new(builder.finish())
}

pub fn null(of: Type) -> ArrayRef {
    match of {
        Type::Null | Type::Integer(_) | Type::Moment => new_null_array(&Int64Type::DATA_TYPE, 1),
        Type::Decimal(..) => new_null_array(&Decimal128Type::DATA_TYPE, 1),
        _ => new_null_array(&of.data_type().arrow(), 1),
    }
}

/// Takes each row from the part that claims it, or else from `otherwise`.
pub fn merge(otherwise: &ArrayRef, parts: &[(BooleanBuffer, ArrayRef)], rows: usize) -> Result<ArrayRef> {
    let mask = index_mask(otherwise);
    let mut picks: Vec<_> = (0..rows).map(|row| (0, row & mask)).collect();
    let mut arrays: Vec<&dyn Array> = vec![otherwise.as_ref()];
    for (claimed, array) in parts {
        let mask = index_mask(array);
        claimed.set_indices().for_each(|row| picks[row] = (arrays.len(), row & mask));
        arrays.push(array.as_ref());
    }
    Ok(arrow_select::interleave::interleave(&arrays, &picks)?)
}

/// The array as a batch holds values of `of.data_type()`.
pub fn export(array: ArrayRef, of: Type, rows: usize) -> Result<ArrayRef> {
    let array = if array.len() == rows { array } else { merge(&array, &[], rows)? };
    Ok(match of {
        Type::Null => new_null_array(&of.data_type().arrow(), rows),
        Type::Moment => Arc::new(array.as_primitive::<Int64Type>().reinterpret_cast::<TimestampMicrosecondType>()),
        Type::Decimal(..) => {
            Arc::new(array.as_primitive::<Decimal128Type>().clone().with_data_type(of.data_type().arrow()))
        }
        _ => array,
    })
}

/// The array with NULL in all other rows.
pub fn only(rows: &BooleanBuffer, array: &ArrayRef) -> Result<ArrayRef> {
    if rows.count_set_bits() == rows.len() {
        return Ok(array.clone());
    }
    Ok(arrow_select::nullif::nullif(array, &arrow_array::BooleanArray::new(!rows, None))?)
}
