//! Character codes, digests and phonetic keys.

use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use rowkeep_core::names::excerpt;
use rphonetic::{Encoder, Metaphone};

use super::{Built, Call, Family, Function, Want};
use crate::frame::{RowResult, row_error};
use crate::node::Node;
use crate::types::Type;
use crate::vector::{bytes, integers, texts};

const DIGITS: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";

pub static FAMILY: Family = Family {
    title: "Codes and digests",
    introduction: "Text is hashed and encoded as UTF-8.",
    functions: &[
        Function {
            signature: "ASCII(text)",
            description: "The Unicode number of the first character, or 0 for the empty text.",
            examples: &[("ASCII('a')", "97"), ("ASCII(NULL)", "NULL")],
            build: first_code,
        },
        Function {
            signature: "CHRCODE(text)",
            description: "The same as ASCII.",
            examples: &[("CHRCODE('€')", "8364"), ("CHRCODE(NULL)", "NULL")],
            build: first_code,
        },
        Function {
            signature: "CHR(code)",
            description: "The character with this Unicode number. It is the way to write a single quote.",
            examples: &[
                ("'it' || CHR(39) || 's'", "it's"),
                ("CHR(NULL)", "NULL"),
                ("CHR(-1)", "error: no character has the code -1"),
            ],
            build: |call| {
                call.want(&[Want::Whole])?.gives(Type::Text, |args, frame| {
                    let code = integers(&args[0]);
                    frame.map_text(args, |row, out| {
                        let letter = u32::try_from(code(row)).ok().and_then(char::from_u32);
                        out.push(letter.ok_or_else(|| format!("no character has the code {}", code(row)))?);
                        Ok(())
                    })
                })
            },
        },
        Function {
            signature: "MD5(value)",
            description: "The MD5 digest of text or binary, as 32 small hexadecimal digits.",
            examples: &[("MD5('')", "d41d8cd98f00b204e9800998ecf8427e"), ("MD5(NULL)", "NULL")],
            build: |call| {
                encode(call, |bytes, out| {
                    let nibbles = Md5::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
                    out.extend(nibbles.map(|nibble| char::from(DIGITS[usize::from(nibble)])));
                })
            },
        },
        Function {
            signature: "CRC32(value)",
            description: "The checksum of text or binary that zip files use, from 0 to 4294967295.",
            examples: &[("CRC32('123456789')", "3421780262"), ("CRC32(NULL)", "NULL")],
            build: |call| {
                call.want(&[Want::Bytes])?.gives(Type::INTEGER, |args, frame| {
                    let value = bytes(&args[0]);
                    frame.map(args, |row| Ok(i64::from(crc32fast::hash(value(row)))))
                })
            },
        },
        Function {
            signature: "ENC_BASE64(value)",
            description: "Text or binary in Base64, on one line.",
            examples: &[("ENC_BASE64('row')", "cm93"), ("ENC_BASE64(NULL)", "NULL")],
            build: |call| encode(call, |bytes, out| BASE64_STANDARD.encode_string(bytes, out)),
        },
        Function {
            signature: "DEC_BASE64(text)",
            description: "The binary value that Base64 text stands for.",
            examples: &[
                ("DEC_BASE64('cm93')", r"\x726f77"),
                ("DEC_BASE64(NULL)", "NULL"),
                ("DEC_BASE64('?')", "error: '?' is not Base64"),
            ],
            build: decode_base64,
        },
        Function {
            signature: "CONVERT_BASE(digits, from, to)",
            description: "Respells a whole number of up to 128 bits, without a sign, between bases from 2 to 36.",
            examples: &[
                ("CONVERT_BASE('255', 10, 16)", "FF"),
                ("CONVERT_BASE(NULL, 2, 10)", "NULL"),
                ("CONVERT_BASE('12', 2, 10)", "error: '12' is not a number of up to 128 bits in base 2"),
            ],
            build: |call| {
                call.want(&[Want::Text, Want::Whole])?.gives(Type::Text, |args, frame| {
                    let digits = texts(&args[0]);
                    let from = integers(&args[1]);
                    let to = integers(&args[2]);
                    frame.map_text(args, |row, out| convert_base(digits(row), from(row), to(row), out))
                })
            },
        },
        Function {
            signature: "SOUNDEX(text)",
            description: "A letter and three digits that English names of like sound share. Only A to Z count, and text \
                          with none of them gives NULL.",
            examples: &[("SOUNDEX('Robert')", "R163"), ("SOUNDEX('Rupert')", "R163"), ("SOUNDEX('42')", "NULL")],
            build: |call| {
                call.want(&[Want::Text])?.gives(Type::Text, |args, frame| {
                    let text = texts(&args[0]);
                    frame.map_optional_text(args, |row, out| Ok(soundex(text(row), out)))
                })
            },
        },
        Function {
            signature: "METAPHONE(text [, length])",
            description: "The classic Metaphone key for how English text sounds, cut to the length if that is positive. \
                          Only A to Z count, and text with none of them gives NULL.",
            examples: &[("METAPHONE('Knight')", "NT"), ("METAPHONE('Philips', 3)", "FLP"), ("METAPHONE(NULL)", "NULL")],
            build: metaphone,
        },
    ],
};

