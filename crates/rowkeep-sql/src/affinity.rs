//! Spelling a text of digits for SQLite. It converts a text or a number only toward the type of a column or a CAST, and
//! otherwise takes every text to be greater than every number. So `count(*) > '5'` is never true.

use crate::bind::word_before_bracket;
use crate::tokens::Token;

const ORDERS: [&str; 5] = ["<", "<=", ">", ">=", "BETWEEN"];
const EQUALITIES: [&str; 4] = ["=", "==", "<>", "!="];
/// SQLite writes a fraction with more digits than this, or a smaller one, in another way.
const MOST_DIGITS: usize = 15;
const SMALLEST: f64 = 0.001;

/// How to spell a text between these tokens, if it is a number that SQLite would turn back into just this text.
/// `None` leaves it an ordinary text.
pub fn spell_numeral(text: &str, before: &[&Token], after: &[&Token]) -> Option<String> {
    let is_whole = text.parse::<i64>().is_ok_and(|number| number.to_string() == text);
    let is_fraction = text.parse::<f64>().is_ok_and(|number| number.to_string() == text && number.abs() >= SMALLEST);
    if !(is_whole || is_fraction && text.contains('.') && text.len() <= MOST_DIGITS) {
        return None;
    }
    let is_item = before.last().is_some_and(|it| it.is_any(&["(", ","]))
        && after.first().is_some_and(|it| it.is_any(&[")", ","]));
    let is_item_of = |list: &str| is_item && word_before_bracket(before).is_some_and(|word| word.is_any(&[list]));
    let is_ordered_with_call = match (before, after) {
        _ if is_item_of("VALUES") => return None,
        _ if is_item_of("IN") => return Some(format!(" '{text}', {text}")),
        ([.., operand, operator], _) if operator.is_any(&ORDERS) => operand.text == ")",
        ([.., operand, between, _, and], _) if between.is_any(&["BETWEEN"]) && and.is_any(&["AND"]) => {
            operand.text == ")"
        }
        (_, [operator, operand @ ..]) if operator.is_any(&ORDERS) => operand.iter().take(2).any(|it| it.text == "("),
        ([.., operator], _) | (_, [operator, ..]) if operator.is_any(&EQUALITIES) => {
            return Some(format!(" CAST('{text}' AS TEXT)"));
        }
        _ => false,
    };
    // A column of texts turns the bare number back into this text. A function's result may be of either kind.
    Some(if is_ordered_with_call { format!(" CAST({text} AS NUMERIC)") } else { format!(" {text}") })
}
