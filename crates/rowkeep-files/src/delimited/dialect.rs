//! The characters that give a delimited file its structure.

use crate::lines;

#[derive(Clone, Debug)]
pub struct Dialect {
    pub delimiter: String,
    /// ASCII, as is the escape, so that taking them out of UTF-8 leaves UTF-8.
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub max_record: usize,
}

impl Dialect {
    pub fn allows(&self, delimiter: &str) -> bool {
        let is_taken = |byte| lines::is_break(byte) || [self.quote, self.escape, Some(0)].contains(&Some(byte));
        !delimiter.is_empty() && !delimiter.bytes().any(is_taken)
    }

    #[inline(always)]
    pub fn starts_with_delimiter(&self, text: &[u8]) -> bool {
        match self.delimiter.as_bytes() {
            [byte] => text.first() == Some(byte),
            bytes => text.starts_with(bytes),
        }
    }

    /// Appends the value of a cell that `is_escaped`.
    pub fn unescape(&self, mut written: &[u8], is_quoted: bool, out: &mut Vec<u8>) {
        let quote = self.quote.filter(|_| is_quoted);
        let initial = &self.delimiter.as_bytes()[..self.delimiter.chars().next().map_or(0, char::len_utf8)];
        while let Some(at) = written.iter().position(|&byte| Some(byte) == quote || Some(byte) == self.escape) {
            let rest = &written[at + 1..];
            let protects = |&next: &u8| {
                Some(next) == self.quote
                    || Some(next) == self.escape
                    || lines::is_break(next)
                    || rest.starts_with(initial)
            };
            let protected = rest.first().copied().filter(protects);
            out.extend_from_slice(&written[..at]);
            out.push(protected.unwrap_or(written[at]));
            written = &rest[usize::from(protected.is_some())..];
        }
        out.extend_from_slice(written);
    }
}
