//! Fitting into numeric columns. Exact types never pass through a float.

use std::borrow::Cow;
use std::str::FromStr;

use super::{Converted, Fitter, Miss, Policy, miss, trimmed};
use crate::names::count;
use crate::parse::{DecimalMark, Number, plain_number};
use crate::{Cause, DataType, NAN_DIGITS, POWERS_OF_TEN, Value};

/// The decimal digits that survive a trip through a 64-bit float.
const FLOAT_DIGITS: u8 = 15;
/// PostgreSQL's bounds for a `numeric` without limits, which are the widest of any target.
const MOST_WHOLE_DIGITS: i32 = 131_072;
const MOST_DECIMALS: i32 = 16_383;

impl Fitter {
    #[inline(always)]
    pub(super) fn integer(&self, value: Value, bits: u8) -> Converted<i64> {
        let most = i64::MAX >> (64 - bits);
        match self.quick(value) {
            Some((digits, 0)) if (-most - 1..=most).contains(&digits) => Ok(Some(digits)),
            _ => self.exact(value, 0, |number| {
                number.scaled(0).and_then(|whole| i64::try_from(whole).ok()).filter(|n| (-most - 1..=most).contains(n))
            }),
        }
    }

    #[inline(always)]
    pub(super) fn decimal(&self, value: Value, precision: u8, scale: u8) -> Converted<i128> {
        let bound = |precision: u8| POWERS_OF_TEN[usize::from(precision)];
        if let Some((digits, decimals)) = self.quick(value)
            && let Some(missing @ 0..=18) = scale.checked_sub(decimals)
        {
            let scaled = i128::from(digits) * i128::from(bound(missing) as i64);
            if scaled.abs()
                < bound(if self.column.rules.float_backed { precision.min(FLOAT_DIGITS) } else { precision })
            {
                return Ok(Some(scaled));
            }
        }
        if self.rare_number(value) == Some("NaN") {
            return Ok(Some(NAN_DIGITS));
        }
        self.exact(value, scale.into(), |number| {
            number.scaled(scale.into()).filter(|scaled| scaled.abs() < bound(precision))
        })
    }

