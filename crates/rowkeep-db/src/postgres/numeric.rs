//! The binary form of `numeric`: a header, then groups of four digits that are aligned at the decimal point.

use rowkeep_core::{POWERS_OF_TEN, Value};

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const NAN: u16 = 0xc000;
const INFINITY: u16 = 0xd000;
const MINUS_INFINITY: u16 = 0xf000;
/// No sign at all, which makes the server refuse the row.
const INVALID: u16 = 0xffff;

#[inline]
pub fn put_decimal(digits: i128, scale: u8, out: &mut Vec<u8>) {
    let padding = [1, 1000, 100, 10][usize::from(scale % 4)];
    let Some(mut rest) = u64::try_from(digits.unsigned_abs()).ok().and_then(|small| small.checked_mul(padding)) else {
        return put_digits(&Value::Decimal(digits, scale).to_string(), out);
    };
    let mut groups = [0; 5];
    let mut first = groups.len();
    while rest > 0 {
        first -= 1;
        groups[first] = (rest % 10_000) as u16;
        rest /= 10_000;
    }
    let groups = &groups[first..];
    let weight = groups.len() as i16 - i16::from(scale.div_ceil(4)) - 1;
    put(groups, weight, if digits < 0 { NEGATIVE } else { POSITIVE }, scale.into(), out);
}

/// Takes plain digits such as `-12.50`, of any length.
pub fn put_digits(text: &str, out: &mut Vec<u8>) {
    let (sign, unsigned) = text.strip_prefix('-').map_or((POSITIVE, text), |unsigned| (NEGATIVE, unsigned));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let whole = whole.as_bytes();
    let fraction = fraction.as_bytes();
    let is_plain = !unsigned.is_empty() && whole.iter().chain(fraction).all(u8::is_ascii_digit);
    let (true, Ok(weight), Ok(scale @ ..0x4000)) =
        (is_plain, i16::try_from(whole.len().div_ceil(4) as i64 - 1), u16::try_from(fraction.len()))
    else {
        let special = match text {
            "NaN" => NAN,
            "Infinity" => INFINITY,
            "-Infinity" => MINUS_INFINITY,
            _ => INVALID,
        };
        return put(&[], 0, special, 0, out);
    };
    let group = |digits: &[u8]| digits.iter().fold(0, |group, digit| group * 10 + u16::from(digit - b'0'));
    let decimals = fraction.chunks(4).map(|digits| group(digits) * 10_u16.pow(4 - digits.len() as u32));
    let groups: Vec<_> = whole.rchunks(4).rev().map(group).chain(decimals).collect();
    put(&groups, weight, sign, scale, out);
}

/// `weight` is the power of 10,000 that the first group counts.
#[inline(always)]
fn put(groups: &[u16], weight: i16, sign: u16, scale: u16, out: &mut Vec<u8>) {
    out.extend_from_slice(&(8 + 2 * groups.len() as u32).to_be_bytes());
    out.extend_from_slice([groups.len() as u16, weight as u16, sign, scale].map(u16::to_be_bytes).as_flattened());
    for group in groups {
        out.extend_from_slice(&group.to_be_bytes());
    }
}

/// A value as the server sent it.
pub struct Numeric<'a> {
    groups: &'a [[u8; 2]],
    weight: i32,
    sign: u16,
    scale: u16,
}

impl Numeric<'_> {
    #[inline(always)]
    pub fn read(bytes: &[u8]) -> Option<Numeric<'_>> {
        let (header, groups) = bytes.as_chunks::<2>().0.split_first_chunk::<4>()?;
        let [count, weight, sign, scale] = header.map(u16::from_be_bytes);
        (usize::from(count) == groups.len()).then(|| Numeric { groups, weight: (weight as i16).into(), sign, scale })
    }

    /// Its digits without the point, if it is a number with this scale that 128 bits hold.
    #[inline(always)]
    pub fn digits(&self, scale: u8) -> Option<i128> {
        if self.scale != u16::from(scale) || !matches!(self.sign, POSITIVE | NEGATIVE) {
            return None;
        }
        let Some((last, leading)) = self.groups.split_last() else { return Some(0) };
        let mut digits: u128 = 0;
        for group in leading {
            digits = digits.checked_mul(10_000)?.checked_add(u16::from_be_bytes(*group).into())?;
        }
        // The last group may reach past the scale, with zeros; or groups of zeros after it may have been left out.
        let exponent = 4 * (self.weight - leading.len() as i32) + i32::from(scale);
        let power = |exponent: i32| POWERS_OF_TEN.get(usize::try_from(exponent).ok()?).map(|it| it.unsigned_abs());
        let last = u16::from_be_bytes(*last) / u16::try_from(power((-exponent).max(0))?).ok()?;
        digits = digits.checked_mul(power(4 + exponent.min(0))?)?.checked_add(last.into())?;
        let digits = i128::try_from(digits.checked_mul(power(exponent.max(0))?)?).ok()?;
        Some(if self.sign == NEGATIVE { -digits } else { digits })
    }

    pub fn spelled(&self) -> String {
        let sign = match self.sign {
            POSITIVE => "",
            NEGATIVE => "-",
            INFINITY => return "Infinity".into(),
            MINUS_INFINITY => return "-Infinity".into(),
            _ => return "NaN".into(),
        };
        let group = |power: i32| {
            let stored = usize::try_from(self.weight - power).ok().and_then(|at| self.groups.get(at));
            format!("{:04}", stored.map_or(0, |group| u16::from_be_bytes(*group)))
        };
        let whole: String = (0..=self.weight).rev().map(group).collect();
        let whole = Some(whole.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
        let fraction: String = (1..=i32::from(self.scale.div_ceil(4))).map(|nth| group(-nth)).collect();
        let point = if self.scale > 0 { "." } else { "" };
        format!("{sign}{whole}{point}{}", &fraction[..self.scale.into()])
    }
}
