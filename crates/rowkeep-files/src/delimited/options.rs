//! What the user may say about a delimited file, and the checked form of it.

use encoding_rs::{Encoding, UTF_8};
use rowkeep_core::{Result, bail, names};

use super::dialect::Dialect;
use crate::input::encoding_named;

const DEFAULT_MAX_RECORD: usize = 16 << 20;
/// Arrow's views and a chunk's spans are 32-bit offsets.
pub const LARGEST_MAX_RECORD: usize = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct DelimitedOptions {
    /// One character or several, `tab` or `\t`. Detected if not given.
    pub delimiter: Option<String>,
    /// `"` if not given; `none` or the empty string turns quoting off.
    pub quote: Option<String>,
    /// Makes a following quote, delimiter, line break or escape part of the value. Elsewhere it is a character.
    pub escape: Option<String>,
    /// The physical lines before the header. Detected if not given.
    pub skip: Option<u64>,
    pub no_header: bool,
    /// An unquoted field with this text is NULL, as an empty one is.
    pub null: Option<String>,
    /// A byte order mark overrules it.
    pub encoding: Option<String>,
    /// In bytes of UTF-8: 16 MiB if not given, and at most 1 GiB.
    pub max_record: Option<usize>,
    /// The names that the header is hoped to have, or that the fields get where there is none. May be empty.
    pub expected: Vec<String>,
    /// Drop the values of columns that the header doesn't name, rather than reject their records.
    pub ignore_extra: bool,
    /// Read this many bytes at a time. It changes no result, which is what tests use it to show.
    pub chunk_bytes: Option<usize>,
}

pub struct Settings {
    /// Its delimiter is `,` unless one was given.
    pub dialect: Dialect,
    pub is_delimiter_given: bool,
    pub skip: Option<u64>,
    pub has_header: bool,
    pub null: Option<String>,
    pub encoding: &'static Encoding,
    pub ignore_extra: bool,
    pub chunk_bytes: Option<usize>,
}

impl DelimitedOptions {
    pub(crate) fn check(&self) -> Result<Settings> {
        let quote = character("--quote", self.quote.as_deref().unwrap_or("\""))?;
        // Quotes can always be doubled, so naming the quote as the escape asks for nothing more.
        let escape = character("--escape", self.escape.as_deref().unwrap_or(""))?.filter(|&byte| Some(byte) != quote);
        let delimiter = match self.delimiter.as_deref().unwrap_or(",") {
            word if word.eq_ignore_ascii_case("tab") => "\t".to_string(),
            text => text.replace("\\t", "\t"),
        };
        let max_record = self.max_record.unwrap_or(DEFAULT_MAX_RECORD);
        if !(1..=LARGEST_MAX_RECORD).contains(&max_record) {
            bail!("--max-record must be between 1 byte and 1 GiB");
        }
        let dialect = Dialect { delimiter, quote, escape, max_record };
        let delimiter = &dialect.delimiter;
        if !dialect.allows(delimiter) {
            let shown = names::one_line(delimiter);
            bail!(
                "--delimiter '{shown}' can't be used: it is empty, or holds a line break, the --quote or the --escape"
            );
        }
        if delimiter.len() > 1 && delimiter.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            bail!("--delimiter '{delimiter}' is a word; give the character itself, such as ';', or tab");
        }
        Ok(Settings {
            dialect,
            is_delimiter_given: self.delimiter.is_some(),
            skip: self.skip,
            has_header: !self.no_header,
            null: self.null.clone(),
            encoding: self.encoding.as_deref().map_or(Ok(UTF_8), encoding_named)?,
            ignore_extra: self.ignore_extra,
            chunk_bytes: self.chunk_bytes.map(|bytes| bytes.clamp(1, DEFAULT_MAX_RECORD)),
        })
    }
}

fn character(flag: &str, text: &str) -> Result<Option<u8>> {
    match text.as_bytes() {
        [] | b"none" => Ok(None),
        &[byte] if !matches!(byte, b'\n' | b'\r' | 0) => Ok(Some(byte)),
        _ => bail!("{flag} takes one ASCII character or none, not '{}'", names::one_line(text)),
    }
}
