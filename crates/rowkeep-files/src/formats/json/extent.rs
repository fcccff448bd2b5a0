//! Where a JSON value ends, found without parsing it.

use memchr::{memchr_iter, memchr2, memchr2_iter, memchr3_iter};

use crate::formats::document::MOST_DEPTH;

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// The length of the value that `text` begins with; `None` if it goes on beyond the text.
pub fn value_length(text: &[u8], at_end: bool) -> Option<usize> {
    match text.first()? {
        b'{' => container_length(text, b'{', b'}'),
        b'[' => container_length(text, b'[', b']'),
        b'"' => string_length(text),
        _ => text.iter().position(|&byte| is_space(byte) || b",]}".contains(&byte)).or(at_end.then_some(text.len())),
    }
}

/// Strings are not visited one by one: a bracket is inside one if an odd number of quotes come before it.
fn container_length(text: &[u8], open: u8, close: u8) -> Option<usize> {
    let mut depth = 0usize;
    let mut quotes = 0;
    let mut counted = 0;
    for at in memchr3_iter(open, close, b'\\', text) {
        let Some(between) = text.get(counted..at) else { continue };
        quotes += memchr_iter(b'"', between).count();
        counted = at + 1;
        match text[at] {
            b'\\' => counted += 1,
            _ if quotes % 2 == 1 => {}
            byte if byte == open => depth += 1,
            _ if depth == 1 => return Some(at + 1),
            _ => depth -= 1,
        }
    }
    None
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// `value` may be only the start of one.
pub fn is_too_deep(value: &[u8]) -> bool {
    if value.len() <= MOST_DEPTH || memchr2_iter(b'[', b'{', value).nth(MOST_DEPTH).is_none() {
        return false;
    }
    let mut depth = 0usize;
    let mut at = 0;
    while at < value.len() && depth <= MOST_DEPTH {
        match value[at] {
            b'"' => at += string_length(&value[at..]).unwrap_or(value.len()) - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    depth > MOST_DEPTH
}
