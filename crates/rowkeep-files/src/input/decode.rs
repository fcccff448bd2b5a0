//! Turning other encodings into UTF-8 without hiding the bytes that don't decode.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use rowkeep_core::{Cause, Fault};

use super::Bytes;
use crate::charset::{Charset, CodePage};

/// Stands for bytes that don't decode. UTF-8 never holds it, so the record fails validation, where U+FFFD would pass.
const UNDECODABLE: u8 = 0xFF;
const BLOCK_BYTES: usize = 64 << 10;

/// Why a record's `text`, which was decoded from `encoding`, can't be loaded.
pub fn text_fault(text: &[u8], encoding: Charset) -> Option<Fault> {
    let flaw = text_flaw(text, encoding)?;
    // Loading the file again would double its good rows.
    let can_be_reread = encoding == Charset::UTF8 && simdutf8::basic::from_utf8(text).is_err();
    let remedy = if can_be_reread { "; replay it with the file's --encoding, such as windows-1252" } else { "" };
    Some(Fault::new(Cause::BadEncoding, flaw + remedy))
}

/// What is wrong with the text, if anything.
pub fn text_flaw(text: &[u8], encoding: Charset) -> Option<String> {
    if simdutf8::basic::from_utf8(text).is_err() {
        return Some(format!("the text is not valid {}", encoding.name()));
    }
    memchr::memchr(0, text).map(|_| "the text holds a NUL byte, as UTF-16 does".into())
}

/// The text without its byte order mark, and the encoding that was used: the mark's, else `declared`.
pub fn to_utf8(mut bytes: Bytes, declared: Charset) -> io::Result<(Bytes, Charset)> {
    let declared = match declared {
        Charset::Standard(encoding) => encoding,
        Charset::Ebcdic(page) => {
            return Ok((Box::new(FromEbcdic { bytes, page, decoded: Cursor::default() }), declared));
        }
    };
    let mut start = Vec::new();
    bytes.by_ref().take(3).read_to_end(&mut start)?;
    let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((declared, 0));
    let bytes = Cursor::new(start.split_off(mark)).chain(bytes);
    if encoding == UTF_8 {
        return Ok((Box::new(bytes), Charset::UTF8));
    }
    let decoding = Decoding {
        bytes: BufReader::with_capacity(BLOCK_BYTES, bytes),
        decoder: Some(encoding.new_decoder_without_bom_handling()),
        decoded: Cursor::default(),
    };
    Ok((Box::new(decoding), Charset::Standard(encoding)))
}

struct FromEbcdic {
    bytes: Bytes,
    page: &'static CodePage,
    decoded: Cursor<String>,
}

impl Read for FromEbcdic {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.decoded.fill_buf()?.is_empty() {
            let length = self.bytes.read(out)?;
            let characters = out[..length].iter().map(|&byte| self.page.character(byte));
            // Mainframes end their lines with NEL.
            self.decoded = Cursor::new(characters.map(|it| if it == '\u{85}' { '\n' } else { it }).collect());
        }
        self.decoded.read(out)
    }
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
    let mut read = 0;
    let mut written = 0;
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
