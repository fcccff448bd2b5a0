//! Turning other encodings into UTF-8 without hiding the bytes that don't decode.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use rowkeep_core::{Cause, Fault, Result, bail};

use super::Bytes;

/// Stands for bytes that don't decode. UTF-8 never holds it, so the record fails validation, where U+FFFD would pass.
const UNDECODABLE: u8 = 0xFF;
const BLOCK_BYTES: usize = 64 << 10;

pub fn encoding_named(name: &str) -> Result<&'static Encoding> {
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
        other => &other.replace("windows", "cp").replace("win", "cp"),
    };
    match [name, &hyphenated, alias].iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
        Some(encoding) => Ok(encoding),
        None => bail!("--encoding '{name}' is not known; use a name such as utf-8, windows-1252, latin-1 or utf-16le"),
    }
}

/// Why `text`, which was decoded from `encoding`, can't be loaded.
pub fn text_fault(text: &[u8], encoding: &'static Encoding) -> Option<Fault> {
    let message = if simdutf8::basic::from_utf8(text).is_err() {
        let example = if encoding == UTF_8 { ", such as windows-1252" } else { "" };
        format!("the text is not valid {}; name the file's encoding with --encoding{example}", encoding.name())
    } else if memchr::memchr(0, text).is_some() {
        "the text holds a NUL byte; if the file is UTF-16, say so with --encoding".to_string()
    } else {
        return None;
    };
    Some(Fault::new(Cause::BadEncoding, message))
}

/// The text without its byte order mark, and the encoding that was used: the mark's, else `declared`.
pub fn to_utf8(mut bytes: Bytes, declared: &'static Encoding) -> io::Result<(Bytes, &'static Encoding)> {
    let mut start = Vec::new();
    bytes.by_ref().take(3).read_to_end(&mut start)?;
    let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((declared, 0));
    let bytes = Cursor::new(start.split_off(mark)).chain(bytes);
    if encoding == UTF_8 {
        return Ok((Box::new(bytes), encoding));
    }
    let decoding = Decoding {
        bytes: BufReader::with_capacity(BLOCK_BYTES, bytes),
        decoder: Some(encoding.new_decoder_without_bom_handling()),
        decoded: Cursor::default(),
    };
    Ok((Box::new(decoding), encoding))
}

struct Decoding<R> {
    bytes: BufReader<R>,
    /// `None` once it has been told of the end.
    decoder: Option<Decoder>,
    decoded: Cursor<Vec<u8>>,
}

impl<R: Read> Read for Decoding<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            let Some(decoder) = &mut self.decoder else { break };
            let block = self.bytes.fill_buf()?;
            let is_last = block.is_empty();
            let read = decode(decoder, block, self.decoded.get_mut());
            self.bytes.consume(read);
            self.decoded.set_position(0);
            if is_last {
                self.decoder = None;
            }
        }
        self.decoded.read(out)
    }
}

/// Replaces `out` with the start of `block`, decoded, and returns the length of that start.
/// An empty block ends the input.
fn decode(decoder: &mut Decoder, block: &[u8], out: &mut Vec<u8>) -> usize {
    out.resize(BLOCK_BYTES + 1, 0);
    let (mut read, mut written) = (0, 0);
    while written < BLOCK_BYTES {
        let room = &mut out[written..BLOCK_BYTES];
        let (result, more_read, more_written) =
            decoder.decode_to_utf8_without_replacement(&block[read..], room, block.is_empty());
        read += more_read;
        written += more_written;
        let DecoderResult::Malformed(..) = result else { break };
        out[written] = UNDECODABLE;
        written += 1;
    }
    out.truncate(written);
    read
}
