//! The rules for records once more, a byte at a time and with the whole file at hand.

use rowkeep_core::Cause;

pub type Row = Result<Vec<Option<String>>, Cause>;

pub struct Model {
    pub delimiter: &'static str,
    pub has_escape: bool,
    pub width: usize,
    pub max_record: usize,
}

#[derive(Default)]
struct Attempt {
    fields: Vec<Option<Vec<u8>>>,
    /// The end of the line on which the attempt ended.
    end: usize,
    first_quoted_break: Option<usize>,
    is_broken: bool,
}

fn is_break(byte: &u8) -> bool {
    b"\r\n".contains(byte)
}

fn break_length(rest: &[u8]) -> usize {
    if rest.starts_with(b"\r\n") { 2 } else { 1 }
}

impl Model {
    /// Each record's line, text and row.
    pub fn read(&self, file: &[u8]) -> Vec<(u64, Vec<u8>, Row)> {
        let mut records = Vec::new();
        let mut start = 0;
        while start < file.len() {
            let breaks = (0..start).filter(|&at| is_break(&file[at]) && !file[at..].starts_with(b"\r\n")).count();
            let rest = &file[start..];
            let Attempt { fields, mut end, first_quoted_break, is_broken } = self.attempt(rest);
            let is_stray = first_quoted_break.is_some() && fields.len() != self.width;
            let is_blank = fields.iter().all(Option::is_none) || rest[..end].iter().all(|&byte| byte == b' ');
            let row = if is_broken || is_stray || end > self.max_record {
                end = first_quoted_break.unwrap_or(end);
                Some(Err(Cause::MalformedRecord))
            } else if is_blank {
                None
            } else if str::from_utf8(&rest[..end]).is_err() || rest[..end].contains(&0) {
                Some(Err(Cause::BadEncoding))
            } else if fields.len() != self.width {
                Some(Err(Cause::FieldCount))
            } else {
                Some(Ok(fields.into_iter().map(|field| field.map(|bytes| String::from_utf8(bytes).unwrap())).collect()))
            };
            records.extend(row.map(|row| (breaks as u64 + 1, rest[..end.min(self.max_record)].to_vec(), row)));
            start += end + break_length(&rest[end..]);
        }
        records
    }

    fn attempt(&self, text: &[u8]) -> Attempt {
        let delimiter = self.delimiter.as_bytes();
        let mut attempt = Attempt { fields: vec![None], ..Attempt::default() };
        let mut at = 0;
        let mut in_quotes = false;
        let mut is_closed = false;
        while let Some(&byte) = text.get(at) {
            let rest = &text[at..];
            let field = attempt.fields.last_mut().unwrap();
            let protected = rest.get(1).filter(|&next| b"\"\\\r\n".contains(next) || *next == delimiter[0]);
            let (value, length): (&[u8], _) = if is_break(&byte) {
                if !in_quotes || at > self.max_record {
                    break;
                }
                attempt.first_quoted_break.get_or_insert(at);
                (&rest[..break_length(rest)], break_length(rest))
            } else if !in_quotes && rest.starts_with(delimiter) {
                attempt.fields.push(None);
                at += delimiter.len();
                is_closed = false;
                continue;
            } else if is_closed {
                attempt.is_broken = true;
                break;
            } else if byte == b'\\' && self.has_escape && protected.is_some() {
                if protected.is_some_and(is_break) && (in_quotes || at + 1 > self.max_record) {
                    (b"", 1)
                } else {
                    (&rest[1..=break_length(&rest[1..])], 1 + break_length(&rest[1..]))
                }
            } else if in_quotes && rest.starts_with(b"\"\"") {
                (b"\"", 2)
            } else if byte == b'"' && (in_quotes || field.is_none()) {
                is_closed = in_quotes;
                in_quotes = !in_quotes;
                (b"", 1)
            } else {
                (&rest[..1], 1)
            };
            field.get_or_insert_default().extend(value);
            at += length;
        }
        attempt.is_broken |= in_quotes;
        attempt.end = at + text[at..].iter().take_while(|byte| !is_break(byte)).count();
        attempt
    }
}
