//! Conversions between types. Whether one is allowed is decided before it gets here.

use std::fmt::{Display, Write};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{ArrayRef, Decimal128Array};
use rowkeep_core::calendar::MICROS_PER_DAY;
use rowkeep_core::fit::Fitter;
use rowkeep_core::names::excerpt;
use rowkeep_core::parse::{Mask, Rounding};
use rowkeep_core::{Column, DataType, Value, Values};

use crate::functions::masks;
use crate::node::Node;
use crate::types::Type;
use crate::vector::{self, decimals, doubles, index_mask, integers, texts};
use crate::{Context, decimal};

/// A value in the plain spelling, as an array of one.
pub fn from_plain(name: &str, data_type: &DataType, text: Option<&str>) -> Result<ArrayRef, String> {
    let fitted = Fitter::new(Column::new(name, data_type.clone())).fit(&vector::scalar_text(text));
    fitted.misfits.into_iter().next().map_or(Ok(fitted.array), |misfit| Err(misfit.fault.message))
}

#[cold]
pub fn out_of_range(value: impl Display, of: Type) -> String {
    format!("{} is out of range for {}", excerpt(&value.to_string()), of.data_type())
}

impl Node {
    pub fn read(slot: usize, data_type: &DataType, high_precision: bool) -> Node {
        Node::slot(slot).import(data_type, Type::of(data_type, high_precision)).bare(slot, data_type)
    }

    fn bare(mut self, slot: usize, data_type: &DataType) -> Node {
        self.bare = Some((slot, data_type.clone()));
        self
    }

