//! Lists of columns as in `CREATE TABLE`: `id bigint not null, amount decimal(10,2)`.

use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use rowkeep_core::{DataType, Error, Result, bail, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ColumnLayout, Definition, Definitions};

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnSpec {
    pub name: String,
    pub data_type: Option<DataType>,
    pub not_null: bool,
    pub primary_key: bool,
    pub layout: ColumnLayout,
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
    Map(IndexMap<String, Described>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Described {
    Briefly(Definition),
    Fully(ColumnLayout),
}

impl ColumnSpec {
    /// Reads what follows a column's name: an optional type, then `not null` and `primary key` in any order.
    pub fn new(name: &str, definition: &str) -> Result<ColumnSpec> {
        let mut column = ColumnSpec {
            name: name.into(),
            data_type: None,
            not_null: false,
            primary_key: false,
            layout: ColumnLayout::default(),
        };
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

    /// What [`ColumnSpec::new`] reads.
    fn definition(&self) -> String {
        let constraint = if self.primary_key { Some("primary key") } else { self.not_null.then_some("not null") };
        let words = self.data_type.iter().map(DataType::to_string).chain(constraint.map(String::from));
        words.collect::<Vec<_>>().join(" ")
    }
}

impl FromStr for ColumnList {
    type Err = Error;

    fn from_str(text: &str) -> Result<ColumnList> {
        let mut depth = 0;
        let mut quoted = false;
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
        for (at, column @ ColumnSpec { name, .. }) in self.0.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { ", " })?;
            match name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
                true => f.write_str(name)?,
                false => write!(f, "\"{}\"", name.replace('"', "\"\""))?,
            }
            let definition = column.definition();
            write!(f, "{}{definition}", if definition.is_empty() { "" } else { " " })?;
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
                let column = |(name, described): (String, Described)| match described {
                    Described::Briefly(definition) => ColumnSpec::new(&name, &definition.0),
                    Described::Fully(mut layout) => {
                        let column = ColumnSpec::new(&name, layout.definition.take().as_ref().map_or("", |it| &it.0))?;
                        Ok(ColumnSpec { layout, ..column })
                    }
                };
                columns.into_iter().map(column).collect::<Result<_>>().map(ColumnList)
            }
        }
    }
}

impl From<ColumnList> for Written {
    fn from(columns: ColumnList) -> Written {
        if columns.0.iter().all(|column| column.layout == ColumnLayout::default()) {
            return Written::Text(Definitions(columns.to_string()));
        }
        let described = |column: ColumnSpec| {
            let definition = Some(Definition(column.definition()));
            (column.name, Described::Fully(ColumnLayout { definition, ..column.layout }))
        };
        Written::Map(columns.0.into_iter().map(described).collect())
    }
}
