//! The members of one JSON object, as slices of its line. `serde_json` reads nested values and words the errors;
//! the flat part is scanned here, since numbers have to keep their digits and escapes must not allocate.

use serde::de::IgnoredAny;

/// A string as it is written between its quotes.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub text: &'a str,
    pub has_escapes: bool,
}

#[derive(Clone, Copy)]
pub enum Json<'a> {
    Null,
    Number(&'a str),
    String(Written<'a>),
    /// `true`, `false`, an array or an object.
    Other(&'a str),
}

/// Every method gives `None` where the line is not what it should be.
pub struct Members<'a> {
    line: &'a str,
    at: usize,
    is_first: bool,
}

impl<'a> Members<'a> {
    #[inline(always)]
    pub fn of(line: &'a str) -> Option<Members<'a>> {
        let mut members = Members { line, at: 0, is_first: true };
        members.take(b'{').then_some(members)
    }

    /// Passes the comma before a member, or else the end of the object and of the line.
    #[inline(always)]
    pub fn has_more(&mut self) -> Option<bool> {
        if self.take(b'}') {
            return self.peek().is_none().then_some(false);
        }
        (std::mem::take(&mut self.is_first) || self.take(b',')).then_some(true)
    }

    /// Passes the key if it is written exactly so, with its quotes and its colon.
    #[inline(always)]
    pub fn has_key(&mut self, written: &[u8]) -> bool {
        let is_there = self.peek().is_some() && self.rest().starts_with(written);
        self.at += if is_there { written.len() } else { 0 };
        is_there
    }

    pub fn key(&mut self) -> Option<Written<'a>> {
        let key = self.take(b'"').then(|| self.string())??;
        self.take(b':').then_some(key)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Option<Json<'a>> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => {
                self.at += 1;
                self.string().map(Json::String)
            }
            b'-' | b'0'..=b'9' => self.number().and_then(|()| self.line.get(start..self.at)).map(Json::Number),
            b'[' | b'{' => {
                let mut values = serde_json::Deserializer::from_str(self.line.get(start..)?).into_iter::<IgnoredAny>();
                values.next()?.ok()?;
                self.at += values.byte_offset();
                self.line.get(start..self.at).map(Json::Other)
            }
            _ => {
                let word =
                    ["null", "true", "false"].into_iter().find(|word| self.rest().starts_with(word.as_bytes()))?;
                self.at += word.len();
                Some(if first == b'n' { Json::Null } else { Json::Other(word) })
            }
        }
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.line.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The next byte that is no white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.line.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.at += usize::from(is_there);
        is_there
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Written<'a>> {
        let start = self.at;
        let mut has_escapes = false;
        loop {
            self.at += ordinary_bytes(self.rest());
            match self.rest().first()? {
                b'"' => {
                    self.at += 1;
                    return Some(Written { text: self.line.get(start..self.at - 1)?, has_escapes });
                }
                b'\\' => (self.at, has_escapes) = (self.at + 2, true),
                _ => return None,
            }
        }
    }

    #[inline(always)]
    fn number(&mut self) -> Option<()> {
        self.one_of(b"-");
        if !self.one_of(b"0") {
            self.digits()?;
        }
        if self.one_of(b".") {
            self.digits()?;
        }
        if self.one_of(b"eE") {
            self.one_of(b"+-");
            self.digits()?;
        }
        Some(())
    }

    #[inline(always)]
    fn one_of<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let is_there = self.rest().first().is_some_and(|next| bytes.iter().any(|byte| byte == next));
        self.at += usize::from(is_there);
        is_there
    }

    #[inline(always)]
    fn digits(&mut self) -> Option<()> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        (count > 0).then_some(())
    }
}

/// How many bytes come before a quote, a backslash or a control character. It looks at eight at a time.
#[inline(always)]
fn ordinary_bytes(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // The top bit is set in the first byte that is below the limit; later bits mean nothing.
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & ONES << 7;
    let (words, tail) = bytes.as_chunks();
    for (at, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = equal(b'"') | equal(b'\\') | below(word, b' ');
        if found != 0 {
            return at * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

impl<'a> Written<'a> {
    /// What it means, in `scratch` if it has escapes; `None` if one of those is faulty.
    #[inline(always)]
    pub fn value<'b>(self, scratch: &'b mut String) -> Option<&'b str>
    where
        'a: 'b,
    {
        if self.has_escapes { unescape(self.text, scratch).map(|()| scratch.as_str()) } else { Some(self.text) }
    }
}

fn unescape(mut text: &str, out: &mut String) -> Option<()> {
    let unit = |text: &str| text.get(..4)?.chars().try_fold(0, |sum: u16, it| Some(sum << 4 | it.to_digit(16)? as u16));
    out.clear();
    while let Some(at) = text.bytes().position(|byte| byte == b'\\') {
        let rest = text.get(at + 2..)?;
        let (character, used) = match text.as_bytes()[at + 1] {
            byte @ (b'"' | b'\\' | b'/') => (byte.into(), 0),
            b'b' => ('\u{8}', 0),
            b'f' => ('\u{c}', 0),
            b'n' => ('\n', 0),
            b'r' => ('\r', 0),
            b't' => ('\t', 0),
            b'u' => {
                let first = unit(rest)?;
                let second = rest[4..].strip_prefix("\\u").and_then(unit);
                let character = char::decode_utf16([first].into_iter().chain(second)).next()?.ok()?;
                (character, if character.len_utf16() == 2 { 10 } else { 4 })
            }
            _ => return None,
        };
        out.push_str(&text[..at]);
        out.push(character);
        text = &rest[used..];
    }
    out.push_str(text);
    Some(())
}
