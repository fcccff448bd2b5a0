//! Lists of columns as in `CREATE TABLE`: `id bigint not null, amount decimal(10,2)`.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use rowkeep_core::{DataType, Error, Result, bail, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Definition, Definitions};

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnSpec {
    pub name: String,
    pub data_type: Option<DataType>,
    pub not_null: bool,
    pub primary_key: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written", into = "Written")]
pub struct ColumnList(pub Vec<ColumnSpec>);

/// Columns as `name: type`, or as in `CREATE TABLE`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Written {
    Text(Definitions),
    List(Vec<Definitions>),
    Map(IndexMap<String, Definition>),
}

impl ColumnSpec {
    /// Reads what follows a column's name: an optional type, then `not null` and `primary key` in any order.
    pub fn new(name: &str, definition: &str) -> Result<ColumnSpec> {
        let mut column = ColumnSpec { name: name.into(), data_type: None, not_null: false, primary_key: false };
        let lower = definition.to_lowercase();
        let mut words: Vec<&str> = lower.split_whitespace().collect();
        let mut take = |ending: &[&str]| {
            let at = words.windows(ending.len()).position(|window| window == ending);
            at.map(|at| words.drain(at..at + ending.len()).count()).is_some()
        };
        column.primary_key = take(&["primary", "key"]);
        column.not_null = take(&["not", "null"]) || column.primary_key;
        take(&["null"]);
        if !words.is_empty() {
            column.data_type = Some(words.join(" ").parse()?);
        }
        Ok(column)
    }
}

impl FromStr for ColumnList {
    type Err = Error;

    fn from_str(text: &str) -> Result<ColumnList> {
        let (mut depth, mut quoted) = (0, false);
        let ends_column = |letter: char| {
            match letter {
                '"' => quoted = !quoted,
                '(' if !quoted => depth += 1,
                ')' if !quoted => depth -= 1,
                _ => {}
            }
            letter == ',' && depth == 0 && !quoted
        };
        let mut columns: Vec<ColumnSpec> = Vec::new();
        for part in text.split(ends_column).map(str::trim).filter(|part| !part.is_empty()) {
            let (name, definition) = match part.strip_prefix('"') {
                Some(rest) => rest.rsplit_once('"').ok_or_else(|| Error::new(format!("unclosed quote in {part}")))?,
                None => part.split_once(char::is_whitespace).unwrap_or((part, "")),
            };
            if columns.iter().any(|earlier| names::alike(&earlier.name, name)) {
                bail!("the column '{name}' is listed twice");
            }
            columns.push(ColumnSpec::new(&name.replace("\"\"", "\""), definition)?);
        }
        if columns.is_empty() {
            bail!("no column is listed");
        }
        Ok(ColumnList(columns))
    }
}

impl fmt::Display for ColumnList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (at, ColumnSpec { name, data_type, not_null, primary_key }) in self.0.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { ", " })?;
            match name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
                true => f.write_str(name)?,
                false => write!(f, "\"{}\"", name.replace('"', "\"\""))?,
            }
            if let Some(data_type) = data_type {
                write!(f, " {data_type}")?;
            }
            match (primary_key, not_null) {
                (true, _) => f.write_str(" primary key")?,
                (_, true) => f.write_str(" not null")?,
                _ => {}
            }
        }
        Ok(())
    }
}

impl TryFrom<Written> for ColumnList {
    type Error = Error;

    fn try_from(written: Written) -> Result<ColumnList> {
        match written {
            Written::Text(text) => text.0.parse(),
            Written::List(items) => items.into_iter().map(|item| item.0).collect::<Vec<_>>().join(",").parse(),
            Written::Map(columns) => {
                columns.iter().map(|(name, it)| ColumnSpec::new(name, &it.0)).collect::<Result<_>>().map(ColumnList)
            }
        }
    }
}

impl From<ColumnList> for Written {
    fn from(columns: ColumnList) -> Written {
        Written::Text(Definitions(columns.to_string()))
    }
}
