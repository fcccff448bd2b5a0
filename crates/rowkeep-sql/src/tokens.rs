//! The tokens of SQL, each with its place in the text.

use std::ops::Range;

use rowkeep_core::SqlDialect;
use sqlparser::tokenizer::{Token as Raw, Whitespace};

use crate::tokenizer::{conditional_opener, mask, tokenize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A keyword, a name without quotes, or a number.
    Word,
    Symbol,
    Comment,
    /// The opener of a MySQL comment that is run or not by the server's version. What it holds is read as code.
    Conditional,
    /// Text or a name, in which the closing character is written twice.
    Quoted {
        closer: char,
        has_escapes: bool,
    },
    /// Oracle's `q'[…]'`, in which nothing can be escaped.
    Delimited,
    /// PostgreSQL's `$tag$…$tag$`.
    Dollar,
    /// The rest of the SQL, from a quote or a comment that never ends.
    Unclosed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token<'a> {
    pub kind: Kind,
    /// In bytes.
    pub start: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Comment | Kind::Conditional)
    }

    /// Whether it is one of these words or symbols, in any letter case.
    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.text.eq_ignore_ascii_case(text))
    }
}

/// Every token but blanks.
pub fn tokens(sql: &str, dialect: SqlDialect) -> Vec<Token<'_>> {
    let mut masked = mask(sql, dialect);
    loop {
        let tokens = tokens_of_masked(sql, &masked, dialect);
        let Some(gap) = continuation(sql, &tokens).filter(|_| dialect == SqlDialect::Postgres) else { return tokens };
        for ((at, _), letter) in sql.char_indices().zip(&mut masked) {
            if gap.contains(&at) {
                *letter = ' ';
            }
        }
    }
}

/// PostgreSQL goes on with an `E'…'` text, escapes and all, at a quote on a later line. This finds the first such gap,
/// with the quotes on both sides.
fn continuation(sql: &str, tokens: &[Token]) -> Option<Range<usize>> {
    let code: Vec<_> = tokens.iter().filter(|token| !token.text.starts_with("--")).collect();
    let pair = code.windows(2).find(|pair| {
        pair[0].kind == Kind::Quoted { closer: '\'', has_escapes: true }
            && pair[1].text.starts_with('\'')
            && sql[pair[0].end()..pair[1].start].contains(['\n', '\r'])
    })?;
    Some(pair[0].end() - 1..pair[1].start + 1)
}

fn tokens_of_masked<'a>(sql: &'a str, masked: &[char], dialect: SqlDialect) -> Vec<Token<'a>> {
    // The tokenizer gives places as lines and columns of characters.
    let breaks = masked.iter().enumerate().filter(|(_, letter)| **letter == '\n');
    let line_starts: Vec<usize> = [0].into_iter().chain(breaks.map(|(at, _)| at + 1)).collect();
    let offsets: Vec<usize> = sql.char_indices().map(|(at, _)| at).chain([sql.len()]).collect();
    let mut tokens = Vec::new();
    let mut start = 0;
    for raw in tokenize(masked, dialect) {
        let end = offsets[line_starts[raw.span.end.line as usize - 1] + raw.span.end.column as usize - 1];
        if let Some(kind) = kind(&raw.token, &sql[start..], dialect) {
            tokens.push(Token { kind, start, text: &sql[start..end] });
        }
        start = end;
    }
    if start < sql.len() {
        tokens.push(Token { kind: Kind::Unclosed, start, text: &sql[start..] });
    }
    tokens
}

/// `rest` is the SQL from the token's start on. Blanks have no kind.
fn kind(raw: &Raw, rest: &str, dialect: SqlDialect) -> Option<Kind> {
    Some(match raw {
        Raw::Whitespace(Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_)) => Kind::Comment,
        Raw::Whitespace(_) => return None,
        Raw::Word(word) => match word.quote_style {
            None => Kind::Word,
            Some('[') => Kind::Quoted { closer: ']', has_escapes: false },
            Some(closer) => Kind::Quoted { closer, has_escapes: false },
        },
        Raw::Number(..) => Kind::Word,
        Raw::HexStringLiteral(_) if rest.starts_with('0') => Kind::Word,
        Raw::SingleQuotedString(_)
        | Raw::NationalStringLiteral(_)
        | Raw::HexStringLiteral(_)
        | Raw::SingleQuotedByteStringLiteral(_) => Kind::Quoted { closer: '\'', has_escapes: dialect.is_mysql() },
        Raw::DoubleQuotedString(_) | Raw::DoubleQuotedByteStringLiteral(_) => {
            Kind::Quoted { closer: '"', has_escapes: dialect.is_mysql() }
        }
        Raw::EscapedStringLiteral(_) => Kind::Quoted { closer: '\'', has_escapes: true },
        Raw::QuoteDelimitedStringLiteral(_) | Raw::NationalQuoteDelimitedStringLiteral(_) => Kind::Delimited,
        Raw::DollarQuotedString(_) => Kind::Dollar,
        _ if dialect.is_mysql() && conditional_opener(rest).is_some() => Kind::Conditional,
        _ => Kind::Symbol,
    })
}
