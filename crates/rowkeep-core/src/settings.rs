//! Values for `$` names, and finding those names in text.

use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use crate::{DataType, Result, bail};

/// Values that name each other can grow without bound.
const MOST_PIECES: usize = 10_000;
const DEEPEST: usize = 32;

/// A value for a parameter or a variable. It is stored with the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// With its dollars.
    pub name: String,
    /// `None` leaves it to the declaration, or to how the text is written.
    pub data_type: Option<DataType>,
    /// In the plain spelling; `None` is NULL.
    pub text: Option<String>,
    /// It came from data rather than from the operator, so it must never become syntax.
    pub is_data: bool,
    /// It is from a parameter file, where dates are `MM/DD/YYYY`.
    pub month_first: bool,
    /// The required parameter without a value that it is, or that its text names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lacks: Option<String>,
}

impl Setting {
    /// A value of the operator's own.
    pub fn new(name: &str, text: impl Into<String>) -> Setting {
        Setting {
            name: full_name(name),
            data_type: None,
            text: Some(text.into()),
            is_data: false,
            month_first: false,
            lacks: None,
        }
    }

    pub fn typed(name: &str, data_type: DataType, text: Option<String>) -> Setting {
        Setting { name: name.into(), data_type: Some(data_type), text, is_data: false, month_first: false, lacks: None }
    }

    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// Refuses the use of a required parameter that has no value.
    pub fn require(&self) -> Result<()> {
        match &self.lacks {
            Some(name) => {
                bail!(
                    kind: crate::ErrorKind::MissingValue,
                    "{name} is required and has no value; give it with --set '{name}=VALUE' or --params FILE"
                )
            }
            None => Ok(()),
        }
    }

    /// The setting with the names in its own text replaced.
    pub fn resolved(self, find: Finder) -> Result<Setting> {
        let Some(text) = self.text.as_deref().filter(|text| !self.is_data && text.contains('$')) else {
            return Ok(self);
        };
        let mut pieces = Vec::new();
        // Only a use of the value is refused, and it may never be used.
        let lacks = OnceCell::new();
        let note = |name: &str| {
            let mut found = find(name)?;
            found.lacks.take().map(|name| lacks.set(name));
            Some(found)
        };
        split(text, &note, &mut vec![self.name.clone()], &mut pieces)?;
        if let Some(name) = lacks.into_inner() {
            return Ok(Setting { text: None, lacks: Some(name), ..self });
        }
        let is_data = pieces.iter().any(|piece| matches!(piece, Piece::Data { .. }));
        // Another name for a number from data is a number too, which its text alone would not show.
        let inherited = || find(text).filter(|_| is_data)?.data_type.filter(DataType::is_number);
        let data_type = self.data_type.clone().or_else(inherited);
        Ok(Setting { text: Some(pieces.iter().map(Piece::text).collect()), data_type, is_data, ..self })
    }
}

/// `$$Name` for `Name`; a name that has its `$` is written out already.
pub fn full_name(name: &str) -> String {
    if name.starts_with('$') { name.into() } else { format!("$${name}") }
}

pub type Finder<'a> = &'a dyn Fn(&str) -> Option<Setting>;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    /// What the operator wrote, in the text or in a value.
    Own(String),
    /// A value that came from data. It is a number if its type says so, whatever its text looks like.
    Data { text: String, is_number: bool },
    /// What looks like a name, and has no value.
    Unknown(String),
}

impl Piece {
    pub fn text(&self) -> &str {
        let (Piece::Own(text) | Piece::Data { text, .. } | Piece::Unknown(text)) = self;
        text
    }
}

/// The text with each name replaced by its value, and so on within the operator's own values.
pub fn pieces(text: &str, find: Finder) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    split(text, find, &mut Vec::new(), &mut pieces)?;
    Ok(pieces)
}

fn split(mut rest: &str, find: Finder, within: &mut Vec<String>, pieces: &mut Vec<Piece>) -> Result<()> {
    const LONGEST_NAME: usize = 300;
    while let Some(at) = rest.find('$') {
        if pieces.len() > MOST_PIECES || within.len() > DEEPEST {
            bail!("a text may hold {MOST_PIECES} parts, and values may name each other {DEEPEST} deep");
        }
        pieces.push(Piece::Own(rest[..at].into()));
        rest = &rest[at..];
        let dollars = rest.bytes().take(3).take_while(|byte| *byte == b'$').count();
        let is_part = |letter: char| letter.is_alphanumeric() || "_.@".contains(letter);
        let word = &rest[..rest[dollars..].find(|letter| !is_part(letter)).map_or(rest.len(), |end| dollars + end)];
        // The longest name wins, so `$$Dir_in` may follow `$$Dir`, and `$$Day_orders.csv` still works.
        let ends = word.match_indices(['_', '.', '@']).map(|(end, _)| end).chain([word.len()]);
        let mut ends = ends.filter(|end| (dollars + 1..LONGEST_NAME).contains(end)).rev();
        let Some((end, value)) = ends.find_map(|end| Some((end, find(&word[..end])?))) else {
            let is_name = word[dollars..].starts_with(char::is_alphabetic);
            pieces.push(if is_name { Piece::Unknown(word.into()) } else { Piece::Own(word.into()) });
            rest = &rest[word.len()..];
            continue;
        };
        rest = &rest[end..];
        value.require()?;
        if value.is_data {
            let is_number = value.data_type.as_ref().is_some_and(DataType::is_number);
            pieces.push(Piece::Data { text: value.text.unwrap_or_default(), is_number });
        } else if within.iter().any(|outer| value.is(outer)) {
            bail!("{} stands in its own value: {} -> {}", value.name, within.join(" -> "), value.name);
        } else {
            within.push(value.name);
            split(&value.text.unwrap_or_default(), find, within, pieces)?;
            within.pop();
        }
    }
    pieces.push(Piece::Own(rest.into()));
    Ok(())
}
