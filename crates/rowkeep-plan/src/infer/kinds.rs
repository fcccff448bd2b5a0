//! What the kinds of a column's JSON values say about its type.

use std::borrow::Cow;

use rowkeep_core::parse::{DecimalMark, Number};

pub(super) struct Kinds {
    may_be_json: bool,
    /// No flag says that its strings are numbers in some spelling.
    is_strict: bool,
    has_nested: bool,
    strings: Strings,
}

#[derive(Clone, Copy, PartialEq)]
enum Strings {
    None,
    /// Each is a number as it would be printed with so many decimals.
    Numbers(i32),
    Other,
}

impl Kinds {
    pub fn new(may_be_json: bool, is_strict: bool) -> Kinds {
        Kinds { may_be_json, is_strict, has_nested: false, strings: Strings::None }
    }

    /// Takes a value as JSON, and gives its text. In a column that `is_text` already, only nested values matter.
    pub fn see<'a>(&mut self, json: &'a str, is_text: bool) -> Cow<'a, str> {
        self.has_nested |= json.starts_with(['[', '{']);
        let Some(written) = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return json.into() };
        let has_escapes = !is_text && written.contains('\\');
        let text =
            has_escapes.then(|| serde_json::from_str::<String>(json).ok()).flatten().map_or(written.into(), Cow::Owned);
        if !is_text && self.strings != Strings::Other && !text.is_empty() {
            let number = Number::parse(&text, DecimalMark::Point).filter(|_| !text.contains(['e', 'E']));
            let own =
                number.filter(|number| number.to_string() == text).map(|it| Strings::Numbers(it.written_decimals()));
            self.strings = own.filter(|own| [Strings::None, *own].contains(&self.strings)).unwrap_or(Strings::Other);
        }
        text
    }

    pub fn is_nested(&self) -> bool {
        self.may_be_json && self.has_nested
    }

    /// Whether a column of numbers with so many decimals would give back each string as it was written.
    pub fn print_back_with(&self, decimals: i32) -> bool {
        !self.is_strict || [Strings::None, Strings::Numbers(decimals)].contains(&self.strings)
    }
}
