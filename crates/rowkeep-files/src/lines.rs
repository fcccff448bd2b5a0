//! Physical lines, which LF, CRLF and CR all end.

use memchr::{memchr2, memchr2_iter, memrchr2};

#[inline(always)]
pub fn is_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Where the line that `from` is on ends, before its break.
pub fn end(text: &[u8], from: usize) -> usize {
    memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |offset| from + offset)
}

/// Where the line after the one that ends at `end` begins.
#[inline(always)]
pub fn after(text: &[u8], end: usize) -> usize {
    match text[end..] {
        [] => end,
        [b'\r', b'\n', ..] => end + 2,
        _ => end + 1,
    }
}

/// The lines that are known to be complete. Unless the input ends here, a final CR may be half of a CRLF.
pub fn whole(text: &[u8], at_end: bool) -> &[u8] {
    if at_end {
        return text;
    }
    let settled = text.strip_suffix(b"\r").unwrap_or(text);
    &text[..memrchr2(b'\n', b'\r', settled).map_or(0, |last| last + 1)]
}

pub fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| matches!(byte, b' ' | b'\t'))
}

/// The number of line breaks, a CRLF being one.
pub fn breaks(text: &[u8]) -> u64 {
    memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count() as u64
}
