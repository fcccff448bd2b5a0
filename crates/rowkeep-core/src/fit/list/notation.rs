//! The two notations of a list: a JSON array, and PostgreSQL's `{1,"a b",NULL}`.

use std::borrow::Cow;

use arrow_array::builder::StringViewBuilder;

use crate::fit::json::{self, is_json};
use crate::{DataType, Value};

/// A list is a run of these. Its elements' texts are kept apart, so that a column's can be fitted together.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Open,
    Close,
    Element,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Json,
    Literal,
}

/// One list as it was written.
pub struct Written<'a> {
    pub notation: Notation,
    /// Such as `[0:2]=`, for an array that doesn't count from 1.
    pub bounds: &'a str,
    pub marks: Vec<Mark>,
    pub elements: Vec<Option<Cow<'a, str>>>,
}

impl<'a> Written<'a> {
    /// With `holds_json`, an array within a JSON array is an element rather than a dimension.
    pub fn read(text: &'a str, holds_json: bool) -> Option<Written<'a>> {
        let text = text.trim_ascii();
        let is_bounds = |bounds: &&str| bounds.bytes().all(|byte| b"[]:+-= 0123456789".contains(&byte));
        let bounds = text.find('{').map(|brace| &text[..brace]).filter(is_bounds);
        let bounds = bounds.filter(|bounds| bounds.is_empty() || bounds.trim_end().ends_with('='));
        let notation = if bounds.is_some() { Notation::Literal } else { Notation::Json };
        let mut list = Written { notation, bounds: bounds.unwrap_or(""), marks: Vec::new(), elements: Vec::new() };
        match bounds {
            Some(bounds) => list.read_literal(&text[bounds.len()..])?,
            None => list.read_json(text, holds_json)?,
        }
        Some(list)
    }

    fn push(&mut self, element: Option<Cow<'a, str>>) {
        self.marks.push(Mark::Element);
        self.elements.push(element);
    }

    fn read_json(&mut self, text: &'a str, holds_json: bool) -> Option<()> {
        (text.starts_with('[') && is_json(text)).then_some(())?;
        let mut tokens = json::tokens(text);
        while let Some((start, token)) = tokens.next() {
            match token {
                "[" if start == 0 || !holds_json => self.marks.push(Mark::Open),
                "]" => self.marks.push(Mark::Close),
                "[" | "{" => {
                    let mut depth = 1;
                    let (last, _) = tokens.find(|(_, token)| {
                        depth += i32::from(matches!(*token, "[" | "{")) - i32::from(matches!(*token, "]" | "}"));
                        depth == 0
                    })?;
                    self.push(Some(text[start..=last].into()));
                }
                "null" => self.push(None),
                _ if token.starts_with('"') && !holds_json => self.push(Some(json::unquoted(token)?)),
                _ => self.push(Some(token.into())),
            }
        }
        Some(())
    }

    fn read_literal(&mut self, mut rest: &'a str) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            while let Some(inside) = rest.strip_prefix('{') {
                self.marks.push(Mark::Open);
                depth += 1;
                rest = inside.trim_start_matches(is_blank);
            }
            if !(rest.starts_with('}') && self.marks.last() == Some(&Mark::Open)) {
                rest = self.read_element(rest)?.trim_start_matches(is_blank);
            }
            while let Some(after) = rest.strip_prefix('}') {
                self.marks.push(Mark::Close);
                depth -= 1;
                rest = after.trim_start_matches(is_blank);
                if depth == 0 {
                    return rest.is_empty().then_some(());
                }
            }
            rest = rest.strip_prefix(',')?.trim_start_matches(is_blank);
        }
    }

