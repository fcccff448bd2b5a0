//! Exact arithmetic on scaled integers, in 64 bits where they do and in 256 where 128 don't.

use arrow_buffer::i256;
use rowkeep_core::parse::{DecimalMark, Rounding, plain_number};
use rowkeep_core::{POWERS_OF_TEN, Value};

use crate::types::{KEPT_SCALE, Type};

#[inline(always)]
pub fn power(exponent: u8) -> i128 {
    POWERS_OF_TEN[usize::from(exponent)]
}

/// Tells whether digits fit the type.
#[inline(always)]
pub fn fits(of: Type) -> impl Fn(&i128) -> bool + Copy {
    let limit = power(of.whole() + of.scale()).unsigned_abs();
    move |digits| digits.unsigned_abs() < limit
}

#[inline(always)]
pub fn multiply(one: i128, other: i128) -> Option<i128> {
    match (i64::try_from(one), i64::try_from(other)) {
        (Ok(one), Ok(other)) => Some(i128::from(one) * i128::from(other)),
        _ => one.checked_mul(other),
    }
}

/// `divisor` is not zero.
#[inline(always)]
pub fn divide(dividend: i128, divisor: i128, rounding: Rounding) -> i128 {
    let size = dividend.unsigned_abs();
    let by = divisor.unsigned_abs();
    let quotient = if (size | by) >> 64 == 0 { u128::from(size as u64 / by as u64) } else { size / by };
    let rest = size - quotient * by;
    let quotient = (quotient + u128::from(rounding == Rounding::HalfUp && rest >= by - rest)) as i128;
    if (dividend < 0) == (divisor < 0) { quotient } else { quotient.wrapping_neg() }
}

/// `one * other / divisor`, with halves away from zero.
#[inline(always)]
pub fn multiply_divide(one: i128, other: i128, divisor: i128) -> Option<i128> {
    match multiply(one, other) {
        Some(product) if divisor == 1 => Some(product),
        Some(product) => Some(divide(product, divisor, Rounding::HalfUp)),
        None => divide_wide(i256::from_i128(one).checked_mul(i256::from_i128(other))?, i256::from_i128(divisor)),
    }
}

pub fn wide_power(exponent: u8) -> Option<i256> {
    i256::from_i128(10).checked_pow(exponent.into())
}

pub fn divide_wide(dividend: i256, divisor: i256) -> Option<i128> {
    let by = divisor.checked_abs()?;
    let size = dividend.checked_abs()?.checked_add(by >> 1)?.checked_div(by)?.to_i128()?;
    Some(if dividend.is_negative() == divisor.is_negative() { size } else { -size })
}

#[inline(always)]
pub fn rescale(digits: i128, from: u8, to: u8, rounding: Rounding) -> Option<i128> {
    if to >= from { multiply(digits, power(to - from)) } else { Some(divide(digits, power(from - to), rounding)) }
}

#[inline(always)]
pub fn to_double(digits: i128, scale: u8) -> f64 {
    match i64::try_from(digits) {
        Ok(small) if scale <= 18 && small.unsigned_abs() < 1 << 53 => small as f64 / power(scale) as i64 as f64,
        // Dividing all the digits at once would round twice, and make 0.1 differ by its scale.
        _ => {
            let mut digits = digits;
            let mut scale = scale;
            for step in [16, 8, 4, 2, 1] {
                if scale >= step && digits % power(step) == 0 {
                    digits /= power(step);
                    scale -= step;
                }
            }
            digits as f64 / power(scale) as f64
        }
    }
}

/// Goes by the shortest digits that name the double, so that 2.675 rounds as it reads.
pub fn from_double(value: f64, scale: u8, rounding: Rounding, scratch: &mut String) -> Option<i128> {
    use std::fmt::Write;
    let scaled = value * power(scale) as f64;
    let edge = if rounding == Rounding::HalfUp { 0.5 } else { 0.0 };
    let distance = (scaled.abs().fract() - edge).abs();
    if scaled.abs() < 1e11 && (1e-3..0.999).contains(&distance) {
        return Some(i128::from(if rounding == Rounding::HalfUp { scaled.round() } else { scaled } as i64));
    }
    scratch.clear();
    write!(scratch, "{value}").ok().filter(|()| value.is_finite())?;
    from_prefix(scratch, scale, rounding)
}

/// Reads as much of the text as is a plain number, which is zero if none is; `None` if it is too large.
#[inline]
pub fn from_prefix(text: &str, scale: u8, rounding: Rounding) -> Option<i128> {
    if let Some((digits, decimals)) = plain_number(text, DecimalMark::default()) {
        return rescale(digits.into(), decimals, scale, rounding);
    }
    from_any_prefix(text, scale, rounding)
}

/// Like [`from_prefix`], and also tells whether the text is anything but one number and blanks around it.
#[inline(always)]
pub fn from_text(text: &str, scale: u8, rounding: Rounding) -> (Option<i128>, bool) {
    match plain_number(text, DecimalMark::default()) {
        Some((digits, decimals)) => (rescale(digits.into(), decimals, scale, rounding), false),
        None => (from_any_prefix(text, scale, rounding), !is_one_number(text)),
    }
}

fn is_one_number(text: &str) -> bool {
    let text = text.trim();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.len() + fraction.len() > 0 && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
}

fn from_any_prefix(text: &str, scale: u8, rounding: Rounding) -> Option<i128> {
    let text = text.trim_start();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    let written = rest.strip_prefix('.').unwrap_or("").bytes().take_while(u8::is_ascii_digit);
    let mut fraction = written.chain(std::iter::repeat(b'0'));
    let mut digits = whole.bytes().chain(fraction.by_ref().take(scale.into()));
    let size = digits.try_fold(0i128, |size, digit| size.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    let size = size.checked_add((rounding == Rounding::HalfUp && fraction.next() >= Some(b'5')).into())?;
    Some(if text.starts_with('-') { -size } else { size })
}

/// A long scale was chosen by a division and not by the user, so its trailing zeros are left out.
pub fn write(digits: i128, scale: u8, out: &mut String) {
    Value::Decimal(digits, scale).write(out);
    if scale >= KEPT_SCALE {
        let trimmed = out.trim_end_matches('0');
        out.truncate(trimmed.strip_suffix('.').unwrap_or(trimmed).len());
    }
}

pub fn show(digits: i128, scale: u8) -> String {
    let mut text = String::new();
    write(digits, scale, &mut text);
    text
}
