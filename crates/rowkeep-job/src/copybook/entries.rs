//! A copybook's text as entries: a level, a name and the clauses that bear on storage.

use rowkeep_core::picture::{Sign, Usage};
use rowkeep_core::{Context, Result, bail};

#[derive(Debug, Default)]
pub struct Entry {
    pub line: usize,
    pub level: u8,
    /// `None` for a filler.
    pub name: Option<String>,
    pub picture: Option<String>,
    pub usage: Option<String>,
    pub sign: Option<Sign>,
    /// The most, if the number varies.
    pub occurs: Option<usize>,
    /// The item that has the number, and then the groups that it is said to be in.
    pub depends_on: Option<Vec<String>>,
    pub is_synchronized: bool,
    pub redefines: Option<String>,
}

const CLAUSES: [&str; 17] = [
    "PIC",
    "PICTURE",
    "USAGE",
    "SIGN",
    "LEADING",
    "TRAILING",
    "OCCURS",
    "REDEFINES",
    "VALUE",
    "VALUES",
    "JUST",
    "JUSTIFIED",
    "BLANK",
    "SYNC",
    "SYNCHRONIZED",
    "DEPENDING",
    "POINTER",
];
/// They add nothing to the clause that they are in, or nothing to the storage.
const NOISE: [&str; 18] = [
    "IS",
    "ARE",
    "USAGE",
    "SIGN",
    "CHARACTER",
    "TIMES",
    "JUST",
    "JUSTIFIED",
    "LEFT",
    "RIGHT",
    "BLANK",
    "WHEN",
    "ZERO",
    "ZEROS",
    "ZEROES",
    "EXTERNAL",
    "GLOBAL",
    "ALL",
];

/// The text is cards or free.
pub fn entries(text: &str) -> Result<Vec<Entry>> {
    if text.lines().all(has_margin) {
        return entries_of(text, true);
    }
    // A change tag in the first six columns can be any text, so it shows only in that the rest makes sense without it.
    entries_of(text, false).or_else(|as_free| {
        if !text.lines().all(has_indicator) {
            return Err(as_free);
        }
        let is_mostly_cards = 2 * text.lines().filter(|line| has_margin(line)).count() > text.lines().count();
        entries_of(text, true).map_err(|as_cards| if is_mostly_cards { as_cards } else { as_free })
    })
}

fn entries_of(text: &str, has_margins: bool) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut words = Vec::new();
    let mut first_line = 0;
    for (number, line) in (1..).zip(text.lines()) {
        let code: String = if has_margins { line.chars().take(72).skip(6).collect() } else { line.trim().into() };
        // Only a program that is compiled for debugging has such lines.
        let is_debugging = has_margins && code.starts_with(['D', 'd']);
        if is_debugging
            || code.starts_with(['*', '/'])
            || ["EJECT", "SKIP1", "SKIP2", "SKIP3"].contains(&code.trim().trim_end_matches('.'))
        {
            continue;
        }
        for word in words_of(code.strip_prefix('-').unwrap_or(&code).trim_end_matches('\u{1a}')) {
            first_line = if words.is_empty() { number } else { first_line };
            let bare = word.strip_suffix(['.', ',', ';']).unwrap_or(&word);
            words.extend((!bare.is_empty()).then(|| bare.to_uppercase()));
            if word.ends_with('.') && !words.is_empty() {
                entries
                    .extend(entry(first_line, &std::mem::take(&mut words)).context(|| format!("line {first_line}"))?);
            }
        }
    }
    if !words.is_empty() {
        bail!("line {first_line}: the entry doesn't end in a full stop");
    }
    Ok(entries)
}

/// Whether the line could be a card's: six columns for its number, and one that marks comments.
fn has_margin(line: &str) -> bool {
    let margin = || line.chars().take(6);
    let is_numbered = margin().count() == 6 && !margin().any(char::is_whitespace);
    (is_numbered || margin().all(|it| it == ' ' || it == '\u{1a}')) && has_indicator(line)
}

