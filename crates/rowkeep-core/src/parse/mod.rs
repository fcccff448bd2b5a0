//! Reading numbers, dates and booleans as people spell them.

mod cursor;
mod mask;
mod moment;
mod number;
mod spelling;

pub use mask::{Mask, Token};
pub use moment::{DayOrder, MONTHS, Moment, NoMoment, WEEKDAYS, time_of_day};
pub use number::{DecimalMark, Number, Rounding, plain_number};
pub use spelling::{DateEvidence, NumberEvidence, Spelling, Verdict};

pub fn boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
    if is_any(["true", "t", "1", "yes", "y", "on"]) {
        return Some(true);
    }
    is_any(["false", "f", "0", "no", "n", "off"]).then_some(false)
}
