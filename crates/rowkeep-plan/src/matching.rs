//! Matches the columns that arrive at a target to those that it has.

use rowkeep_core::names::{self, excerpt, one_line};
use rowkeep_core::{Column, Field, Result, bail};

pub(crate) struct Matching<'a> {
    /// What the target is called in messages.
    pub target: &'a str,
    pub ignore_extra: bool,
    pub all_columns: bool,
}

impl Matching<'_> {
    /// For each column, the position of the field that fills it.
    pub fn fields_of(&self, columns: &[Column], fields: &[Field]) -> Result<Vec<Option<usize>>> {
        let target = self.target;
        let mut filled_by: Vec<Option<usize>> = vec![None; columns.len()];
        let mut extra = Vec::new();
        for (at, field) in fields.iter().enumerate() {
            let Some(column) = names::position(&field.name, columns.iter().map(|column| column.name.as_str())) else {
                extra.push(field.name.as_str());
                continue;
            };
            if let Some(earlier) = filled_by[column].replace(at) {
                bail!(
                    "the headers '{}' and '{}' both stand for the column {}; --rename HEADER=COLUMN tells them apart",
                    fields[earlier].name,
                    field.name,
                    columns[column].name
                );
            }
        }
        let unfilled = columns.iter().zip(&filled_by).filter(|(column, field)| field.is_none() && !column.generated);
        let unfilled: Vec<&str> = unfilled.map(|(column, _)| column.name.as_str()).collect();
        if extra.len() == fields.len() {
            bail!(
                "no header matches a column of {target}\n  the header has: {}\n  {target} has: {}\n\
                 If the first line is data, give --no-header. See also --delimiter, --skip and --rename.",
                listed(&extra),
                listed(&unfilled)
            );
        }
        if let Some(first) = extra.first().filter(|_| !self.ignore_extra) {
            let rename = match names::nearest(first, unfilled.iter().copied()) {
                Some(near) => format!("--rename '{first}={near}'"),
                None => "--rename HEADER=COLUMN".into(),
            };
            bail!("{target} has no column for {}; match by hand with {rename}, or give --ignore-extra", listed(&extra));
        }
        if self.all_columns && !unfilled.is_empty() {
            bail!("the input lacks {} of {target}, and --all-columns asks for every column", listed(&unfilled));
        }
        Ok(filled_by)
    }

    /// Refuses an input of which every row would be rejected for a column that it lacks.
    pub fn check_required(&self, columns: &[Column], filled_by: &[Option<usize>]) -> Result<()> {
        let is_required = |column: &Column| column.not_null && !column.has_default && !column.generated;
        let lacking = columns.iter().zip(filled_by).filter(|(column, field)| field.is_none() && is_required(column));
        let lacking: Vec<&str> = lacking.map(|(column, _)| column.name.as_str()).collect();
        if !lacking.is_empty() {
            bail!(
                "the input lacks {}, which {} needs (NOT NULL, without a default); if it is there under another \
                 name, give --rename HEADER=COLUMN",
                listed(&lacking),
                self.target
            );
        }
        Ok(())
    }
}

pub(crate) fn listed(names: &[&str]) -> String {
    const MOST: usize = 12;
    let shown: Vec<String> = names.iter().take(MOST).map(|name| format!("'{}'", one_line(&excerpt(name)))).collect();
    let more = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
    shown.join(", ") + &more
}
