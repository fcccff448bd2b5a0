//! Takes a lookup's `condition` apart: comparisons of its columns with ours, joined by AND.

use std::cmp::Ordering::{self, Equal, Greater, Less};

/// How a cached value may stand to ours. Longer spellings come before their prefixes.
const OPERATORS: [(&str, &[Ordering]); 8] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<>", &[Less, Greater]),
    ("!=", &[Less, Greater]),
    ("^=", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("=", &[Equal]),
];

pub(super) struct Comparison<'a> {
    pub left: &'a str,
    pub holds_if: Vec<Ordering>,
    pub right: &'a str,
}

impl Comparison<'_> {
    pub fn flipped(self) -> Self {
        Comparison {
            left: self.right,
            right: self.left,
            holds_if: self.holds_if.into_iter().map(Ordering::reverse).collect(),
        }
    }
}

/// `Err` is a part that is no comparison.
pub(super) fn comparisons(condition: &str) -> Result<Vec<Comparison<'_>>, &str> {
    let has_word = |text: &str, at: usize, word: &str| {
        let is_gap = |letter: Option<char>| letter.is_some_and(char::is_whitespace);
        text.get(at..at + word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word))
            && is_gap(text[..at].chars().next_back())
            && is_gap(text[at + word.len()..].chars().next())
    };
    let mut parts = Vec::new();
    let mut start = 0;
    for at in outer_positions(condition).filter(|at| has_word(condition, *at, "and")) {
        parts.push(&condition[start..at]);
        start = at + "and".len();
    }
    parts.push(&condition[start..]);
    let compared = parts.into_iter().map(str::trim).map(|part| {
        let operator =
            |at: usize| OPERATORS.iter().find(|(sign, _)| part[at..].starts_with(sign)).map(|operator| (at, operator));
        let has_or = outer_positions(part).any(|at| has_word(part, at, "or"));
        let (at, (sign, holds_if)) = outer_positions(part).find_map(operator).filter(|_| !has_or).ok_or(part)?;
        Ok(Comparison { left: part[..at].trim(), holds_if: holds_if.to_vec(), right: part[at + sign.len()..].trim() })
    });
    compared.collect()
}

/// The positions outside quotes and brackets.
fn outer_positions(text: &str) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    let mut quoted = false;
    text.char_indices().filter_map(move |(at, letter)| {
        match letter {
            '\'' => quoted = !quoted,
            '(' if !quoted => depth += 1,
            ')' if !quoted => depth -= 1,
            _ => {}
        }
        (depth == 0 && !quoted).then_some(at)
    })
}