fn has_indicator(line: &str) -> bool {
    line.chars().nth(6).is_none_or(|mark| " */-Dd".contains(mark))
}

/// A literal is one word, with nothing between its quotes.
fn words_of(code: &str) -> Vec<String> {
    let mut bare = String::new();
    let mut quote = None;
    for character in code.chars() {
        match quote {
            None if character == '"' || character == '\'' => quote = Some(character),
            Some(open) if character == open => quote = None,
            Some(_) => continue,
            None => {}
        }
        bare.push(character);
    }
    bare.split("*>").next().unwrap_or_default().split_whitespace().map(String::from).collect()
}

fn is_usage(word: &str) -> bool {
    let number = word.strip_prefix("COMPUTATIONAL").or(word.strip_prefix("COMP"));
    number.is_some_and(|number| number.is_empty() || number.len() == 2 && number.starts_with('-'))
        || ["DISPLAY", "BINARY", "PACKED-DECIMAL"].contains(&word)
}

/// `None` for the levels that take no storage.
fn entry(line: usize, words: &[String]) -> Result<Option<Entry>> {
    let mut words = words.iter().map(String::as_str).peekable();
    let first = words.next().unwrap_or_default();
    let level = match first.parse() {
        Ok(66 | 88) => return Ok(None),
        Ok(77) => 1,
        Ok(level @ 1..=49) => level,
        _ => bail!("'{first}' is not a level number"),
    };
    let is_name = |word: &&str| !CLAUSES.contains(word) && !is_usage(word);
    let name = words.next_if(is_name).filter(|name| *name != "FILLER").map(String::from);
    let mut entry = Entry { line, level, name, ..Entry::default() };
    let mut has_range = false;
    while let Some(word) = words.next() {
        let mut operand = || words.find(|word| !["IS", "ARE", "ALL"].contains(word)).unwrap_or_default();
        match word {
            "PIC" | "PICTURE" => entry.picture = Some(operand().into()),
            "REDEFINES" => entry.redefines = Some(operand().into()),
            "OCCURS" => match operand().parse() {
                Ok(times) if times > 0 || words.peek() == Some(&"TO") => entry.occurs = Some(times),
                _ => bail!("OCCURS takes a number from 1"),
            },
            "VALUE" | "VALUES" => {
                operand();
                while words.next_if(|word| word.starts_with(['"', '\''])).is_some() {}
            }
            "LEADING" => entry.sign = Some(Sign::Leading),
            "TRAILING" => entry.sign = Some(Sign::Trailing),
            "SEPARATE" if entry.sign == Some(Sign::Leading) => entry.sign = Some(Sign::LeadingSeparate),
            "SEPARATE" => entry.sign = Some(Sign::TrailingSeparate),
            "INDEXED" | "ASCENDING" | "DESCENDING" => {
                while words.next_if(|word| is_name(word) && word.parse::<u8>().is_err()).is_some() {}
            }
            "TO" => match operand().parse() {
                Ok(most) if entry.occurs.is_some_and(|least| most >= least.max(1)) => {
                    entry.occurs = Some(most);
                    has_range = true;
                }
                _ => bail!("TO takes the largest number of times that it OCCURS"),
            },
            "DEPENDING" => {
                words.next_if_eq(&"ON");
                let mut names = Vec::from_iter(words.next().map(String::from));
                while words.next_if(|word| ["OF", "IN"].contains(word)).is_some() {
                    names.extend(words.next().map(String::from));
                }
                entry.depends_on = Some(names).filter(|names| !names.is_empty());
            }
            "SYNC" | "SYNCHRONIZED" => entry.is_synchronized = true,
            usage if is_usage(usage) => entry.usage = Usage::named(usage).map(|_| Some(usage.into()))?,
            noise if NOISE.contains(&noise) => {}
            other => bail!("'{other}' is not understood here; is a full stop missing?"),
        }
    }
    if has_range && entry.depends_on.is_none() || entry.depends_on.is_some() && entry.occurs.is_none() {
        bail!("a table of varying length is written as OCCURS 1 TO 9 DEPENDING ON a name");
    }
    Ok(Some(entry))
}
