//! Zoned, packed, binary and floating-point numbers, to and from their bytes.

use rowkeep_core::POWERS_OF_TEN;
use rowkeep_core::picture::{Digits, Usage};

use crate::charset::Charset;

/// The digits 0 to 9 under a sign, as they look once EBCDIC has been turned into ASCII.
const POSITIVE_PUNCH: &[u8; 10] = b"{ABCDEFGHI";
const NEGATIVE_PUNCH: &[u8; 10] = b"}JKLMNOPQR";

/// The number without its implied point; `None` if the bytes are no such number.
pub fn read(bytes: &[u8], digits: Digits, charset: Charset) -> Option<i128> {
    let (is_negative, magnitude) = match digits.usage {
        Usage::Display => zoned(bytes, digits, charset)?,
        Usage::Packed => packed(bytes)?,
        Usage::ShortFloat | Usage::LongFloat => return None,
        Usage::Binary => {
            let start = if digits.is_signed && *bytes.first()? >= 0x80 { -1 } else { 0 };
            return Some(bytes.iter().fold(start, |sum, &byte| sum << 8 | i128::from(byte)));
        }
    };
    let is_described = (digits.is_signed || !is_negative) && magnitude < POWERS_OF_TEN[usize::from(digits.count)];
    is_described.then_some(if is_negative { -magnitude } else { magnitude })
}

/// IBM's hexadecimal floating point: a sign, a power of 16 in excess of 64, and a fraction. A long one has up to
/// three bits more than a double, and is rounded to the nearest.
pub fn read_float(bytes: &[u8]) -> Option<f64> {
    let (first, fraction) = bytes.split_first()?;
    let exponent = 4 * (i32::from(first & 0x7F) - 64) - 8 * fraction.len() as i32;
    let magnitude = fraction.iter().fold(0u64, |sum, &byte| sum << 8 | u64::from(byte)) as f64 * 2_f64.powi(exponent);
    Some(if *first >= 0x80 && magnitude != 0.0 { -magnitude } else { magnitude })
}

fn is_negative_nibble(nibble: u8) -> Option<bool> {
    (nibble >= 0xA).then_some(matches!(nibble, 0xB | 0xD))
}

fn packed(bytes: &[u8]) -> Option<(bool, i128)> {
    let (last, rest) = bytes.split_last()?;
    let mut nibbles = rest.iter().flat_map(|byte| [byte >> 4, byte & 15]).chain([last >> 4]);
    let push = |sum: i128, digit: u8| sum.checked_mul(10)?.checked_add(digit.into()).filter(|_| digit <= 9);
    Some((is_negative_nibble(last & 15)?, nibbles.try_fold(0, push)?))
}

fn zoned(mut bytes: &[u8], digits: Digits, charset: Charset) -> Option<(bool, i128)> {
    let zero = charset.byte(b'0');
    let blank = charset.byte(b' ');
    let mut is_negative = false;
    if digits.sign.is_separate() {
        let (&sign, rest) = if digits.sign.is_leading() { bytes.split_first() } else { bytes.split_last() }?;
        bytes = rest;
        is_negative = sign == charset.byte(b'-');
        if !(is_negative || sign == charset.byte(b'+') || sign == blank) {
            return None;
        }
    }
    let punched_at = if digits.sign.is_leading() { 0 } else { bytes.len().checked_sub(1)? };
    let padding = bytes.iter().take_while(|&&byte| byte == blank).count();
    let mut magnitude = 0;
    for (at, &byte) in bytes.iter().enumerate().skip(padding) {
        let mut digit = byte.wrapping_sub(zero);
        if digit > 9 {
            (is_negative, digit) = punched(byte, charset).filter(|_| at == punched_at && !digits.sign.is_separate())?;
        }
        magnitude = magnitude * 10 + i128::from(digit);
    }
    (padding < bytes.len()).then_some((is_negative, magnitude))
}

fn punched(byte: u8, charset: Charset) -> Option<(bool, u8)> {
    if charset.is_ebcdic() {
        return Some((is_negative_nibble(byte >> 4)?, byte & 15)).filter(|(_, digit)| *digit <= 9);
    }
    let among = |punches: &[u8; 10]| punches.iter().position(|&punch| punch == byte).map(|digit| digit as u8);
    // Compilers for ASCII machines have negative digits of their own.
    let negative = among(NEGATIVE_PUNCH).or(among(b"pqrstuvwxy"));
    negative.map(|digit| (true, digit)).or(among(POSITIVE_PUNCH).map(|digit| (false, digit)))
}

/// Fills `out`, which has the picture's width, with a number that the picture has room for.
pub fn write(number: i128, digits: Digits, charset: Charset, out: &mut [u8]) {
    let mut rest = number.unsigned_abs();
    let mut next_digit = || {
        let digit = (rest % 10) as u8;
        rest /= 10;
        digit
    };
    let sign_nibble = match number {
        _ if !digits.is_signed => 0xF,
        ..0 => 0xD,
        _ => 0xC,
    };
    match digits.usage {
        Usage::Binary => out.copy_from_slice(&number.to_be_bytes()[16 - out.len()..]),
        Usage::ShortFloat | Usage::LongFloat => unreachable!("a target refuses them"),
        Usage::Packed => {
            for (at, byte) in out.iter_mut().rev().enumerate() {
                let low = if at == 0 { sign_nibble } else { next_digit() };
                *byte = low | next_digit() << 4;
            }
        }
        Usage::Display => {
            let zero = charset.byte(b'0');
            let sign_at = if digits.sign.is_leading() { 0 } else { out.len() - 1 };
            for (at, byte) in out.iter_mut().enumerate().rev() {
                *byte = match at == sign_at && digits.is_signed {
                    false => zero + next_digit(),
                    true if digits.sign.is_separate() => charset.byte(if number < 0 { b'-' } else { b'+' }),
                    true if charset.is_ebcdic() => sign_nibble << 4 | next_digit(),
                    true => (if number < 0 { NEGATIVE_PUNCH } else { POSITIVE_PUNCH })[usize::from(next_digit())],
                };
            }
        }
    }
}
