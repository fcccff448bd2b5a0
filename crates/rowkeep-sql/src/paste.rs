//! Putting values from data into SQL so that they stay values.
//!
//! The SQL is read three times. The first reading, with a digit for each value, tells where each value stands, and so
//! how to spell it. The other two are the proof: with the real values, the SQL must have the same tokens as with
//! harmless ones. Where that fails, or the database might read the place in another way, the SQL is refused.

use std::ops::Range;

use rowkeep_core::{Piece, Result, SqlDialect, bail};

use crate::affinity::{Numeral, spell_numeral};
use crate::bind::{LABEL, takes_parameter};
use crate::literal::{escaped, text_literal};
use crate::tokens::{Kind, Token, tokens};

/// Dollar quotes that are nested deeper are not looked into.
const DEEPEST: usize = 8;

const DIGIT: &str = "0";

/// A value as it is written into the SQL, and a harmless one of the same form.
struct Spelling {
    real: String,
    harmless: String,
    /// What a text of digits was taken for, if that is a guess.
    guess: Option<&'static str>,
}

impl Spelling {
    fn within_token(real: String) -> Spelling {
        Spelling { real, harmless: DIGIT.into(), guess: None }
    }

    fn harmless(text: String) -> Spelling {
        Spelling { harmless: text.clone(), real: text, guess: None }
    }
}

pub struct Pasted {
    pub sql: String,
    pub warnings: Vec<String>,
}

/// The SQL of these pieces, in which each value from data is a number, a literal or a part of one.
pub fn paste(pieces: &[Piece], dialect: SqlDialect) -> Result<Pasted> {
    let values = pieces.iter().filter_map(|piece| match piece {
        Piece::Data { text, is_number } => Some((text, *is_number && is_numeral(text))),
        _ => None,
    });
    let (outline, places) = join(pieces, std::iter::repeat(DIGIT));
    if places.is_empty() {
        return Ok(Pasted { sql: outline, warnings: Vec::new() });
    }
    let outline_tokens = tokens(&outline, dialect);
    let mut spellings = Vec::new();
    let mut warnings = Vec::new();
    for ((text, is_number), range) in values.zip(&places) {
        let place = Place { sql: &outline, tokens: &outline_tokens, at: range.start, dialect, depth: 0 };
        let start = || ending(&outline[..range.start]);
        let spelling = match place.spell(text, is_number) {
            Ok(spelling) => spelling,
            Err(why) => bail!("a value from data can't be put safely after `{}`: {why}", start()),
        };
        warnings.extend(spelling.guess.map(|kind| {
            format!(
                "the text of digits after `{}` was taken for {kind}, and SQLite tells the two apart there; put \
                 its name in quotes for a text, or give it a type such as integer",
                start()
            )
        }));
        spellings.push(spelling);
    }
    let (real, real_places) = join(pieces, spellings.iter().map(|spelling| spelling.real.as_str()));
    let (harmless, harmless_places) = join(pieces, spellings.iter().map(|spelling| spelling.harmless.as_str()));
    let found = enclosures(&real, &real_places, dialect);
    // The form of a value must change nothing around it either, as a blank does after MySQL's `--`.
    let mut expected = enclosures(&outline, &places, dialect);
    expected.extend(spellings.iter().flat_map(|spelling| enclosures(&spelling.harmless, &[], dialect)));
    let comments = |all: &[Enclosure]| all.iter().filter(|it| it.kind == Kind::Comment).count();
    let keeps_outline = found.len() == expected.len() && comments(&found) == comments(&expected);
    if !keeps_outline || found != enclosures(&harmless, &harmless_places, dialect) {
        bail!("a value from data would change how this SQL is read; set its name apart, with blanks and no quotes");
    }
    Ok(Pasted { sql: real, warnings })
}

/// The ways in which a database may read SQL, where its own way isn't known for certain.
fn other_readings(dialect: SqlDialect) -> &'static [SqlDialect] {
    match dialect {
        SqlDialect::Generic => &[
            SqlDialect::Postgres,
            SqlDialect::MySql { ansi_quotes: true },
            SqlDialect::Sqlite,
            SqlDialect::SqlServer,
            SqlDialect::Oracle,
        ],
        // Its comments may nest.
        SqlDialect::Db2 => &[SqlDialect::Postgres],
        _ => &[],
    }
}

