//! Character sets, by name, and single values to and from them.

mod ebcdic;

use encoding_rs::{DecoderResult, EncoderResult, Encoding, UTF_8};
use rowkeep_core::{Result, bail};

pub use ebcdic::CodePage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Charset {
    Standard(&'static Encoding),
    Ebcdic(&'static CodePage),
}

impl Charset {
    pub const UTF8: Charset = Charset::Standard(UTF_8);

    /// UTF-8 if there is no name.
    pub fn named(name: Option<&str>) -> Result<Charset> {
        let Some(name) = name else { return Ok(Charset::UTF8) };
        let hyphenated = name.to_ascii_lowercase().replace(['_', ' '], "-");
        let compact = hyphenated.replace('-', "");
        let alias = match compact.as_str() {
            "utf8sig" | "utf8bom" => "utf-8",
            "utf16" | "utf16le" => "utf-16le",
            "utf16be" => "utf-16be",
            "latin9" => "iso-8859-15",
            "cp932" => "shift_jis",
            "cp936" => "gbk",
            "cp949" => "euc-kr",
            "cp950" => "big5",
            "macroman" => "macintosh",
            other => &other.replace("windows", "cp").replace("win", "cp").replace("ms12", "cp12"),
        };
        let labels = [name, &hyphenated, alias];
        let standard = labels.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        match standard.map(Charset::Standard).or_else(|| CodePage::named(&compact).map(Charset::Ebcdic)) {
            Some(charset) => Ok(charset),
            None => bail!(
                "--encoding '{name}' is not known; use a name such as utf-8, windows-1252, latin-1, utf-16le or ibm037"
            ),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Charset::Standard(encoding) => encoding.name(),
            Charset::Ebcdic(page) => &page.name,
        }
    }

    pub fn is_ebcdic(self) -> bool {
        matches!(self, Charset::Ebcdic(_))
    }

    /// Whether a value can be coded apart from the bytes around it, and a blank is one byte.
    pub fn is_bytewise(self) -> bool {
        !matches!(self, Charset::Standard(encoding) if !encoding.is_ascii_compatible())
    }

    /// The byte of an ASCII digit, sign or blank.
    pub fn byte(self, ascii: u8) -> u8 {
        match self {
            Charset::Standard(_) => ascii,
            Charset::Ebcdic(page) => page.byte(ascii.into()).unwrap_or(ascii),
        }
    }

    /// The bytes as text, in `scratch` if they have to change; `None` if they are not valid.
    pub fn decode<'a>(self, bytes: &'a [u8], scratch: &'a mut String) -> Option<&'a str> {
        scratch.clear();
        match self {
            Charset::Standard(encoding) if encoding == UTF_8 || bytes.is_ascii() => return str::from_utf8(bytes).ok(),
            Charset::Standard(encoding) => {
                let mut decoder = encoding.new_decoder_without_bom_handling();
                scratch.reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len())?);
                if decoder.decode_to_string_without_replacement(bytes, scratch, true).0 != DecoderResult::InputEmpty {
                    return None;
                }
            }
            Charset::Ebcdic(page) => scratch.extend(bytes.iter().map(|&byte| page.character(byte))),
        }
        Some(scratch)
    }

    /// Appends the text's bytes, or gives the first character that has none. It is for those that are bytewise.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        match self {
            Charset::Standard(encoding) if encoding == UTF_8 || text.is_ascii() => out.extend(text.as_bytes()),
            Charset::Standard(encoding) => {
                // No encoding takes more than four bytes for a character of two.
                out.reserve(text.len() * 2 + 4);
                let (result, _) = encoding.new_encoder().encode_from_utf8_to_vec_without_replacement(text, out, true);
                match result {
                    EncoderResult::InputEmpty => {}
                    EncoderResult::Unmappable(character) => return Err(character),
                    EncoderResult::OutputFull => return Err(char::REPLACEMENT_CHARACTER),
                }
            }
            Charset::Ebcdic(page) => {
                for character in text.chars() {
                    out.push(page.byte(character).ok_or(character)?);
                }
            }
        }
        Ok(())
    }

    /// How many bytes [`Charset::encode`] would append.
    pub fn length(self, text: &str) -> Result<usize, char> {
        match self {
            Charset::Standard(encoding) if encoding == UTF_8 || text.is_ascii() => Ok(text.len()),
            Charset::Standard(_) => {
                let mut bytes = Vec::new();
                self.encode(text, &mut bytes).map(|()| bytes.len())
            }
            Charset::Ebcdic(page) => text.chars().try_fold(0, |sum, it| page.byte(it).map(|_| sum + 1).ok_or(it)),
        }
    }
}
