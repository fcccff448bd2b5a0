//! Tells that a column of typed values fits as it is, which is much quicker than converting each value.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};

use super::Fitter;
use crate::calendar::{DAYS, MICROS_PER_DAY};
use crate::{DataType, POWERS_OF_TEN};

impl Fitter {
    /// It may say no of a column that fits, since it also looks at the meaningless values under NULLs.
    pub fn takes_as_is(&self, input: &ArrayRef) -> bool {
        let column = &self.column;
        if *input.data_type() != column.data_type.arrow()
            || column.rules.range.is_some()
            || column.not_null && input.null_count() > 0
        {
            return false;
        }
        match column.data_type {
            DataType::Boolean | DataType::Integer { bits: 64 } => true,
            DataType::Integer { bits } => {
                let most = i64::MAX >> (64 - bits);
                all::<Int64Type>(input, |value| (-most - 1..=most).contains(&value))
            }
            DataType::Decimal { precision, .. } if !column.rules.float_backed => {
                let bound = POWERS_OF_TEN[usize::from(precision)].unsigned_abs();
                all::<Decimal128Type>(input, |digits| digits.unsigned_abs() < bound)
            }
            DataType::Real => all::<Float32Type>(input, f32::is_finite),
            DataType::Double => all::<Float64Type>(input, f64::is_finite),
            DataType::Date => all::<Date32Type>(input, |days| DAYS.contains(&days.into())),
            DataType::Timestamp { precision, .. } => {
                let years = DAYS.start * MICROS_PER_DAY..DAYS.end * MICROS_PER_DAY;
                let unit = 10_i64.pow(6 - u32::from(precision));
                all::<TimestampMicrosecondType>(input, |micros| years.contains(&micros))
                    && (unit == 1 || all::<TimestampMicrosecondType>(input, |micros| micros % unit == 0))
            }
            _ => false,
        }
    }
}

/// It never stops early, so that the processor can test several values at once.
#[inline(always)]
fn all<T: ArrowPrimitiveType>(input: &ArrayRef, fits: impl Fn(T::Native) -> bool) -> bool {
    input.as_primitive::<T>().values().iter().fold(true, |all, value| all & fits(*value))
}