/// The text with these spellings for its values, and the bytes that each of them takes.
fn join<'a>(pieces: &[Piece], mut spellings: impl Iterator<Item = &'a str>) -> (String, Vec<Range<usize>>) {
    let mut sql = String::new();
    let mut places = Vec::new();
    for piece in pieces {
        if let Piece::Data { .. } = piece {
            let start = sql.len();
            sql.push_str(spellings.next().unwrap_or_default());
            places.push(start..sql.len());
        } else {
            sql.push_str(piece.text());
        }
    }
    (sql, places)
}

/// A quotation or a comment, in terms that don't depend on the lengths of the values.
#[derive(PartialEq)]
struct Enclosure {
    kind: Kind,
    start: Position,
    end: Position,
}

#[derive(PartialEq)]
enum Position {
    /// So many bytes after the end of the last of so many values.
    After { values: usize, bytes: usize },
    /// Strictly within the spelling of this value.
    Within(usize),
}

fn enclosures(sql: &str, places: &[Range<usize>], dialect: SqlDialect) -> Vec<Enclosure> {
    let position = |at: usize| {
        let values = places.partition_point(|place| place.end <= at && place.start < at);
        match places.get(values) {
            Some(place) if place.start < at => Position::Within(values),
            _ => Position::After { values, bytes: at - places[..values].last().map_or(0, |place| place.end) },
        }
    };
    let mut found = Vec::new();
    let mut pending = vec![(0..sql.len(), 0)];
    while let Some((range, depth)) = pending.pop() {
        for token in tokens(&sql[range.clone()], dialect) {
            if token.kind == Kind::Dollar && depth < DEEPEST {
                let body = body(&token);
                pending.push((range.start + body.start..range.start + body.end, depth + 1));
            }
            if !matches!(token.kind, Kind::Word | Kind::Symbol) {
                let start = position(range.start + token.start);
                found.push(Enclosure { kind: token.kind, start, end: position(range.start + token.end()) });
            }
        }
    }
    found
}

/// What stands between the tags of dollar quotes.
fn body(token: &Token) -> Range<usize> {
    let start = token.text[1..].find('$').map_or(0, |at| at + 2);
    let end = token.text[..token.text.len() - 1].rfind('$').unwrap_or(start);
    token.start + start..token.start + end
}

fn is_numeral(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    unsigned.starts_with(|letter: char| letter.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The last few characters of the last line, by which the user finds the place.
fn ending(sql: &str) -> &str {
    let line = sql.trim_end().lines().next_back().unwrap_or_default();
    line.char_indices().nth_back(30).map_or(line, |(at, _)| &line[at..]).trim_start()
}

/// Where one value stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// With a digit for each value.
    sql: &'a str,
    tokens: &'a [Token<'a>],
    at: usize,
    dialect: SqlDialect,
    /// How many dollar quotes are around `sql`.
    depth: usize,
}

/// The error is the reason for a refusal.
type Spelled = std::result::Result<Spelling, &'static str>;

impl<'a> Place<'a> {
    fn index(&self) -> usize {
        self.tokens.partition_point(|token| token.end() <= self.at)
    }

    /// The code between the start of the statement and the value's token.
    fn before(&self) -> Vec<&'a Token<'a>> {
        let statement = self.tokens[..self.index()].rsplit(|token| token.text == ";").next().unwrap_or_default();
        statement.iter().filter(|token| token.is_code()).collect()
    }

    fn spell(&self, text: &str, is_number: bool) -> Spelled {
        let Some(token) = self.tokens.get(self.index()).filter(|token| token.range().contains(&self.at)) else {
            return Err("there it would be read as the version of a comment");
        };
        if text.contains('\0') {
            return Err("it holds a NUL character");
        }
        if !is_number && !is_digits(text) {
            self.check_reading_is_sure(text)?;
        }
        match token.kind {
            Kind::Comment if is_number || is_digits(text) => Ok(Spelling::within_token(text.into())),
            Kind::Comment => Ok(Spelling::harmless(" ".into())),
            Kind::Quoted { closer, has_escapes } => self.spell_in_quotes(token, closer, has_escapes, text),
            Kind::Delimited => Ok(Spelling::within_token(text.into())),
            Kind::Dollar => self.spell_in_dollar_quotes(token, text, is_number),
            Kind::Unclosed => Err("a quote or a comment before it never ends"),
            // The blank keeps a minus before it from starting a comment.
            _ if is_number && text.starts_with('-') => Ok(Spelling::harmless(format!(" {text}"))),
            _ if is_number => Ok(Spelling::harmless(text.into())),
            _ => self.spell_alone(token, text),
        }
    }

