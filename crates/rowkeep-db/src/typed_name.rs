//! Table names as users type them: `orders`, `sales.orders`, `"Odd.Name"`.

use rowkeep_core::{Result, TableName, bail};

use crate::driver::Listed;

pub struct TypedName {
    pub schema: Option<NamePart>,
    pub table: NamePart,
}

pub struct NamePart {
    pub text: String,
    pub quoted: bool,
}

impl TypedName {
    pub fn parse(text: &str) -> Result<TypedName> {
        let name = NamePart::take(text).and_then(|(first, rest)| match rest {
            "" => Some(TypedName { schema: None, table: first }),
            _ => match NamePart::take(rest.strip_prefix('.')?)? {
                (table, "") => Some(TypedName { schema: Some(first), table }),
                _ => None,
            },
        });
        match name {
            Some(name) => Ok(name),
            None => bail!("'{text}' is not a table name; write TABLE or SCHEMA.TABLE, and quote a part with a dot"),
        }
    }

    pub fn find<'a>(&self, tables: &'a [Listed]) -> Result<Option<&'a TableName>> {
        let schemas = tables.iter().filter_map(|table| table.name.schema.as_deref());
        let schema = match self.schema.as_ref().map(|part| part.choose(schemas)).transpose()? {
            Some(None) => return Ok(None),
            schema => schema.flatten(),
        };
        let in_reach =
            |table: &&Listed| if schema.is_some() { table.name.schema.as_deref() == schema } else { table.on_path };
        let mut candidates = tables.iter().filter(in_reach).map(|table| &table.name);
        let chosen = self.table.choose(candidates.clone().map(|table| table.name.as_str()))?;
        Ok(chosen.and_then(|chosen| candidates.find(|table| table.name == chosen)))
    }
}

impl NamePart {
    /// The part at the start of `text`, and what follows it.
    fn take(text: &str) -> Option<(NamePart, &str)> {
        let text = text.trim_start();
        let (part, rest) = match text.strip_prefix('"') {
            Some(inside) => {
                let mut end = inside.find('"')?;
                while let Some(more) = inside[end..].strip_prefix("\"\"") {
                    end += 2 + more.find('"')?;
                }
                (NamePart { text: inside[..end].replace("\"\"", "\""), quoted: true }, &inside[end + 1..])
            }
            None => {
                let (name, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
                (NamePart { text: name.trim_end().into(), quoted: false }, rest)
            }
        };
        (!part.text.is_empty()).then_some((part, rest.trim_start()))
    }

    /// The name of exactly this spelling, or else, unless quoted, the only one that differs in letter case.
    pub fn choose<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Option<&'a str>> {
        let lower = self.text.to_lowercase();
        let mut alike: Vec<_> = names.filter(|name| name.to_lowercase() == lower).collect();
        alike.sort_unstable();
        alike.dedup();
        match alike[..] {
            _ if self.quoted || alike.contains(&self.text.as_str()) => Ok(alike.into_iter().find(|n| *n == self.text)),
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => bail!("'{}' could be \"{}\"; spell it exactly", self.text, alike.join("\" or \"")),
        }
    }
}

/// The shortest text that finds the table.
pub fn spell(table: &Listed) -> String {
    let part = |name: &str| match name.contains(['.', '"']) || name.trim() != name {
        true => format!("\"{}\"", name.replace('"', "\"\"")),
        false => name.to_string(),
    };
    match &table.name.schema {
        Some(schema) if !table.on_path => format!("{}.{}", part(schema), part(&table.name.name)),
        _ => part(&table.name.name),
    }
}
