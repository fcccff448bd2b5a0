//! The characters that give a delimited file its structure.

use rowkeep_job::NullTexts;

use super::record::Cell;
use crate::lines;

#[derive(Clone, Debug)]
pub struct Dialect {
    pub delimiter: String,
    /// More delimiters, none longer than one before it.
    pub alternatives: Vec<String>,
    /// ASCII, as is the escape, so that taking them out of UTF-8 leaves UTF-8.
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub max_record: usize,
    pub rules: Rules,
}

/// The departures from CSV that a user has asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rules {
    pub merges_delimiters: bool,
    pub keeps_escape: bool,
    pub is_ragged: bool,
    pub empty_is_null: bool,
    pub keeps_empty_rows: bool,
    pub is_single_line: bool,
    pub trims: bool,
}

impl Dialect {
    /// With another delimiter. One that was found rather than given may lack its blank, as before an empty field.
    pub fn with_delimiter(&self, delimiter: &str, is_given: bool) -> Dialect {
        let mut dialect = Dialect { delimiter: delimiter.into(), ..self.clone() };
        let bare = delimiter.strip_suffix(' ').filter(|bare| !is_given && !bare.is_empty());
        dialect.alternatives.extend(bare.map(String::from));
        dialect
    }

    /// The text without the blanks that it begins with, if values are trimmed and a blank is no delimiter.
    #[inline(always)]
    pub fn without_padding<'a>(&self, mut text: &'a [u8]) -> &'a [u8] {
        while let ([b' ' | b'\t', rest @ ..], true) = (text, self.rules.trims)
            && self.delimiter_at(text) == 0
        {
            text = rest;
        }
        text
    }

    pub fn delimiters(&self) -> impl Iterator<Item = &String> {
        [&self.delimiter].into_iter().chain(&self.alternatives)
    }

    /// The length of the delimiter that `text` begins with, or 0.
    #[inline(always)]
    pub fn delimiter_at(&self, text: &[u8]) -> usize {
        match self.delimiter.as_bytes() {
            [byte] if self.alternatives.is_empty() => usize::from(text.first() == Some(byte)),
            _ => self.delimiters().find(|it| text.starts_with(it.as_bytes())).map_or(0, String::len),
        }
    }

    /// The length of the delimiters in a row that `text` begins with.
    #[inline(always)]
    pub fn delimiters_at(&self, text: &[u8]) -> usize {
        let mut length = 0;
        while let next @ 1.. = self.delimiter_at(&text[length..]) {
            length += next;
        }
        length
    }

    pub fn is_null(&self, cell: Cell, text: &[u8], markers: &NullTexts) -> bool {
        cell.is_missing() || cell.is_null_marker(text, markers) || self.rules.empty_is_null && cell.span().is_empty()
    }

    pub fn allows(&self, delimiter: &str) -> bool {
        let is_taken = |byte| lines::is_break(byte) || [self.quote, self.escape, Some(0)].contains(&Some(byte));
        !delimiter.is_empty() && !delimiter.bytes().any(is_taken)
    }

    /// Appends the value of a cell that `is_escaped`.
    pub fn unescape(&self, mut written: &[u8], is_quoted: bool, out: &mut Vec<u8>) {
        let quote = self.quote.filter(|_| is_quoted);
        while let Some(at) = written.iter().position(|&byte| Some(byte) == quote || Some(byte) == self.escape) {
            let rest = &written[at + 1..];
            let protects = |&next: &u8| {
                Some(next) == self.quote
                    || Some(next) == self.escape
                    || lines::is_break(next)
                    || self
                        .delimiters()
                        .any(|it| rest.starts_with(&it.as_bytes()[..it.chars().next().map_or(0, char::len_utf8)]))
            };
            let protected = rest.first().copied().filter(protects);
            let is_kept = self.rules.keeps_escape && protected.is_some() && Some(written[at]) == self.escape;
            out.extend_from_slice(&written[..at + usize::from(is_kept)]);
            out.push(protected.unwrap_or(written[at]));
            written = &rest[usize::from(protected.is_some())..];
        }
        out.extend_from_slice(written);
    }
}