    /// Refuses the places at which the server may be in another state than the tokenizer.
    fn check_reading_is_sure(&self, text: &str) -> std::result::Result<(), &'static str> {
        let earlier = &self.tokens[..=self.index()];
        if earlier.iter().any(|token| token.kind == Kind::Conditional) {
            return Err("whether a `/*!` comment before it is run depends on the server's version");
        }
        let own = earlier.last().map(Token::range);
        let is_elsewhere =
            |reading: &SqlDialect| !tokens(self.sql, *reading).iter().any(|token| Some(token.range()) == own);
        if other_readings(self.dialect).iter().any(is_elsewhere) {
            return Err("databases differ in how they read the quotes or comments before it");
        }
        let knows_line_ends =
            self.dialect.is_mysql() || matches!(self.dialect, SqlDialect::Postgres | SqlDialect::Sqlite);
        let has_inner_return = |token: &Token| token.text.starts_with("--") && token.text.trim_end().contains('\r');
        if !knows_line_ends && earlier.iter().any(has_inner_return) {
            return Err("a carriage return may or may not end a comment before it");
        }
        let settings = ["SQL_MODE", "NAMES", "CHARSET", "CHARACTER", "CHARACTER_SET_CLIENT", "CLIENT_ENCODING"];
        let changes_reading = earlier.split(|token| token.text == ";").any(|statement| {
            statement.iter().find(|token| token.is_code()).is_some_and(|first| first.is_any(&["SET"]))
                && statement.iter().any(|it| it.is_any(&settings) || it.is_any(&["STANDARD_CONFORMING_STRINGS"]))
        });
        let has_backslash = text.contains('\\') || self.sql[..self.at].contains('\\');
        if changes_reading && (has_backslash || !text.is_ascii()) {
            return Err("a SET statement before it changes how the server reads quoted text");
        }
        if self.dialect == SqlDialect::Generic && has_backslash {
            return Err("it is not known whether this database takes a backslash for an escape");
        }
        let continues_line = text.contains("\\\n")
            || text.contains("\\\r\n")
            || text.ends_with('\\') && self.sql[self.at + DIGIT.len()..].starts_with(['\r', '\n']);
        if self.dialect == SqlDialect::SqlServer && continues_line {
            return Err("SQL Server drops a backslash and the line break after it");
        }
        Ok(())
    }

    /// Spells text that stands outside quotes.
    fn spell_alone(&self, token: &Token, text: &str) -> Spelled {
        let before = self.before();
        let is_part_of_word = token.text != DIGIT;
        let is_count = before.last().is_some_and(|it| it.is_any(&["LIMIT", "OFFSET", "TOP", "FIRST", "NEXT"]));
        if is_digits(text) && (is_part_of_word || is_count) {
            return Ok(Spelling::harmless(text.into()));
        }
        if is_part_of_word {
            return Err("it would be part of a name, which only digits may be");
        }
        if runs_text(&before) {
            return Err("the database would run it as SQL");
        }
        if self.sql[self.at + DIGIT.len()..].starts_with('\'') {
            return Err("the quote after it would join it to another text");
        }
        let rest = self.tokens[self.index() + 1..].iter().take_while(|token| token.text != ";");
        let mut after = rest.filter(|token| token.is_code());
        let Numeral { sql, is_guess } = match self.dialect {
            SqlDialect::Sqlite => spell_numeral(text, &before, &Vec::from_iter(after.clone())),
            _ => Numeral::default(),
        };
        if let Some(number) = sql {
            return Ok(Spelling { guess: is_guess.then_some("a number"), ..Spelling::harmless(number) });
        }
        let is_bound = self.depth == 0 && takes_parameter(&before, after.next(), self.dialect);
        let label = if is_bound { LABEL } else { "" };
        let literal = text_literal(text, self.dialect);
        let prefix = literal.split('\'').next().unwrap_or_default();
        Ok(Spelling {
            real: format!(" {label}{literal}"),
            harmless: format!(" {label}{prefix}''"),
            guess: is_guess.then_some("a text"),
        })
    }

    fn spell_in_quotes(&self, token: &Token, closer: char, has_escapes: bool, text: &str) -> Spelled {
        let start = &self.sql[token.start..self.at];
        let is_unicode = self.sql[..token.start].ends_with("U&") || self.sql[..token.start].ends_with("u&");
        if is_unicode && self.tokens.iter().any(|token| token.is_any(&["UESCAPE"])) {
            return Err("UESCAPE changes how its text is read");
        }
        let has_escapes = has_escapes || is_unicode && !self.dialect.is_mysql() && self.dialect != SqlDialect::Sqlite;
        if has_escapes && ends_within_escape(start, self.dialect) {
            return Err("it would become part of the escape that the backslash starts");
        }
        if closer == ']' && self.dialect == SqlDialect::Sqlite && text.contains(']') {
            return Err("a name in brackets can't hold a `]`");
        }
        if runs_text(&self.before()) && !is_numeral(text) && !(start.ends_with("''") && is_same_in_any_quotes(text)) {
            return Err("the database would run the text around it as SQL");
        }
        Ok(Spelling::within_token(escaped(text, closer, has_escapes)))
    }

    /// Dollar quotes hold the code of a block or a function, or else text that may be anything, SQL included.
    fn spell_in_dollar_quotes(&self, token: &Token, text: &str, is_number: bool) -> Spelled {
        let body = body(token);
        if !body.contains(&self.at) || self.depth == DEEPEST {
            return Err("it stands in the tag of dollar quotes, or too deep within them");
        }
        let sql = &self.sql[body.clone()];
        let inner_tokens = tokens(sql, self.dialect);
        let inner = Place { sql, tokens: &inner_tokens, at: self.at - body.start, depth: self.depth + 1, ..*self };
        if self.holds_code() {
            return inner.spell(text, is_number);
        }
        let is_quoted = inner_tokens.get(inner.index()).is_some_and(|it| matches!(it.kind, Kind::Quoted { .. }));
        if is_number || is_digits(text) || is_quoted && is_same_in_any_quotes(text) {
            return Ok(Spelling::within_token(text.into()));
        }
        Err("these dollar quotes may hold text or SQL; end them before the name, and join the parts with ||")
    }

    /// Whether the dollar quotes here are the body of a block or a function in SQL or PL/pgSQL.
    fn holds_code(&self) -> bool {
        let before = self.before();
        let after = self.tokens[self.index()..].iter().take_while(|token| token.text != ";");
        let statement: Vec<_> = before.iter().copied().chain(after.filter(|token| token.is_code())).collect();
        let language = statement.windows(2).find(|pair| pair[0].is_any(&["LANGUAGE"])).map(|pair| pair[1]);
        let is_body = match before[..] {
            [first, ..] if first.is_any(&["DO"]) => true,
            [first, .., last] => first.is_any(&["CREATE"]) && last.is_any(&["AS"]),
            _ => false,
        };
        is_body && language.is_none_or(|name| name.is_any(&["SQL", "PLPGSQL", "'SQL'", "'PLPGSQL'"]))
    }
}

