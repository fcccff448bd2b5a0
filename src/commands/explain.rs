//! `rowkeep explain`: a PowerCenter reject file in words.

use std::io::Write;

use clap::{Args, ValueHint};
use console::style;
use rowkeep_core::names::{count, one_line};
use rowkeep_core::{Result, bail};
use rowkeep_files::{BadRecord, BadRow, DelimitedOptions, Input};
use rowkeep_job::ColumnList;
use rowkeep_store::JsonList;
use serde_json::json;

use super::flags::parsed;
use super::{Exit, Global};
use crate::connectors::address;
use crate::report;

const ROW_INDICATORS: [&str; 10] = [
    "insert",
    "update",
    "delete",
    "flagged as a reject by an update strategy",
    "rolled-back insert",
    "rolled-back update",
    "rolled-back delete",
    "committed insert",
    "committed update",
    "committed delete",
];

/// Spell out the indicators of a PowerCenter reject file
#[derive(Args)]
#[command(
    after_help = "Examples:\n  rowkeep explain orders.bad\n  rowkeep explain orders.bad postgres://host/db --table orders"
)]
pub struct Explain {
    /// The reject file
    #[arg(value_name = "FILE.bad", value_hint = ValueHint::FilePath)]
    file: String,
    /// A database to take the columns' names from
    #[arg(value_name = "DEST")]
    destination: Option<String>,
    /// The table in that database [default: the file's name]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// The columns' names, in the file's order
    #[arg(long, value_name = "COLUMNS", value_parser = parsed::<ColumnList>)]
    columns: Option<ColumnList>,
    /// The character set [default: UTF-8, or by the byte order mark]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

impl Explain {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let names = self.column_names()?;
        let input = Input::local(self.file.clone(), self.file.clone());
        let options = DelimitedOptions { encoding: self.encoding, ..DelimitedOptions::default() };
        report::print(|out| {
            if !global.json {
                return rowkeep_files::each_bad_record(&input, &options, &mut |record| describe(out, &record, &names));
            }
            let mut list = JsonList::new(out);
            rowkeep_files::each_bad_record(&input, &options, &mut |record| list.push(&to_json(&record, &names)))?;
            list.finish()
        })?;
        Ok(Exit::Clean)
    }

    fn column_names(&self) -> Result<Vec<String>> {
        if let Some(listed) = &self.columns {
            return Ok(listed.0.iter().map(|column| column.name.clone()).collect());
        }
        let Some(destination) = &self.destination else {
            if self.table.is_some() {
                bail!("--table needs its database: rowkeep explain FILE.bad DEST --table NAME");
            }
            return Ok(Vec::new());
        };
        let name = self.table.clone().unwrap_or_else(|| super::load::stem(&self.file));
        let Some(table) = address(destination)?.connect(false)?.table(&name)? else {
            bail!("there is no table '{name}'; --table names it")
        };
        Ok(table.columns.into_iter().filter(|column| !column.generated).map(|column| column.name).collect())
    }
}

fn meaning(indicator: char) -> &'static str {
    match indicator {
        'N' => "null",
        'T' => "too long, and would be truncated",
        'O' => "overflow, or could not be converted",
        _ => "valid",
    }
}

/// The names, if they fit the row; else its columns' numbers.
fn labels(row: &BadRow, names: &[String]) -> Vec<String> {
    if names.len() == row.cells.len() {
        names.to_vec()
    } else {
        (1..=row.cells.len()).map(|at| format!("column {at}")).collect()
    }
}

fn describe(out: &mut dyn Write, record: &BadRecord, names: &[String]) -> Result<()> {
    let heading = |text: &str| style(format!("Line {}: {text}", record.line)).bold();
    let row = match &record.row {
        Ok(row) => row,
        Err(fault) => {
            return Ok(writeln!(out, "{}\n  {}\n", heading(&one_line(&fault.message)), one_line(&record.text))?);
        }
    };
    let remark = match row.indicator {
        0..=2 if row.cells.iter().all(|(_, indicator)| "DN".contains(*indicator)) => {
            "; every value fits, so the database refused it"
        }
        7.. => "; it is in the database, and is not loaded again",
        _ => "",
    };
    writeln!(
        out,
        "{}{remark}",
        heading(&format!("{} ({})", ROW_INDICATORS[usize::from(row.indicator)], row.indicator))
    )?;
    if !names.is_empty() && names.len() != row.cells.len() {
        writeln!(
            out,
            "  It has {}, not {}; --columns names them.",
            count(row.cells.len() as u64, "column"),
            names.len()
        )?;
    }
    let labels = labels(row, names);
    let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    for (label, (value, indicator)) in labels.iter().zip(&row.cells) {
        let value = value.as_deref().map_or("NULL".into(), |value| format!("'{}'", one_line(value)));
        let verdict = style(format!("{} ({indicator})", meaning(*indicator)));
        writeln!(
            out,
            "  {label:<width$}  {value:<24}  {}",
            if "DN".contains(*indicator) { verdict.dim() } else { verdict.red() }
        )?;
    }
    Ok(writeln!(out)?)
}

fn to_json(record: &BadRecord, names: &[String]) -> serde_json::Value {
    let row = match &record.row {
        Ok(row) => row,
        Err(fault) => return json!({ "line": record.line, "record": record.text, "error": fault.message }),
    };
    let columns = labels(row, names).into_iter().zip(&row.cells).map(|(name, (value, indicator))| {
        json!({ "name": name, "value": value, "indicator": indicator, "meaning": meaning(*indicator) })
    });
    let meaning = ROW_INDICATORS[usize::from(row.indicator)];
    json!({ "line": record.line, "indicator": row.indicator, "meaning": meaning, "columns": columns.collect::<Vec<_>>() })
}