fn first_code(call: Call) -> Built {
    call.want(&[Want::Text])?.gives(Type::Integer(7), |args, frame| {
        let text = texts(&args[0]);
        frame.map(args, |row| Ok(text(row).chars().next().map_or(0, |letter| letter as i64)))
    })
}

fn encode(call: Call, write: fn(&[u8], &mut String)) -> Built {
    call.want(&[Want::Bytes])?.gives(Type::Text, move |args, frame| {
        let value = bytes(&args[0]);
        frame.map_text(args, |row, out| {
            write(value(row), out);
            Ok(())
        })
    })
}

fn decode_base64(call: Call) -> Built {
    call.want(&[Want::Text])?.gives(Type::Binary, |args, frame| {
        let text = texts(&args[0]);
        let mut values = BinaryViewBuilder::with_capacity(frame.rows());
        let mut decoded = Vec::new();
        let mut misfits = Vec::new();
        for (row, is_live) in frame.live_with(args).iter().enumerate() {
            decoded.clear();
            let is_decoded = is_live && BASE64_STANDARD.decode_vec(text(row).trim(), &mut decoded).is_ok();
            if is_live && !is_decoded {
                misfits.push(row_error(row, format!("'{}' is not Base64", excerpt(text(row)))));
            }
            values.append_option(is_decoded.then_some(&decoded));
        }
        frame.report(misfits);
        Ok(Arc::new(values.finish()))
    })
}

fn convert_base(digits: &str, from: i64, to: i64, out: &mut String) -> RowResult<()> {
    if let Some(base) = [from, to].iter().find(|base| !(2..=36).contains(*base)) {
        return Err(format!("a base must be from 2 to 36, not {base}"));
    }
    let mut value = u128::from_str_radix(digits.trim(), from as u32)
        .map_err(|_| format!("'{}' is not a number of up to 128 bits in base {from}", excerpt(digits)))?;
    while value > 0 || out.is_empty() {
        out.insert(0, char::from(DIGITS[(value % to as u128) as usize].to_ascii_uppercase()));
        value /= to as u128;
    }
    Ok(())
}

fn soundex(text: &str, out: &mut String) -> bool {
    const CODES: &[u8; 26] = b"01230120022455012623010202";
    let mut previous = b'0';
    for letter in text.bytes().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_uppercase()) {
        let code = CODES[usize::from(letter - b'A')];
        if out.is_empty() {
            out.push(letter.into());
        } else if code != b'0' && code != previous && out.len() < 4 {
            out.push(code.into());
        }
        previous = code;
    }
    let has_letters = !out.is_empty();
    out.push_str(&"0000"[out.len()..]);
    has_letters
}

fn metaphone(call: Call) -> Built {
    /// The encoder's time grows with the square of the length, and no name is this long.
    const MOST_LETTERS: usize = 1000;
    call.or(1, Node::integer(0)).want(&[Want::Text, Want::Whole])?.gives(Type::Text, |args, frame| {
        let text = texts(&args[0]);
        let length = integers(&args[1]);
        let encoder = Metaphone::new(None);
        frame.map_optional_text(args, |row, out| {
            out.extend(text(row).chars().filter(char::is_ascii_alphabetic).take(MOST_LETTERS));
            if out.is_empty() {
                return Ok(false);
            }
            *out = encoder.encode(out);
            out.truncate(if length(row) > 0 { length(row) as usize } else { usize::MAX });
            Ok(true)
        })
    })
}
