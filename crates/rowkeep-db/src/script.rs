//! Reads just enough SQL to tell keywords from quoted text and comments.

use rowkeep_core::{Result, bail};

/// The ways in which databases differ in hiding a keyword.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// `$tag$…$tag$` and `E'…\'…'`.
    pub extended_strings: bool,
    pub nested_comments: bool,
    /// `[name]` and `` `name` ``.
    pub bracketed_names: bool,
    /// What ends a `--` comment.
    pub line_ends: &'static [char],
    /// The objects whose `CREATE` may hold statements, up to an `END`.
    pub objects_with_bodies: &'static [&'static str],
    /// The words after which those statements start.
    pub body_opener: &'static [&'static str],
    /// `\'` within any quotes, `` `name` ``, `#` comments, `--` only before a blank, and `/*! … */` that is run.
    pub mysql_syntax: bool,
    /// The first words of the statements that commit the transaction without saying so.
    pub committing: &'static [&'static str],
}

impl Dialect {
    pub const STANDARD: Dialect = Dialect {
        extended_strings: false,
        nested_comments: false,
        bracketed_names: false,
        line_ends: &['\n'],
        objects_with_bodies: &[],
        body_opener: &["BEGIN"],
        mysql_syntax: false,
        committing: &[],
    };

    pub const MYSQL: Dialect = Dialect {
        mysql_syntax: true,
        committing: &[
            "ALTER",
            "ANALYZE",
            "CACHE",
            "CHANGE",
            "CHECK",
            "CREATE",
            "DROP",
            "FLUSH",
            "GRANT",
            "INSTALL",
            "LOCK",
            "OPTIMIZE",
            "RENAME",
            "REPAIR",
            "RESET",
            "REVOKE",
            "STOP",
            "TRUNCATE",
            "UNINSTALL",
            "UNLOCK",
            "XA",
        ],
        ..Dialect::STANDARD
    };
}

