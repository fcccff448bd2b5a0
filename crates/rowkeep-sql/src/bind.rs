//! Sending values from data as parameters.
//!
//! A plan holds SQL as text, which can be nested in other queries and shown. So [`crate::paste`] writes every value as
//! a literal, and labels those in whose place a parameter means the same. A driver takes them out again as it sends.

use std::ops::Range;

use rowkeep_core::SqlDialect;

use crate::literal::text_of_literal;
use crate::tokens::{Kind, Token, tokens};

pub const LABEL: &str = "/*data*/";

/// A literal that can be sent as a parameter.
#[derive(Debug, PartialEq)]
pub struct Bindable {
    /// The bytes of the label and the literal.
    pub range: Range<usize>,
    pub text: String,
}

/// Whether a parameter can take the place of a literal that is a whole operand of a comparison or an assignment, or a
/// whole item of `IN` or `VALUES`. Elsewhere the grammar may demand a literal, or the server may find no type for it.
pub fn takes_parameter(before: &[&Token], after: Option<&Token>, dialect: SqlDialect) -> bool {
    // Oracle, for one, compares a literal with padding and a parameter without.
    let is_alike = dialect.is_mysql() || matches!(dialect, SqlDialect::Postgres | SqlDialect::Sqlite);
    let Some(previous) = before.last().filter(|_| is_alike) else { return false };
    if previous.is_any(&["(", ","]) {
        return after.is_some_and(|next| next.is_any(&[")", ","]))
            && word_before_bracket(before).is_some_and(|word| word.is_any(&["IN", "VALUES"]));
    }
    previous.is_any(&["=", "<>", "!=", "<", "<=", ">", ">=", "LIKE"])
        && after.is_none_or(|next| next.is_any(&[")", ",", ";", "AND", "OR", "WHERE", "ORDER", "LIMIT"]))
}

/// The token before the innermost bracket that is still open.
pub fn word_before_bracket<'a>(before: &[&'a Token<'a>]) -> Option<&'a Token<'a>> {
    let mut depth = 0;
    let open = before.iter().rposition(|token| {
        depth += i32::from(token.text == ")") - i32::from(token.text == "(");
        depth < 0
    })?;
    before[..open].last().copied()
}

/// The labelled literals, if the SQL is one statement of a kind that takes parameters.
pub fn bindable(sql: &str, dialect: SqlDialect) -> Vec<Bindable> {
    if !sql.contains(LABEL) {
        return Vec::new();
    }
    let tokens = tokens(sql, dialect);
    let code: Vec<_> = tokens.iter().filter(|token| token.is_code()).collect();
    let is_single = code.iter().skip_while(|token| token.text != ";").all(|token| token.text == ";");
    let takes_parameters = code.first().is_some_and(|it| it.is_any(&["SELECT", "INSERT", "UPDATE", "DELETE", "WITH"]));
    // These match one expression with another or with an index, and no two parameters match.
    let matches_expressions = code.iter().any(|token| token.is_any(&["GROUP", "DISTINCT", "CONFLICT", "INDEXED"]));
    if !is_single || !takes_parameters || matches_expressions {
        return Vec::new();
    }
    let labelled = tokens.windows(2).filter(|pair| pair[0].kind == Kind::Comment && pair[0].text == LABEL);
    let bindable = |pair: &[Token]| {
        Some(Bindable { range: pair[0].start..pair[1].end(), text: text_of_literal(pair[1].text, dialect)? })
    };
    labelled.filter_map(bindable).collect()
}
