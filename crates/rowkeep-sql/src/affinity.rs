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
/// These functions give a number.
const COUNTING: [&str; 12] =
    ["COUNT", "SUM", "TOTAL", "AVG", "LENGTH", "ABS", "ROUND", "INSTR", "JULIANDAY", "UNIXEPOCH", "RANK", "ROW_NUMBER"];
/// These give a text that sorts as one, and never looks like a number.
const DATING: [&str; 3] = ["DATE", "DATETIME", "TIME"];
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
pub fn spell_numeral<'a>(text: &str, before: &[&'a Token<'a>], after: &[&'a Token<'a>]) -> Numeral {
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
            Operand::Number => Numeral::sure(format!(" CAST({text} AS NUMERIC)")),
            Operand::Call => Numeral { sql: Some(format!(" CAST({text} AS NUMERIC)")), is_guess: true },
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
    /// The result of a function that gives numbers.
    Number,
    /// Another function's result, or anything else in brackets.
    Call,
    /// A literal, a concatenation or a date.
    Text,
    Column,
    /// A CASE, or a column that the statement itself computes.
    Untyped,
}

/// The part of an operand that stands next to the comparison.
struct Term<'a> {
    /// A column without its qualifiers, a literal, or the word before a bracket.
    name: Option<&'a Token<'a>>,
    has_brackets: bool,
    is_concatenated: bool,
}

fn ordered_with<'a>(before: &[&'a Token<'a>], after: &[&'a Token<'a>]) -> Option<Operand> {
    let term = match (before, after) {
        ([operand @ .., operator], _) if operator.is_any(&ORDERS) => last_term(operand),
        ([operand @ .., between, _, and], _) if between.is_any(&["BETWEEN"]) && and.is_any(&["AND"]) => {
            last_term(operand)
        }
        (_, [operator, operand @ ..]) if operator.is_any(&ORDERS) => first_term(operand),
        _ => return None,
    };
    let is_any = |words: &[&str]| term.name.is_some_and(|name| name.is_any(words));
    let is_named = |pair: &[&Token]| pair[0].is_any(&["AS"]) && is_any(&[pair[1].text]);
    Some(match term.has_brackets {
        _ if term.is_concatenated => Operand::Text,
        true if is_any(&COUNTING) => Operand::Number,
        true if is_any(&DATING) => Operand::Text,
        true => Operand::Call,
        false if term.name.is_some_and(is_text) => Operand::Text,
        false if is_any(&["CASE", "END"]) || before.windows(2).chain(after.windows(2)).any(is_named) => {
            Operand::Untyped
        }
        false => Operand::Column,
    })
}

fn last_term<'a>(mut operand: &[&'a Token<'a>]) -> Term<'a> {
    if let [rest @ .., not] = operand
        && not.is_any(&["NOT"])
    {
        operand = rest;
    }
    if let [rest @ .., collate, _] = operand
        && collate.is_any(&["COLLATE"])
    {
        operand = rest;
    }
    let has_brackets = operand.last().is_some_and(|last| last.text == ")");
    if has_brackets {
        operand = &operand[..operand.len() - bracketed(operand.iter().rev())];
    }
    let name = operand.last().copied().filter(|name| !has_brackets || is_function(name));
    operand = &operand[..operand.len() - usize::from(name.is_some())];
    while let [rest @ .., _, dot] = operand
        && dot.text == "."
    {
        operand = rest;
    }
    Term { name, has_brackets, is_concatenated: operand.last().is_some_and(|token| token.text == "|") }
}

fn first_term<'a>(mut operand: &[&'a Token<'a>]) -> Term<'a> {
    while let [_, dot, rest @ ..] = operand
        && dot.text == "."
    {
        operand = rest;
    }
    let name = operand.first().copied().filter(|name| name.text != "(");
    operand = &operand[usize::from(name.is_some())..];
    let has_brackets = operand.first().is_some_and(|next| next.text == "(");
    if has_brackets {
        operand = &operand[bracketed(operand.iter())..];
    }
    Term { name, has_brackets, is_concatenated: operand.first().is_some_and(|token| token.text == "|") }
}

/// How many of the tokens, which begin with a bracket, there are up to and with its partner.
fn bracketed<'a>(tokens: impl Iterator<Item = &'a &'a Token<'a>>) -> usize {
    let mut depth = 0;
    let mut count = 0;
    for token in tokens {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        count += 1;
        if depth == 0 {
            break;
        }
    }
    count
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
