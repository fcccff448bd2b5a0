//! Giving the members of one line to the fields that their keys name.

use std::collections::HashMap;

use rowkeep_core::names::{self, excerpt};
use rowkeep_core::parse::DecimalMark;
use rowkeep_core::{Cause, DataType, Fault};
use rowkeep_job::MissingKeys;
use serde::de::IgnoredAny;

use super::JsonlOptions;
use super::scan::{Json, Members};

/// Bounds what a file whose every line has new keys can cost.
const MOST_REMEMBERED_KEYS: usize = 50_000;

#[derive(Clone)]
pub struct Sorter {
    names: Vec<String>,
    /// Each field's key as most programs write it.
    written: Vec<Vec<u8>>,
    /// Whether each field goes into a JSON column, and so is given as it is written.
    is_json: Vec<bool>,
    /// The field that came after each one last time; the last entry is for the start of a line.
    successors: Vec<usize>,
    /// The keys that have been met, with their fields.
    keys: HashMap<String, Option<usize>>,
    /// The last record in which each field was met.
    met_in: Vec<u64>,
    record: u64,
    options: JsonlOptions,
    scratch: String,
}

impl Sorter {
    pub fn new(names: &[String], options: &JsonlOptions) -> Sorter {
        let written = |name: &String| format!("{}:", serde_json::Value::from(name.as_str())).into_bytes();
        Sorter {
            names: names.to_vec(),
            written: names.iter().map(written).collect(),
            is_json: names.iter().map(|name| options.needs.type_of(name).is_some_and(DataType::is_json)).collect(),
            successors: (1..=names.len()).chain([0]).collect(),
            keys: HashMap::new(),
            met_in: vec![0; names.len()],
            record: 0,
            options: options.clone(),
            scratch: String::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.names.len()
    }

    /// Hands each value that is not null to `set`, with the position of its field.
    #[inline(always)]
    pub fn sort(&mut self, line: &str, mut set: impl FnMut(usize, &str)) -> Result<(), Fault> {
        let mut fault = None;
        self.record += 1;
        match self.scan(line, &mut set, &mut fault) {
            Some(()) => {
                if self.options.missing_keys == Some(MissingKeys::Keep) {
                    self.list_missing_keys(set);
                }
                fault.map_or(Ok(()), Err)
            }
            None => Err(malformed(line)),
        }
    }

    /// The list is the last field.
    #[inline(never)]
    fn list_missing_keys(&self, mut set: impl FnMut(usize, &str)) {
        let list = self.names.len() - 1;
        let missing = (0..list).filter(|field| self.met_in[*field] != self.record);
        let missing: Vec<&str> = missing.map(|field| self.names[field].as_str()).collect();
        if !missing.is_empty() {
            set(list, &serde_json::Value::from(missing).to_string());
        }
    }

    /// `None` if the line is no JSON object, which outweighs any other fault.
    #[inline(always)]
    fn scan(&mut self, line: &str, set: &mut impl FnMut(usize, &str), fault: &mut Option<Fault>) -> Option<()> {
        let mut members = Members::of(line)?;
        let mut previous = self.names.len();
        while members.has_more()? {
            let mut field = self.successors[previous];
            if !self.written.get(field).is_some_and(|written| members.has_key(written)) {
                let key = members.key()?;
                let mut scratch = std::mem::take(&mut self.scratch);
                let key = key.value(&mut scratch)?;
                let known = self.field_of(key);
                if known.is_none() && !matches!(members.value()?, Json::Null) && !self.may_drop(key) {
                    fault.get_or_insert_with(|| stray(key, self.options.ignore_extra));
                }
                self.scratch = scratch;
                let Some(known) = known else { continue };
                field = known;
                self.successors[previous] = known;
            }
            previous = field;
            if std::mem::replace(&mut self.met_in[field], self.record) == self.record {
                let message = format!("the object has two keys for {}", self.names[field]);
                fault.get_or_insert(Fault::new(Cause::MalformedRecord, message));
            }
            match members.value()? {
                Json::Null => {}
                Json::Number(digits) if self.options.decimal == DecimalMark::Comma && !self.is_json[field] => {
                    self.scratch.clear();
                    self.scratch.extend(digits.chars().map(|it| if it == '.' { ',' } else { it }));
                    set(field, &self.scratch);
                }
                Json::Number(text) | Json::Other(text) => set(field, text),
                Json::String(written) => match written.value(&mut self.scratch)? {
                    text if written.has_escapes && text.contains('\0') => {
                        let message = format!("{} holds a NUL character", self.names[field]);
                        fault.get_or_insert(Fault::new(Cause::BadEncoding, message));
                    }
                    "" if self.options.empty_is_null => {}
                    text if self.options.null.contains(text) => {}
                    _ if self.is_json[field] || self.options.needs.quotes_strings => {
                        self.scratch.clear();
                        self.scratch.extend(["\"", written.text, "\""]);
                        set(field, &self.scratch);
                    }
                    text => set(field, text),
                },
            }
        }
        Some(())
    }

    fn field_of(&mut self, key: &str) -> Option<usize> {
        if let Some(&field) = self.keys.get(key) {
            return field;
        }
        let field = names::position(key, self.names.iter().map(String::as_str));
        if self.keys.len() < MOST_REMEMBERED_KEYS && key.len() <= 256 {
            self.keys.insert(key.into(), field);
        }
        field
    }

    /// A key that the target has a column for is not extra.
    fn may_drop(&self, key: &str) -> bool {
        self.options.ignore_extra && names::position(key, self.options.expected.iter().map(String::as_str)).is_none()
    }
}

fn stray(key: &str, ignores_extra: bool) -> Fault {
    let other_remedy = if ignores_extra { "" } else { ", or drop it with --ignore-extra" };
    let message = format!(
        "the key '{}' is not among those of the first records; list it in the columns{other_remedy}",
        excerpt(key)
    );
    Fault::new(Cause::FieldCount, message)
}

#[cold]
fn malformed(line: &str) -> Fault {
    let message = match serde_json::from_str::<IgnoredAny>(line) {
        Err(error) => format!("it is not JSON: {}", error.to_string().replace("at line 1 column", "at byte")),
        Ok(_) if line.trim_start().starts_with('{') => "a \\u escape in it is half of a character".into(),
        Ok(_) => "it is not a JSON object".into(),
    };
    Fault::new(Cause::MalformedRecord, message)
}

/// Whether more text could have made JSON of it.
pub fn is_unfinished(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof())
}
