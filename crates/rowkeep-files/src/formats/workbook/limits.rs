//! What a sheet that is written can hold.

pub const SHEET_COLUMNS: usize = 16_384;
pub const SHEET_ROWS: u32 = 1 << 20;
/// In UTF-16 units.
pub const LONGEST_CELL: usize = 32_767;
/// Excel's built-in `@`.
pub const TEXT_FORMAT: u8 = 49;

pub const NO_SPACE: &str = "the workbook's temporary file can't be written; free some space, or set TMPDIR";

/// A control character is stored as `_x0001_`. After text such as `_x0041`, that would read back as `Ax0001_`.
pub fn has_escape_clash(value: &str) -> bool {
    let is_escaped = |letter| matches!(letter, '\0'..='\x08' | '\x0B'..='\x1F' | '\u{FFFE}' | '\u{FFFF}');
    value.match_indices("_x").any(|(at, _)| {
        value[at + 2..].split_at_checked(4).is_some_and(|(digits, rest)| {
            digits.bytes().all(|byte| byte.is_ascii_hexdigit()) && rest.starts_with(is_escaped)
        })
    })
}
