//! Spelling text within quotes.

use rowkeep_core::SqlDialect;

/// The text as it must stand between quotes that `closer` ends.
pub fn escaped(text: &str, closer: char, has_escapes: bool) -> String {
    let text = text.replace(closer, &format!("{closer}{closer}"));
    if has_escapes { text.replace('\\', r"\\") } else { text }
}

/// The text as a literal that stands alone.
pub fn text_literal(text: &str, dialect: SqlDialect) -> String {
    let plain = escaped(text, '\'', dialect.is_mysql());
    match dialect {
        // This form means the same whatever `standard_conforming_strings` is.
        SqlDialect::Postgres if text.contains('\\') => format!("E'{}'", escaped(text, '\'', true)),
        // Without the prefix, the text would be put into the database's code page.
        SqlDialect::SqlServer if !text.is_ascii() => format!("N'{plain}'"),
        _ => format!("'{plain}'"),
    }
}

/// The text of which [`text_literal`] gives this, if there is any.
pub fn text_of_literal(literal: &str, dialect: SqlDialect) -> Option<String> {
    let (prefix, inside) = literal.strip_suffix('\'')?.split_once('\'')?;
    let mut text = inside.replace("''", "'");
    if prefix == "E" || dialect.is_mysql() {
        text = text.replace(r"\\", r"\");
    }
    (text_literal(&text, dialect) == literal).then_some(text)
}
