//! Sets up `sqlparser`'s tokenizer to find quotes and comments exactly where each database does.
//!
//! Only the kinds and the places of its tokens are used. So where it differs from a server, it is given a copy of the
//! SQL in which the characters that would mislead it are replaced, one for one.

use std::any::TypeId;

use rowkeep_core::SqlDialect;
use sqlparser::dialect::{Dialect, PostgreSqlDialect};
use sqlparser::tokenizer::{TokenWithSpan, Tokenizer};

/// The library's own dialects lean toward accepting SQL: all of them but SQLite's read dollar quotes, for example.
#[derive(Debug)]
struct Rules(SqlDialect);

impl Dialect for Rules {
    /// The tokenizer ends a `--` comment at a carriage return only for this type.
    fn dialect(&self) -> TypeId {
        if self.0 == SqlDialect::Postgres { TypeId::of::<PostgreSqlDialect>() } else { TypeId::of::<Rules>() }
    }

    /// A `$` that starts a name starts no dollar quote.
    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_ascii_alphabetic()
            || letter == '_'
            || !letter.is_ascii()
            || letter == '$' && self.0 != SqlDialect::Postgres
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        self.is_identifier_start(letter) || letter.is_ascii_digit() || letter == '$'
    }

    fn is_delimited_identifier_start(&self, letter: char) -> bool {
        match letter {
            '"' => self.0 != SqlDialect::MySql { ansi_quotes: false },
            '`' => self.0.is_mysql() || self.0 == SqlDialect::Sqlite,
            '[' => matches!(self.0, SqlDialect::Sqlite | SqlDialect::SqlServer),
            _ => false,
        }
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        self.0.is_mysql()
    }

    fn supports_string_escape_constant(&self) -> bool {
        self.0 == SqlDialect::Postgres
    }

    fn supports_quote_delimited_string(&self) -> bool {
        self.0 == SqlDialect::Oracle
    }

    fn supports_nested_comments(&self) -> bool {
        matches!(self.0, SqlDialect::Postgres | SqlDialect::SqlServer)
    }

    fn supports_unterminated_block_comments(&self) -> bool {
        self.0 == SqlDialect::Sqlite
    }

    fn supports_hash_comment(&self) -> bool {
        self.0.is_mysql()
    }

    fn requires_single_line_comment_whitespace(&self) -> bool {
        self.0.is_mysql()
    }
}

/// The tokens up to the first quote or comment that never ends.
pub fn tokenize(masked: &[char], dialect: SqlDialect) -> Vec<TokenWithSpan> {
    let text: String = masked.iter().collect();
    let mut tokens = Vec::new();
    // The caller sees an error by the text that no token covers.
    let _ = Tokenizer::new(&Rules(dialect), &text).tokenize_with_location_into_buf(&mut tokens);
    tokens
}

/// The characters that the tokenizer is to read in place of the SQL's.
pub fn mask(sql: &str, dialect: SqlDialect) -> Vec<char> {
    let mut masked: Vec<char> = Vec::with_capacity(sql.len());
    let mut blank_until = 0;
    for (at, letter) in sql.char_indices() {
        let before = masked.last().copied().unwrap_or(' ');
        let opener = if dialect.is_mysql() { conditional_opener(&sql[at..]) } else { None };
        masked.push(match (letter, opener) {
            _ if at < blank_until => ' ',
            // The tokenizer would give wrong places for what such a comment holds, so only its opener is hidden.
            (_, Some(length)) => {
                blank_until = at + length;
                '\x05'
            }
            // It takes `|/` and `#-` for operators, even where a comment starts with their second character.
            ('|', _) => '\x01',
            ('#', _) if !dialect.is_mysql() => '\x02',
            // It refuses `._`, and makes one token of `?1`.
            ('.', _) => '\x03',
            ('?', _) => '\x04',
            // It refuses some numeric escapes that PostgreSQL takes, such as the bytes of UTF-8.
            ('x' | 'u' | 'U' | '0'..='7', _) if before == '\\' && dialect == SqlDialect::Postgres => 'z',
            // It lets a backslash escape within `x'…'` in every dialect.
            ('x' | 'X', _) if sql[at + 1..].starts_with('\'') && dialect != SqlDialect::Oracle => 'z',
            // MySQL's `--` starts a comment before any control character.
            _ if letter.is_ascii_control() && letter != '\n' && dialect.is_mysql() => ' ',
            ('\u{feff}', _) if !before.is_alphanumeric() => ' ',
            // To the servers every character past ASCII is a letter, so each sign stands as an ideograph.
            _ if !letter.is_ascii() && !letter.is_alphanumeric() => {
                char::from_u32(0x4e00 + u32::from(letter) % 0x5000).unwrap_or('z')
            }
            _ => letter,
        });
    }
    masked
}

/// The length of `/*!` or `/*M!` and the version after it, with which MySQL opens a comment that may be run.
pub fn conditional_opener(sql: &str) -> Option<usize> {
    let rest = sql.strip_prefix("/*!").or(sql.strip_prefix("/*M!"))?;
    Some(sql.len() - rest.trim_start_matches(|letter: char| letter.is_ascii_digit()).len())
}