    pub(super) fn numeric<'a>(&self, value: Value<'a>, limits: Option<(u16, i16)>) -> Converted<Cow<'a, str>> {
        if let Some(word) = self.rare_number(value).filter(|word| *word == "NaN" || limits.is_none()) {
            return Ok(Some(word.into()));
        }
        let (whole_digits, scale) = match limits {
            Some((precision, scale)) => (i32::from(precision) - i32::from(scale), scale.into()),
            None => (MOST_WHOLE_DIGITS, MOST_DECIMALS),
        };
        self.exact(value, scale, |number| (number.whole_digits() <= whole_digits).then(|| number.to_string().into()))
    }

    pub(super) fn float<F: FromStr + Into<f64> + Copy>(&self, value: Value) -> Converted<F> {
        let value = as_number(value);
        let Some(text) = trimmed(value) else { return Ok(None) };
        let has_point = !matches!(value, Value::Text(_)) || self.spelling.mark() == DecimalMark::Point;
        let read = text.parse::<F>().ok();
        let is_word = !text.ends_with(|last: char| last.is_ascii_digit() || last == '.');
        if let Some(float) = read
            && (has_point && float.into().is_normal() || is_word)
            && !(float.into().is_nan() && self.column.rules.float_backed)
        {
            return Ok(Some(float));
        }
        let Some(number) = self.number(value, &text) else { return self.not_a_number(&text) };
        match number.scientific().parse::<F>() {
            // Only the float's own parser keeps the sign of a zero.
            Ok(zero) if number.is_zero() => Ok(read.or(Some(zero))),
            Ok(float) if float.into().is_finite() && float.into() != 0.0 => Ok(Some(float)),
            _ => miss(Cause::Overflow, self.complaint(&text, "is out of range"), None),
        }
    }

    /// A double, which is a cut value if it doesn't give the number back.
    pub(super) fn counted_double(&self, value: Value) -> Converted<f64> {
        let double = self.float::<f64>(value)?;
        let is_exact = !matches!(self.from, Some(DataType::Real | DataType::Double));
        let may_be_cut = is_exact && self.policy == Policy::TruncateOrReject;
        let text = trimmed(value).filter(|text| may_be_cut && text.len() > FLOAT_DIGITS.into());
        let Some((text, kept)) = text.zip(double) else { return Ok(double) };
        match self.number(value, &text) {
            Some(number) if !is_spelling_of(&number, kept) => {
                miss(Cause::Overflow, self.complaint(&text, "has more digits than a double keeps"), double)
            }
            _ => Ok(double),
        }
    }

    /// A number's text with as many decimals as there is room for. `None` if its whole digits are too many.
    pub(super) fn rounded_to_length(&self, text: &str, length: usize) -> Option<String> {
        let number = Number::parse(text, DecimalMark::Point)?;
        let most = number.decimals().min(i32::try_from(length).ok()?);
        let spelled = (0..=most).rev().map(|decimals| number.rounded(decimals, self.rounding));
        spelled.map(|it| it.rounded(it.decimals().max(0), self.rounding).to_string()).find(|it| it.len() <= length)
    }

    /// The digits and the number of decimals, where 64 bits hold them without further ado.
    #[inline(always)]
    fn quick(&self, value: Value) -> Option<(i64, u8)> {
        match value {
            Value::Text(text) => plain_number(text.trim_ascii(), self.spelling.mark()),
            Value::Integer(whole) => Some((whole, 0)),
            Value::Boolean(truth) => Some((truth.into(), 0)),
            Value::Decimal(digits, scale) => Some((digits.try_into().ok()?, scale)),
            _ => None,
        }
    }

    /// `text` is the value's; only text that was read has the column's spelling.
    fn number(&self, value: Value, text: &str) -> Option<Number> {
        if matches!(value, Value::Text(_)) {
            self.spelling.number(text)
        } else {
            Number::parse(text, DecimalMark::Point)
        }
    }

    /// A `numeric` column of SQLite may hold any float, and another such column takes it back with all its digits.
    fn was_a_float(&self, text: &str) -> bool {
        const UNLIMITED: DataType = DataType::Numeric { limits: None };
        let prints_back = || text.parse().is_ok_and(|float| Value::Double(float).to_string() == text);
        self.from == Some(UNLIMITED) && self.column.data_type == UNLIMITED && prints_back()
    }

    /// The general way into an exact type. `store` gets at most `scale` decimals, and gives `None` if out of range.
    #[inline(never)]
    fn exact<T>(&self, value: Value, scale: i32, store: impl Fn(&Number) -> Option<T>) -> Converted<T> {
        let value = as_number(value);
        let Some(text) = trimmed(value) else { return Ok(None) };
        let Some(mut number) = self.number(value, &text) else { return self.not_a_number(&text) };
        if matches!(value, Value::Double(_)) && number.decimals() > 0 {
            // Later digits are noise from binary arithmetic: 0.1 + 0.2 is 0.3.
            let decimals = (i32::from(FLOAT_DIGITS) - number.whole_digits()).max(0);
            number = number.rounded(decimals, crate::parse::Rounding::HalfUp);
        }
        let kept = number.rounded(scale, self.rounding);
        let Some(stored) = store(&kept) else {
            return miss(Cause::Overflow, self.complaint(&text, "is out of range"), None);
        };
        if self.column.rules.float_backed && !survives_a_float(&kept) && !self.was_a_float(&text) {
            let wrong = format_args!("has more digits than the {FLOAT_DIGITS} that this database keeps");
            return miss(Cause::Overflow, self.complaint(&text, wrong), None);
        }
        match u64::try_from(number.decimals()) {
            _ if number.decimals() <= scale => Ok(Some(stored)),
            Ok(decimals @ 1..) => {
                let wrong = format_args!("has {}", count(decimals, "decimal"));
                miss(Cause::Overflow, self.complaint(&text, wrong), Some(stored))
            }
            _ => miss(Cause::Overflow, self.complaint(&text, "would have to be rounded"), Some(stored)),
        }
    }

    #[cold]
    fn not_a_number<T>(&self, text: &str) -> Result<Option<T>, Box<Miss<T>>> {
        if ["NaN", "Infinity", "-Infinity"].contains(&text) {
            return miss(Cause::NotANumber, format!("'{text}' is not a number that this column can hold"), None);
        }
        let mark = self.spelling.mark();
        let mut message = format!("'{}' is not a number", crate::names::excerpt(text));
        if Number::parse(text, mark.other()).is_some() {
            message += " as the first rows spell them; replay it with --decimal to say which mark sets off decimals";
        }
        miss(Cause::NotANumber, message, None)
    }
}

/// Whether the double gives the number back. A fraction may also be the double, printed with more digits than it needs.
fn is_spelling_of(number: &Number, double: f64) -> bool {
    let is_it =
        |text: String| Number::parse(&text, DecimalMark::Point).is_some_and(|it| it.normal() == number.normal());
    let decimals = number.significant_digits().saturating_sub(1).min(100);
    is_it(format!("{double:e}")) || number.decimals() > 0 && is_it(format!("{double:.decimals$e}"))
}

/// A boolean is 1 or 0 in every numeric column.
#[inline(always)]
fn as_number(value: Value<'_>) -> Value<'_> {
    if let Value::Boolean(truth) = value { Value::Integer(truth.into()) } else { value }
}

/// Whether a column that stores 64-bit integers and floats gives the number back.
pub(super) fn survives_a_float(number: &Number) -> bool {
    let is_integer = number.decimals() <= 0 && number.scaled(0).is_some_and(|whole| i64::try_from(whole).is_ok());
    is_integer || number.significant_digits() <= FLOAT_DIGITS.into() && (-300..300).contains(&number.whole_digits())
}