/// Refuses a script that would begin or end a transaction.
pub fn check(script: &str, dialect: Dialect) -> Result<()> {
    if script.contains('\0') {
        bail!("the SQL holds a NUL character; save it as UTF-8");
    }
    let tokens = tokens(script, dialect);
    let tokens: Vec<&str> = tokens.iter().map(String::as_str).collect();
    let mut in_body = false;
    for statement in tokens.split(|token| *token == ";") {
        match statement {
            ["END", ..] if in_body => in_body = false,
            ["ROLLBACK", "TO", ..] | ["ROLLBACK", _, "TO", ..] => {}
            [word @ ("BEGIN" | "START" | "COMMIT" | "END" | "ROLLBACK" | "ABORT"), ..]
            | [word @ "PREPARE", "TRANSACTION", ..] => {
                bail!("the SQL has a {word} statement; remove it, as the SQL runs inside the load's own transaction")
            }
            ["CREATE" | "DROP", "TEMPORARY", "TABLE", ..] | ["CREATE", "OR", "REPLACE", "TEMPORARY", "TABLE", ..] => {}
            [word, ..] if dialect.committing.contains(word) => {
                let remedy = if *word == "TRUNCATE" { "use DELETE" } else { "run it before or after the load" };
                bail!("the SQL's {word} statement would make this database commit the load halfway; {remedy}")
            }
            ["CREATE", "OR", "REPLACE", object, rest @ ..]
            | ["CREATE", "TEMP" | "TEMPORARY", object, rest @ ..]
            | ["CREATE", object, rest @ ..]
                if dialect.objects_with_bodies.contains(object) =>
            {
                let opener = dialect.body_opener;
                let opens = rest.windows(opener.len()).any(|words| words == opener);
                in_body = opens && !rest.strip_suffix(&["END"]).is_some_and(|rest| rest.ends_with(opener));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The words in upper case and the punctuation. Anything quoted is just its first character.
pub fn tokens(sql: &str, dialect: Dialect) -> Vec<String> {
    placed_tokens(sql, dialect).into_iter().map(|(_, token)| token).collect()
}

/// The statements of a script, for a database that takes one at a time.
pub fn statements(script: &str, dialect: Dialect) -> Vec<&str> {
    let (mut statements, mut start) = (Vec::new(), 0);
    for tokens in placed_tokens(script, dialect).split_inclusive(|(_, token)| token == ";") {
        let end = tokens.last().filter(|(_, token)| token == ";").map_or(script.len(), |(at, _)| *at);
        statements.extend((tokens[0].1 != ";").then(|| script[start..end].trim()));
        start = end + 1;
    }
    statements
}

/// Each with the byte at which it starts.
fn placed_tokens(sql: &str, dialect: Dialect) -> Vec<(usize, String)> {
    let mut tokens = Vec::new();
    // SQLite takes a byte order mark for a blank.
    let is_blank = |c: char| c.is_ascii_whitespace() || matches!(c, '\x0b' | '\u{feff}');
    let mut rest = sql.trim_start_matches(is_blank);
    while let Some(first) = rest.chars().next() {
        if starts_line_comment(rest, dialect) {
            rest = rest.split_once(dialect.line_ends).map_or("", |(_, after)| after);
        } else if let Some(code) =
            rest.strip_prefix("/*!").or(rest.strip_prefix("/*M!")).filter(|_| dialect.mysql_syntax)
        {
            rest = code.trim_start_matches(|c: char| c.is_ascii_digit());
        } else if let Some(inside) = rest.strip_prefix("/*") {
            rest = after_comment(inside, dialect.nested_comments);
        } else if let Some(after) = after_quoted(rest, dialect) {
            tokens.push((sql.len() - rest.len(), first.into()));
            rest = after;
        } else {
            let word = if is_letter(first) { rest.find(|c| !is_letter(c) && c != '$') } else { Some(1) };
            let (token, after) = rest.split_at(word.unwrap_or(rest.len()));
            tokens.push((sql.len() - rest.len(), token.to_ascii_uppercase()));
            rest = after;
        }
        rest = rest.trim_start_matches(is_blank);
    }
    tokens
}

fn starts_line_comment(sql: &str, dialect: Dialect) -> bool {
    match sql.as_bytes() {
        [b'#', ..] => dialect.mysql_syntax,
        [b'-', b'-', next, ..] if dialect.mysql_syntax => *next == b' ' || next.is_ascii_control(),
        [b'-', b'-', ..] => true,
        _ => false,
    }
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii()
}

fn after<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or("", |(_, after)| after)
}

fn after_comment(mut inside: &str, nested: bool) -> &str {
    let mut depth = 1;
    while depth > 0 {
        let Some(close) = inside.find("*/") else { return "" };
        (depth, inside) = match inside[..=close].find("/*") {
            Some(open) if nested => (depth + 1, &inside[open + 2..]),
            _ => (depth - 1, &inside[close + 2..]),
        };
    }
    inside
}

/// What follows the quoted text at the start of `sql`, if there is any. A doubled quote reads as two texts.
fn after_quoted(sql: &str, dialect: Dialect) -> Option<&str> {
    match sql.as_bytes() {
        [quote @ (b'\'' | b'"'), ..] if dialect.mysql_syntax => Some(after_backslashed(&sql[1..], char::from(*quote))),
        [b'\'' | b'"', ..] => Some(after(&sql[1..], &sql[..1])),
        [b'`', ..] if dialect.bracketed_names || dialect.mysql_syntax => Some(after(&sql[1..], "`")),
        [b'[', ..] if dialect.bracketed_names => Some(after(sql, "]")),
        [b'e' | b'E', b'\'', ..] if dialect.extended_strings => Some(after_escaped(&sql[2..])),
        [b'$', next, ..] if dialect.extended_strings && !next.is_ascii_digit() => {
            let inside = sql[1..].trim_start_matches(is_letter).strip_prefix('$')?;
            Some(after(inside, &sql[..sql.len() - inside.len()]))
        }
        _ => None,
    }
}

fn after_backslashed(inside: &str, quote: char) -> &str {
    let mut letters = inside.chars();
    while let Some(letter) = letters.next().filter(|&letter| letter != quote) {
        if letter == '\\' {
            letters.next();
        }
    }
    letters.as_str()
}

fn after_escaped(inside: &str) -> &str {
    let mut letters = inside.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            // A quote after this one, at once or on a later line, goes on with the same text.
            '\'' => match letters.as_str().trim_start().strip_prefix('\'') {
                Some(more) => letters = more.chars(),
                None => break,
            },
            _ => {}
        }
    }
    letters.as_str()
}
