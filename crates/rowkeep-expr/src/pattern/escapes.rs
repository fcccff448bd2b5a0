//! What follows a backslash, where it stands for a character or a set of them.

use regex_syntax::hir::ClassUnicode;

use super::classes::{HORIZONTAL_SPACE, negated_if, property, set};
use super::parser::Parser;
use crate::frame::RowResult;

pub enum Escape {
    Letter(char),
    Set(ClassUnicode),
}

fn numbered(digits: &str, radix: u32) -> RowResult<char> {
    let code = u32::from_str_radix(digits.trim(), radix).ok().filter(|_| !digits.contains('+'));
    code.and_then(char::from_u32).ok_or_else(|| format!("'{digits}' is not the number of a character"))
}

impl<'a> Parser<'a> {
    pub fn escape(&mut self, in_class: bool) -> RowResult<Escape> {
        let octal_digits = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        // Outside a class, a shorter number is a back-reference.
        if self.rest.starts_with('0') || octal_digits == 3 || in_class && octal_digits > 0 {
            return numbered(self.digits(8, 3), 8).map(Escape::Letter);
        }
        let letter = self.take().ok_or("it ends in a backslash")?;
        let named = |positive: &str| Ok(Escape::Set(negated_if(letter.is_ascii_uppercase(), set(positive)?)));
        Ok(Escape::Letter(match letter {
            'd' | 'D' => return named(r"\d"),
            'w' | 'W' => return named(r"\w"),
            's' | 'S' => return named(r"\s"),
            'h' | 'H' => return named(HORIZONTAL_SPACE),
            'v' | 'V' => return named(r"[\n-\r\x85\u2028\u2029]"),
            'p' | 'P' => {
                let name = if self.eat("{") { self.take_until('}')?.into() } else { String::from_iter(self.take()) };
                return Ok(Escape::Set(negated_if(letter == 'P', property(&name, self.flags.ignores_case)?)));
            }
            'N' if self.eat("{U+") => numbered(self.take_until('}')?, 16)?,
            'N' if !in_class && !self.starts_name() => return named(r"\n"),
            'a' => '\x07',
            'b' => '\x08',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'c' => match self.take() {
                Some(key @ ' '..='~') if key != '{' => char::from(key.to_ascii_uppercase() as u8 ^ 0x40),
                _ => return Err(r"\c needs a letter after it".into()),
            },
            'o' if self.eat("{") => numbered(self.take_until('}')?, 8)?,
            'x' | 'u' | 'U' if self.eat("{") => numbered(self.take_until('}')?, 16)?,
            'x' => numbered(&format!("0{}", self.digits(16, 2)), 16)?,
            // Perl's patterns have no meaning for these two, and Java's and Python's are widely used.
            'u' | 'U' => {
                let length = if letter == 'u' { 4 } else { 8 };
                let digits = self.digits(16, length);
                if digits.len() < length {
                    return Err(format!(r"\{letter} needs {length} hexadecimal digits"));
                }
                numbered(digits, 16)?
            }
            '1'..='9' | 'g' | 'k' => return Err("back-references are not supported".into()),
            'R' => return Err(r"\R is not supported; write (?:\r\n|\v)".into()),
            _ if letter.is_ascii_alphabetic() => return Err(format!(r"\{letter} is not supported here")),
            _ => letter,
        }))
    }

    /// Whether braces follow that hold a character's name rather than counts.
    fn starts_name(&mut self) -> bool {
        let rest = self.rest;
        let is_name = rest.starts_with('{') && self.bounds() == Ok(None);
        self.rest = rest;
        is_name
    }

    fn digits(&mut self, radix: u32, most: usize) -> &'a str {
        let length = self.rest.chars().take(most).take_while(|letter| letter.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        digits
    }
}
