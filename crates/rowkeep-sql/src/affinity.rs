//! Spelling a text of digits for SQLite. It converts a text or a number only toward the type of a column or a CAST, and
//! otherwise takes every text to be greater than every number. So `count(*) > '5'` is never true.

use crate::bind::word_before_bracket;
use crate::tokens::Token;

const ORDERS: [&str; 5] = ["<", "<=", ">", ">=", "BETWEEN"];
const EQUALITIES: [&str; 4] = ["=", "==", "<>", "!="];
/// These convert their operands, so a text and a number give the same result.
const CONVERTING: [&str; 8] = ["+", "-", "*", "/", "%", "|", "LIKE", "GLOB"];
/// These functions hand an argument on as it is, compare it, or show its type.
const PRESERVING: [&str; 14] = [
    "COALESCE",
    "IFNULL",
    "NULLIF",
    "IIF",
    "IF",
    "MAX",
    "MIN",
    "TYPEOF",
    "QUOTE",
    "JSON_ARRAY",
    "JSON_OBJECT",
    "JSON_SET",
    "JSON_INSERT",
    "JSON_REPLACE",
];
/// A bracket after one of these only groups.
const KEYWORDS: [&str; 15] = [
    "SELECT", "FROM", "JOIN", "WHERE", "HAVING", "ON", "AS", "AND", "OR", "NOT", "IS", "BETWEEN", "WHEN", "THEN",
    "ELSE",
];
/// SQLite writes a fraction with more digits than this, or a smaller one, in another way.
const MOST_DIGITS: usize = 15;
const SMALLEST: f64 = 0.001;

/// How a text is written where it stands.
#[derive(Default)]
pub struct Numeral {
    /// `None` leaves it an ordinary text.
    pub sql: Option<String>,
    /// A text and a number may give different results there, and nothing shows for sure which is meant.
    pub is_guess: bool,
}

impl Numeral {
    fn sure(sql: String) -> Numeral {
        Numeral { sql: Some(sql), is_guess: false }
    }
}

/// How to spell a text between these tokens of its statement. Only a number that SQLite would turn back into just
/// this text needs care.
pub fn spell_numeral(text: &str, before: &[&Token], after: &[&Token]) -> Numeral {
    let is_whole = text.parse::<i64>().is_ok_and(|number| number.to_string() == text);
    let is_fraction = text.parse::<f64>().is_ok_and(|number| number.to_string() == text && number.abs() >= SMALLEST);
    if !(is_whole || is_fraction && text.contains('.') && text.len() <= MOST_DIGITS) {
        return Numeral::default();
    }
    let (before, after) = without_grouping(before, after);
    let is_beside = |words: &[&str]| before.last().into_iter().chain(after.first()).any(|token| token.is_any(words));
    let is_item = before.last().is_some_and(|it| it.is_any(&["(", ","]))
        && after.first().is_some_and(|it| it.is_any(&[")", ",", "AS"]));
    let list = word_before_bracket(before);
    let is_item_of = |words: &[&str]| is_item && list.is_some_and(|word| word.is_any(words));
    let number = format!(" {text}");

    if is_item_of(&["VALUES"]) {
        return Numeral::default();
    }
    if is_item_of(&["IN"]) {
        return Numeral::sure(format!(" '{text}', {text}"));
    }
    if let Some(operand) = ordered_with(before, after) {
        return match operand {
            Operand::Call => Numeral::sure(format!(" CAST({text} AS NUMERIC)")),
            Operand::Text => Numeral::default(),
            // A column of texts turns the bare number back into this text.
            Operand::Column => Numeral::sure(number),
            Operand::Untyped => Numeral { sql: Some(number), is_guess: true },
        };
    }
    if is_beside(&EQUALITIES) {
        return Numeral::sure(format!(" CAST('{text}' AS TEXT)"));
    }
    let is_converted = is_beside(&CONVERTING) || is_item && list.is_some_and(is_function) && !is_item_of(&PRESERVING);
    let is_compound = before.iter().chain(after).any(|token| token.is_any(&["UNION", "EXCEPT", "INTERSECT"]));
    let is_result = list.is_none() && !is_compound && before.last().is_some_and(|it| it.is_any(&["SELECT", ","]));
    if is_converted || is_result {
        return Numeral::sure(number);
    }
    let stands_beside_text = match (before, after) {
        (_, [comma, other, ..]) if comma.text == "," && is_text(other) => true,
        ([.., other, comma], _) => comma.text == "," && is_text(other),
        _ => false,
    };
    Numeral { sql: (!stands_beside_text).then_some(number), is_guess: true }
}

/// What a value is ordered against.
enum Operand {
    /// A function's result, or anything else in brackets.
    Call,
    /// A literal, or a concatenation.
    Text,
    Column,
    /// A CASE, or a column that the statement itself computes.
    Untyped,
}

fn ordered_with(before: &[&Token], after: &[&Token]) -> Option<Operand> {
    // The operand's nearest token, and the one beyond it.
    let (near, far) = match (before, after) {
        ([rest @ .., near, operator], _) if operator.is_any(&ORDERS) => (near, rest.last()),
        ([rest @ .., near, between, _, and], _) if between.is_any(&["BETWEEN"]) && and.is_any(&["AND"]) => {
            (near, rest.last())
        }
        (_, [operator, near, rest @ ..]) if operator.is_any(&ORDERS) => {
            let is_call = near.text == "(" || rest.first().is_some_and(|it| it.text == "(");
            if is_call {
                return Some(Operand::Call);
            }
            (near, rest.first())
        }
        _ => return None,
    };
    let is_named = |pair: &[&Token]| pair[0].is_any(&["AS"]) && pair[1].text.eq_ignore_ascii_case(near.text);
    Some(if near.text == ")" {
        Operand::Call
    } else if is_text(near) || far.is_some_and(|token| token.text == "|") {
        Operand::Text
    } else if near.is_any(&["CASE", "END"]) || before.windows(2).chain(after.windows(2)).any(is_named) {
        Operand::Untyped
    } else {
        Operand::Column
    })
}

/// Leaves out the brackets that hold nothing but the value, and are no list of arguments or items.
fn without_grouping<'s, 'a>(
    mut before: &'s [&'a Token<'a>],
    mut after: &'s [&'a Token<'a>],
) -> (&'s [&'a Token<'a>], &'s [&'a Token<'a>]) {
    while let ([.., outer, open], [close, ..]) = (before, after)
        && open.text == "("
        && close.text == ")"
        && !is_function(outer)
    {
        before = &before[..before.len() - 1];
        after = &after[1..];
    }
    (before, after)
}

fn is_function(word: &Token) -> bool {
    word.text.starts_with(char::is_alphabetic) && !word.is_any(&KEYWORDS)
}

fn is_text(token: &Token) -> bool {
    token.text.starts_with('\'')
}
