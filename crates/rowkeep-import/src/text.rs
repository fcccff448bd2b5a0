//! PowerCenter's ways of writing paths, dates, code pages and scripts.

use rowkeep_core::{Result, bail};

/// The name of a code page as `encoding` takes it.
pub fn encoding(code_page: &str) -> String {
    let page = code_page.trim().to_lowercase();
    match (page.as_str(), page.strip_prefix("ms")) {
        ("latin1" | "us-ascii" | "7-bit ascii", _) => "windows-1252".into(),
        ("latin9", _) => "iso-8859-15".into(),
        ("japaneuc", _) => "euc-jp".into(),
        (_, Some("932")) => "shift_jis".into(),
        (_, Some("936")) => "gbk".into(),
        (_, Some("949")) => "euc-kr".into(),
        (_, Some("950")) => "big5".into(),
        (_, Some(number)) => format!("windows-{number}"),
        _ => page,
    }
}

/// Directories are written with backslashes on every system.
pub fn path(directory: &str, file: &str) -> String {
    let directory = directory.trim().replace('\\', "/");
    let file = file.trim().replace('\\', "/");
    let is_whole =
        file.starts_with('/') || file.get(1..3) == Some(":/") || file.starts_with("$PM") && file.contains('/');
    if is_whole || directory.is_empty() { file } else { format!("{}/{file}", directory.trim_end_matches('/')) }
}

/// Reads octal escapes such as `\011`, and `\t`.
pub fn unescaped(text: &str) -> String {
    let mut pieces = text.split('\\');
    let mut plain = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        match (piece.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok()), piece.strip_prefix('t')) {
            (Some(byte), _) => plain.extend([char::from(byte).to_string().as_str(), &piece[3..]]),
            (_, Some(rest)) => plain.extend(["\t", rest]),
            _ => plain.extend(["\\", piece]),
        }
    }
    plain
}

/// The width and the mask of `A  19 mm/dd/yyyy hh24:mi:ss`.
pub fn date_format(format: &str) -> Option<(u32, String)> {
    let (width, mask) = format.trim().strip_prefix(['A', 'F'])?.trim_start().split_once(' ')?;
    Some((width.parse().ok()?, mask.trim().to_uppercase()))
}

/// Rewrites `MM/DD/YYYY`, and keeps the time that may follow.
pub fn iso_date(text: &str) -> Result<String> {
    let (date, time) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    let Some([month, day, year]) = date
        .split('/')
        .map(|part| part.parse().ok())
        .collect::<Option<Vec<u32>>>()
        .and_then(|parts| <[u32; 3]>::try_from(parts).ok())
    else {
        bail!("the date '{text}' is not of the form MM/DD/YYYY")
    };
    let century = if year < 50 {
        2000
    } else if year < 100 {
        1900
    } else {
        0
    };
    Ok(format!("{:04}-{month:02}-{day:02} {}", year + century, time.trim()).trim_end().into())
}

/// Pre- or post-SQL without its escapes, and without the commits that a load's transaction has no room for.
pub fn script(sql: &str) -> String {
    let is_commit =
        |statement: &&str| ["commit", "commit work"].iter().any(|it| statement.trim().eq_ignore_ascii_case(it));
    sql.split(';')
        .filter(|statement| !is_commit(statement))
        .collect::<Vec<_>>()
        .join(";")
        .replace("\\;", ";")
        .trim()
        .into()
}

pub fn is_word_part(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The expression as a function's first argument. A comment at its end must not swallow the bracket.
pub fn call(function: &str, argument: &str, more: &str) -> String {
    let last_line = argument.trim().lines().last().unwrap_or_default();
    let gap = if last_line.contains("--") || last_line.contains("//") { "\n" } else { "" };
    format!("{function}({}{gap}{more})", argument.trim())
}

/// The text as a constant of an expression.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "' || CHR(39) || '"))
}

/// Whether an expression has nothing but comments.
pub fn is_blank(expression: &str) -> bool {
    expression.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with("--") || line.starts_with("//"))
}
