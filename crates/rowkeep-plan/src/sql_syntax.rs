//! Where quotations and comments begin and end in SQL.

use rowkeep_core::Database;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Standard,
    /// Backslashes escape within quotes, `#` starts a comment, and `--` does so only before a blank.
    MySql,
}

impl Syntax {
    pub fn of(database: &dyn Database) -> Syntax {
        if database.has_mysql_syntax() { Syntax::MySql } else { Syntax::Standard }
    }

    /// The text as it must stand within quotes, but for the quotes in it.
    pub fn escaped(self, text: &str) -> String {
        if self == Syntax::MySql { text.replace('\\', "\\\\") } else { text.into() }
    }

    /// If a quotation or a comment starts `sql`: what ends it, and its length unless it never ends.
    pub fn enclosure(self, sql: &str) -> Option<(&'static str, Option<usize>)> {
        let is_mysql = self == Syntax::MySql;
        let (opening, closing) = match sql.as_bytes() {
            [b'\'', ..] => (1, "'"),
            [b'"', ..] => (1, "\""),
            [b'`', ..] => (1, "`"),
            [b'#', ..] if is_mysql => (1, "\n"),
            [b'-', b'-', next, ..] if *next == b' ' || next.is_ascii_control() => (2, "\n"),
            [b'-', b'-', ..] if !is_mysql => (2, "\n"),
            [b'/', b'*', ..] => (2, "*/"),
            _ => return None,
        };
        let (escapes, mut at) = (is_mysql && matches!(closing, "'" | "\""), opening);
        while let Some(rest @ [first, ..]) = sql.as_bytes().get(at..) {
            if rest.starts_with(closing.as_bytes()) {
                return Some((closing, Some(at + closing.len())));
            }
            at += if escapes && *first == b'\\' { 2 } else { 1 };
        }
        Some((closing, None))
    }

    /// What would end the quotation or the comment that is open at the end of `sql`.
    pub fn open_at_end(self, mut sql: &str) -> Option<&'static str> {
        while let Some(letter) = sql.chars().next() {
            sql = match self.enclosure(sql) {
                None => &sql[letter.len_utf8()..],
                Some((_, Some(length))) => &sql[length..],
                Some((closing, None)) => return Some(closing),
            };
        }
        None
    }
}
