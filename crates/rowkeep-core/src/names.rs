//! Matching names as people type them, and showing their text in messages.

use std::borrow::Cow;

/// The form in which headers and columns are compared: no case, no surrounding blanks, and any run of
/// blanks, `-` and `_` as one `_`.
pub fn fold(name: &str) -> String {
    folded(name).collect()
}

fn is_gap(letter: char) -> bool {
    letter.is_whitespace() || letter == '-' || letter == '_'
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    let mut was_gap = false;
    let letters = name.trim().chars().map(|letter| if is_gap(letter) { '_' } else { letter });
    letters
        .filter(move |letter| !(std::mem::replace(&mut was_gap, *letter == '_') && was_gap))
        .flat_map(char::to_lowercase)
}

pub fn alike(one: &str, other: &str) -> bool {
    // Most names are told apart by a plain letter or digit where they first differ.
    let difference = one.bytes().zip(other.bytes()).find(|(one, other)| !one.eq_ignore_ascii_case(other));
    match difference {
        Some((one, other)) if one.is_ascii_alphanumeric() && other.is_ascii_alphanumeric() => false,
        _ => folded(one).eq(folded(other)),
    }
}

/// The position of `name` among `names`: an exact match, else the first that is [`alike`].
pub fn position<'a>(name: &str, names: impl IntoIterator<Item = &'a str> + Clone) -> Option<usize> {
    let exact = names.clone().into_iter().position(|other| other == name);
    exact.or_else(|| names.into_iter().position(|other| alike(other, name)))
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(&excerpt(name), candidates).filter(|(likeness, _)| *likeness >= 0.55).map(|(_, other)| other)
}

/// The candidate that is most like `name`, and how much so, from 0 to 1.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<(f64, &'a str)> {
    const COMPARED: usize = 200;
    let folded = fold(&name.chars().take(COMPARED).collect::<String>());
    let scored =
        candidates.into_iter().map(|other| (strsim::normalized_damerau_levenshtein(&folded, &fold(other)), other));
    scored.min_by(|a, b| b.0.total_cmp(&a.0))
}

/// `; did you mean 'x'?` to end a message with, or nothing.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates).map(|near| format!("; did you mean '{near}'?")).unwrap_or_default()
}

/// The start of a value, short enough for a message.
pub fn excerpt(text: &str) -> Cow<'_, str> {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// The text with its control characters spelled out, so that it stays on one line and can't drive a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `1 row`, `1,200 rows`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `1,200`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `name_2`, or the first with a higher number that isn't taken.
pub fn numbered(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidates = (2..).map(|number| format!("{name}_{number}"));
    candidates.find(|candidate| !is_taken(candidate)).expect("there are more numbers than names")
}
