//! Writes and reads dates by their masks.

use rowkeep_core::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND};
use rowkeep_core::parse::{Mask, Token};

use super::units::checked;
use crate::frame::RowResult;

pub const DEFAULT_DATE: &str = "MM/DD/YYYY";

pub fn default_mask() -> Mask {
    parse("MM/DD/YYYY HH24:MI:SS.US").expect("the default mask is well formed")
}

pub fn parse(text: &str) -> RowResult<Mask> {
    text.parse().map_err(|error: rowkeep_core::Error| error.to_string())
}

pub fn parse_readable(text: &str) -> RowResult<Mask> {
    let mask = Mask::checked(text).map_err(|error| error.to_string())?;
    let is_output =
        |token| matches!(token, &Token::Weekday | &Token::Quarter | &Token::WeekOfMonth | &Token::WeekOfYear);
    if mask.tokens().iter().any(is_output) {
        return Err(format!("a date can't be read by the mask '{text}': D, Q, W and WW are only for TO_CHAR"));
    }
    Ok(mask)
}

/// What stands before the mask's hours, if that is a whole date.
pub fn date_part(mask: &Mask) -> Option<Mask> {
    let text = mask.to_string();
    let end = text.to_ascii_uppercase().find("HH").unwrap_or(text.len());
    parse(text[..end].trim_end()).ok().filter(Mask::has_date)
}

pub fn read(text: &str, mask: &Mask, any_time: bool) -> Option<i64> {
    let moment = if any_time { mask.parse_with_any_time(text) } else { mask.parse(text) }?;
    let offset = i64::from(moment.offset.unwrap_or(0)) * MICROS_PER_SECOND;
    Some(i64::from(moment.days) * MICROS_PER_DAY + moment.nanos / 1000 - offset)
}

pub fn write(moment: i64, mask: &Mask, out: &mut String) -> RowResult<()> {
    mask.write(checked(moment)?, out);
    Ok(())
}