/// Whether a text after these tokens is itself run as SQL.
fn runs_text(before: &[&Token]) -> bool {
    let Some(last) = before.iter().rfind(|token| token.text != "(") else { return false };
    let starts_with = |word: &str| before[0].is_any(&[word]);
    let defines_routine = || before.iter().any(|token| token.is_any(&["FUNCTION", "PROCEDURE"]));
    last.is_any(&["EXECUTE", "EXEC", "IMMEDIATE", "SP_EXECUTESQL"])
        || last.is_any(&["DO"]) && before.len() == 1
        || last.is_any(&["FROM"]) && starts_with("PREPARE")
        || last.is_any(&["AS"]) && starts_with("CREATE") && defines_routine()
}

fn is_same_in_any_quotes(text: &str) -> bool {
    !text.contains(['\'', '"', '\\', '$'])
}

/// Whether the next character of a text that has escapes would belong to one.
fn ends_within_escape(start: &str, dialect: SqlDialect) -> bool {
    let Some((before, escape)) = start.rsplit_once('\\') else { return false };
    let is_escaped_itself = (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
    let digits = escape.strip_prefix(['x', 'u', 'U', '+']).unwrap_or(escape);
    let is_numeric = !dialect.is_mysql() && digits.len() < 8 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    !is_escaped_itself && (escape.is_empty() || is_numeric)
}
