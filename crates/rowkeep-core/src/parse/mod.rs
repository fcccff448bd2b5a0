//! Reading numbers, dates and booleans as people spell them.

mod cursor;
mod mask;
mod mask_writing;
mod moment;
mod number;
mod serial;
mod short_years;
mod spelling;

pub use mask::{Mask, Token};
pub use moment::{DayOrder, MONTHS, Moment, NoMoment, WEEKDAYS, time_of_day};
pub use number::{DecimalMark, Number, Rounding, plain_number};
pub use short_years::short_year_masks;
pub use spelling::{DateEvidence, NumberEvidence, Percent, Spelling, Verdict};

pub fn boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    if is_any(["true", "t", "1", "yes", "y", "on"]) {
        return Some(true);
    }
    is_any(["false", "f", "0", "no", "n", "off"]).then_some(false)
}

/// Reads `65536`, `64KiB` or `100 MB`. A single letter counts in 1024s, as in most tools.
pub fn byte_size(text: &str) -> Option<usize> {
    let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
    let unit = unit.to_ascii_uppercase();
    let power = "BKMG".find(unit.chars().next().unwrap_or('B'))?;
    let base: usize = match unit.get(1..) {
        None | Some("" | "IB") => 1024,
        Some("B") => 1000,
        Some(_) => return None,
    };
    number.trim().parse::<usize>().ok()?.checked_mul(base.pow(power as u32))
}
