//! The masks that could read a date whose year has two digits.

use super::Mask;

/// Every such mask that reads the text, the commonest first.
pub fn short_year_masks(text: &str) -> Vec<Mask> {
    let mut gaps = Vec::new();
    let mut is_name = Vec::new();
    let mut rest = text.trim();
    while is_name.len() < 3 {
        let is_number = rest.starts_with(|first: char| first.is_ascii_digit());
        let is_part = |letter: char| if is_number { letter.is_ascii_digit() } else { letter.is_ascii_alphabetic() };
        let after = rest.trim_start_matches(is_part);
        rest = after.trim_start_matches([' ', '-', '/', '.', ',']);
        gaps.push(&after[..after.len() - rest.len()]);
        is_name.push(!is_number);
    }
    let orders: &[[&str; 3]] = match is_name[..] {
        [false, false, false] => &[["DD", "MM", "RR"], ["MM", "DD", "RR"], ["RR", "MM", "DD"]],
        [false, true, false] => &[["DD", "MON", "RR"], ["RR", "MON", "DD"]],
        [true, false, false] => &[["MON", "DD", "RR"]],
        _ => &[],
    };
    let masks = orders.iter().map(|[first, second, third]| [first, gaps[0], second, gaps[1], third].concat());
    let masks = masks.filter_map(|mask| mask.parse::<Mask>().ok());
    masks.filter(|mask| mask.parse_with_any_time(text).is_some()).collect()
}