    /// Turns an array as a batch holds it into one that kernels read.
    pub fn import(mut self, from: &DataType, to: Type) -> Node {
        match *from {
            _ if to == Type::Null => self.then(vec![], to, move |_, _| Ok(vector::null(to))),
            DataType::Boolean => self.then(vec![], to, |args, frame| {
                let values = args[0].as_boolean();
                let mask = index_mask(&args[0]);
                frame.map(args, |row| Ok(i64::from(values.value(row & mask))))
            }),
            DataType::Decimal { precision, scale } => {
                let untagged = self.then(vec![], Type::Decimal(precision, scale), |args, _| {
                    let (_, values, nulls) = args[0].as_primitive::<Decimal128Type>().clone().into_parts();
                    Ok(Arc::new(Decimal128Array::new(values, nulls)))
                });
                untagged.cast(to)
            }
            DataType::Numeric { .. } if to == Type::Double => self.then(vec![], to, |args, frame| {
                let text = texts(&args[0]);
                frame.map(args, |row| text(row).parse::<f64>().map_err(|_| out_of_range(text(row), Type::Double)))
            }),
            DataType::Numeric { .. } => self.then(vec![], to, move |args, frame| {
                let text = texts(&args[0]);
                let fits = decimal::fits(to);
                frame.map(args, |row| {
                    let finite = Some(text(row)).filter(|text| text.ends_with(|c: char| c.is_ascii_digit()));
                    let digits = finite.and_then(|text| decimal::from_prefix(text, to.scale(), Rounding::HalfUp));
                    digits.filter(fits).ok_or_else(|| out_of_range(text(row), to))
                })
            }),
            DataType::Real => self.then(vec![], to, |args, _| {
                Ok(Arc::new(args[0].as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from)))
            }),
            DataType::Date => self.then(vec![], to, |args, _| {
                let micros = |days| i64::from(days).saturating_mul(MICROS_PER_DAY);
                Ok(Arc::new(args[0].as_primitive::<Date32Type>().unary::<_, Int64Type>(micros)))
            }),
            DataType::Timestamp { .. } => self.then(vec![], to, |args, _| {
                Ok(Arc::new(args[0].as_primitive::<TimestampMicrosecondType>().reinterpret_cast::<Int64Type>()))
            }),
            DataType::Time { .. } => self.then(vec![], to, |args, frame| {
                let values = Values::new(args[0].as_ref());
                let mask = index_mask(&args[0]);
                frame.map_text(args, |row, out| {
                    values.get(row & mask).write(out);
                    Ok(())
                })
            }),
            _ => {
                self.of = to;
                self
            }
        }
    }

    /// An integer that is non-zero where this number is.
    pub fn truth(self) -> Node {
        match self.of {
            Type::Decimal(..) => self.then(vec![], Type::FLAG, |args, frame| {
                let value = decimals(&args[0]);
                frame.map(args, |row| Ok(i64::from(value(row) != 0)))
            }),
            Type::Double => self.then(vec![], Type::FLAG, |args, frame| {
                let value = doubles(&args[0]);
                frame.map(args, |row| Ok(i64::from(value(row) != 0.0)))
            }),
            _ => self.cast(Type::BIGINT),
        }
    }

    pub fn cast(self, to: Type) -> Node {
        self.convert(to, Rounding::HalfUp)
    }

    /// Converts NULL to anything, numbers and dates to text, and numbers to other numbers.
    pub fn convert(mut self, to: Type, rounding: Rounding) -> Node {
        let from = self.of;
        let scale = self.of.scale();
        let is_wider = scale == to.scale() && from.whole() <= to.whole();
        match (from, to) {
            _ if from == to => self,
            (Type::Null, _) => self.then(vec![], to, move |_, _| Ok(vector::null(to))),
            (Type::Integer(_), Type::Integer(_)) | (Type::Decimal(..), Type::Decimal(..))
                if is_wider || matches!(to, Type::Integer(_)) =>
            {
                self.of = to;
                self.bare = None;
                self
            }
            (_, Type::Text) => self.spelled(),
            (Type::Integer(_), Type::Double) => self.then(vec![], to, |args, frame| {
                let value = integers(&args[0]);
                frame.map(args, |row| Ok(value(row) as f64))
            }),
            (Type::Decimal(..), Type::Double) => self.then(vec![], to, move |args, frame| {
                let value = decimals(&args[0]);
                frame.map(args, |row| Ok(decimal::to_double(value(row), scale)))
            }),
            (Type::Decimal(..), Type::Integer(_)) => self.then(vec![], to, move |args, frame| {
                let value = decimals(&args[0]);
                frame.map(args, |row| {
                    let whole = decimal::divide(value(row), decimal::power(scale), rounding);
                    i64::try_from(whole).map_err(|_| out_of_range(decimal::show(value(row), scale), to))
                })
            }),
            (_, Type::Integer(_)) => self.convert(Type::Decimal(38, 0), rounding).cast(to),
            _ => self.exact(to, rounding),
        }
    }

    fn exact(self, to: Type, rounding: Rounding) -> Node {
        let from = self.of;
        let fits = decimal::fits(to);
        let scale = to.scale();
        self.then(vec![], to, move |args, frame| match from {
            Type::Integer(_) => {
                let value = integers(&args[0]);
                let unit = decimal::power(scale);
                frame.map(args, |row| {
                    decimal::multiply(value(row).into(), unit).filter(fits).ok_or_else(|| out_of_range(value(row), to))
                })
            }
            Type::Decimal(_, old) => {
                let value = decimals(&args[0]);
                frame.map(args, |row| {
                    let digits = decimal::rescale(value(row), old, scale, rounding);
                    digits.filter(fits).ok_or_else(|| out_of_range(decimal::show(value(row), old), to))
                })
            }
            _ => {
                let value = doubles(&args[0]);
                let mut scratch = String::new();
                frame.map(args, |row| {
                    let digits = decimal::from_double(value(row), scale, rounding, &mut scratch);
                    digits.filter(fits).ok_or_else(|| out_of_range(Value::Double(value(row)), to))
                })
            }
        })
    }

    /// Converts to text, a date by the context's mask.
    pub fn into_text(self, context: &Context) -> Node {
        match &context.date_format {
            Some(mask) if self.of == Type::Moment => self.masked(mask.clone()),
            _ => self.cast(Type::Text),
        }
    }

    fn masked(self, mask: Mask) -> Node {
        self.then(vec![], Type::Text, move |args, frame| {
            let moment = integers(&args[0]);
            frame.map_text(args, |row, out| masks::write(moment(row), &mask, out))
        })
    }

    fn spelled(self) -> Node {
        let from = self.of;
        if from == Type::Moment {
            return self.masked(masks::default_mask());
        }
        self.then(vec![], Type::Text, move |args, frame| {
            let values = Values::new(args[0].as_ref());
            let mask = index_mask(&args[0]);
            frame.map_text(args, |row, out| {
                match values.get(row & mask) {
                    Value::Decimal(digits, _) => decimal::write(digits, from.scale(), out),
                    Value::Double(value) if value.is_finite() => write_double(value, out),
                    other => other.write(out),
                }
                Ok(())
            })
        })
    }
}

/// Writes 15 significant digits, with an exponent only for the very large and the very small.
fn write_double(value: f64, out: &mut String) {
    _ = write!(out, "{value:.14e}");
    let rounded = out.parse::<f64>().unwrap_or(value);
    if rounded == 0.0 || (1e-16..1e15).contains(&rounded.abs()) {
        out.clear();
        // Adding zero drops the sign of a negative zero.
        _ = write!(out, "{}", rounded + 0.0);
    } else if let Some((digits, exponent)) = out.split_once('e') {
        let exponent = exponent.parse::<i32>().unwrap_or(0);
        out.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        _ = write!(out, "e{exponent:+04}");
    }
}