    /// Gives what follows the element.
    fn read_element(&mut self, text: &'a str) -> Option<&'a str> {
        let (inside, is_quoted) = text.strip_prefix('"').map_or((text, false), |inside| (inside, true));
        let mut letters = inside.char_indices();
        // Without quotes, the blanks at its end are no part of it, unless they are escaped.
        let mut length = 0;
        let end = loop {
            match letters.next()? {
                (_, '\\') => length = letters.next().map(|(at, letter)| at + letter.len_utf8())?,
                (at, '"') if is_quoted => break at + 1,
                (at, ',' | '}') if !is_quoted && at > 0 => break at,
                (_, '"' | '{' | ',' | '}') if !is_quoted => return None,
                (_, letter) if !is_quoted && is_blank(letter) => {}
                (at, letter) => length = at + letter.len_utf8(),
            }
        };
        let element = &inside[..length];
        self.push((is_quoted || !element.eq_ignore_ascii_case("null")).then(|| unescaped(element)));
        Some(&inside[end..])
    }

    pub fn add_elements_to(&self, texts: &mut StringViewBuilder) {
        self.elements.iter().for_each(|element| texts.append_option(element.as_deref()));
    }

    pub fn is_flat(&self) -> bool {
        self.marks.len() == self.elements.len() + 2
    }

    /// Whether its inner lists are alike in length and depth, and none is empty.
    pub fn is_rectangular(&self) -> bool {
        let dimensions = self.marks.iter().take_while(|mark| **mark == Mark::Open).count();
        let mut lengths = vec![None; dimensions];
        // The number of members so far of each list that is open.
        let mut open: Vec<usize> = Vec::new();
        self.is_flat()
            || self.marks.iter().all(|mark| {
                if let Some(members) = open.last_mut().filter(|_| *mark != Mark::Close) {
                    *members += 1;
                }
                match mark {
                    Mark::Element => open.len() == dimensions,
                    Mark::Open => {
                        open.push(0);
                        open.len() <= dimensions
                    }
                    Mark::Close => {
                        open.pop().is_some_and(|own| own > 0 && *lengths[open.len()].get_or_insert(own) == own)
                    }
                }
            })
    }

    /// The list with these values in place of its elements.
    pub fn spell<'v>(&self, notation: Notation, of: &DataType, mut values: impl Iterator<Item = Value<'v>>) -> String {
        let (bounds, [open, close]) = match notation {
            Notation::Json => ("", ['[', ']']),
            Notation::Literal => (self.bounds, ['{', '}']),
        };
        let mut out = String::from(bounds);
        let mut text = String::new();
        let mut previous = Mark::Open;
        for &mark in &self.marks {
            out.extend((previous != Mark::Open && mark != Mark::Close).then_some(','));
            previous = mark;
            match mark {
                Mark::Open => out.push(open),
                Mark::Close => out.push(close),
                Mark::Element => {
                    let value = values.next().unwrap_or(Value::Null);
                    text.clear();
                    value.write(&mut text);
                    match notation {
                        Notation::Json => write_in_json(value, &text, of, &mut out),
                        Notation::Literal => write_in_literal(value, &text, &mut out),
                    }
                }
            }
        }
        out
    }
}

/// PostgreSQL keeps every other blank.
fn is_blank(letter: char) -> bool {
    letter.is_ascii_whitespace() || letter == '\x0b'
}

fn unescaped(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut letters = text.chars();
    std::iter::from_fn(|| letters.next().and_then(|it| if it == '\\' { letters.next() } else { Some(it) })).collect()
}

fn write_in_json(value: Value, text: &str, of: &DataType, out: &mut String) {
    // NaN and Infinity are no numbers in JSON.
    let is_number = of.is_number() && text.ends_with(|last: char| last.is_ascii_digit());
    match value {
        Value::Null => out.push_str("null"),
        _ if is_number || of.is_json() || *of == DataType::Boolean => out.push_str(text),
        _ => out.push_str(&json::quoted(text)),
    }
}

fn write_in_literal(value: Value, text: &str, out: &mut String) {
    let is_special = |letter: char| is_blank(letter) || "{},\"\\".contains(letter);
    if value.is_null() {
        out.push_str("NULL");
    } else if text.is_empty() || text.eq_ignore_ascii_case("null") || text.contains(is_special) {
        out.push('"');
        out.push_str(&text.replace('\\', "\\\\").replace('"', "\\\""));
        out.push('"');
    } else {
        out.push_str(text);
    }
}
