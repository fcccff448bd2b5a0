//! What a spreadsheet makes of a number when it opens and saves a CSV file.

/// Whether `saved` is the number without its leading zeros, or without the zeros that end its fraction.
pub fn is_shortening_of(exported: &str, saved: &str) -> bool {
    let (whole, fraction) = exported.split_once('.').unwrap_or((exported, ""));
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    if digits.is_empty() || !digits.chars().chain(fraction.chars()).all(|letter| letter.is_ascii_digit()) {
        return false;
    }
    let sign = &whole[..whole.len() - digits.len()];
    let digits = Some(digits.trim_start_matches('0')).filter(|rest| !rest.is_empty()).unwrap_or("0");
    let shortest = format!("{sign}{digits}.{}", fraction.trim_end_matches('0'));
    saved == shortest.trim_end_matches('.')
}

/// Whether `saved` is a long whole number as a narrow column shows it, such as `1.23457E+19`.
pub fn is_rounding_of(exported: &str, saved: &str) -> bool {
    let Some((mantissa, exponent)) = saved.split_once("E+") else { return false };
    let decimals = mantissa.split_once(['.', ',']).map_or(0, |(_, fraction)| fraction.len());
    let is_whole = exported.bytes().all(|byte| byte.is_ascii_digit());
    let number = exported.parse::<f64>().ok().filter(|_| is_whole && decimals < exported.len());
    number.is_some_and(|number| format!("{number:.decimals$e}") == format!("{}e{exponent}", mantissa.replace(',', ".")))
}
