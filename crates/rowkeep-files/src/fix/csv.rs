//! Fix files as CSV that a spreadsheet opens without running anything.

use std::borrow::Cow;
use std::io::{BufWriter, Write};

use rowkeep_core::fix::{Cell, Exported};
use rowkeep_core::{Cause, Context, Fault, Result, Skip, Values, bail};

use super::layout::{self, Positions};
use super::{FixWriter, Visitor};
use crate::formats::delimited::{LARGEST_MAX_RECORD, Marks};
use crate::{DelimitedOptions, Input, read_delimited};

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct CsvFixes<'a> {
    out: BufWriter<&'a mut dyn Write>,
    width: usize,
}

impl<'a> CsvFixes<'a> {
    pub fn start(out: &'a mut dyn Write, headings: &[String]) -> Result<Self> {
        let mut fixes = CsvFixes { out: BufWriter::new(out), width: headings.len() };
        // Without the mark, Excel takes the file for the system's code page.
        fixes.out.write_all("\u{feff}".as_bytes())?;
        fixes.write_line(headings.iter().map(|heading| Some(heading.as_str())))?;
        Ok(fixes)
    }

    fn write_line<'v>(&mut self, values: impl Iterator<Item = Option<&'v str>>) -> Result<()> {
        let mut line = String::new();
        for (at, value) in values.enumerate() {
            line.push_str(if at > 0 { "," } else { "" });
            match value {
                // The reader would take a NUL for a wrong encoding, and refuse the whole file.
                Some(value) if value.contains('\0') => {
                    Marks::csv().write_unmistakably(&guard(&layout::stand_in(value)), &mut line)
                }
                Some(value) => Marks::csv().write_unmistakably(&guard(value), &mut line),
                None => {}
            }
        }
        Ok(writeln!(self.out, "{line}")?)
    }
}

impl FixWriter for CsvFixes<'_> {
    fn push(&mut self, row: &Exported) -> Result<()> {
        self.write_line(layout::values(row, self.width))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        Ok(self.out.flush()?)
    }
}

/// A value that only looks guarded is guarded too, so that [`unguard`] is exact.
fn guard(value: &str) -> Cow<'_, str> {
    if starts_like_formula(value) && !is_signed_number(value) { format!("'{value}").into() } else { value.into() }
}

fn unguard(written: &str) -> &str {
    written.strip_prefix('\'').filter(|value| starts_like_formula(value)).unwrap_or(written)
}

fn starts_like_formula(value: &str) -> bool {
    value.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

fn is_signed_number(value: &str) -> bool {
    let digits = value.strip_prefix(['-', '+']).unwrap_or_default().replacen('.', "", 1);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn read(input: &Input, headings: &[String], visit: Visitor) -> Result<()> {
    let options = DelimitedOptions {
        expected: headings.iter().map(|heading| guard(heading).into()).collect(),
        max_record: Some(LARGEST_MAX_RECORD),
        ignore_extra: true,
        ..DelimitedOptions::default()
    };
    let mut source = read_delimited(std::slice::from_ref(input), &options)?;
    let header: Vec<String> = source.fields().iter().map(|field| unguard(&field.name).into()).collect();
    let skipped = source.inferred().iter().find(|(flag, _)| flag == "skip").and_then(|(_, lines)| lines.parse().ok());
    let header_line = skipped.unwrap_or(0u64) + 1;
    let positions = Positions::find(&header, headings).context(|| format!("{}:{header_line}", input.name))?;

    while let Some(chunk) = source.read()? {
        let place = |record: usize| format!("{}:{}", input.name, chunk.records.lines[record]);
        if let Some((record, Skip::Rejected(fault))) = chunk.skipped.first() {
            bail!("{}: the line is damaged: {}", place(*record), damage(fault));
        }
        let columns: Vec<_> = chunk.columns.iter().map(|column| Values::new(column.as_ref())).collect();
        for row in 0..chunk.records.len() {
            let cell = |at: usize| Ok(Cell::Text(unguard(&columns[at].get(row).to_text().unwrap_or_default()).into()));
            positions.correction(&place(row), cell).context(|| place(row))?.map_or(Ok(()), &mut *visit)?;
        }
    }
    Ok(())
}

/// The reader's own words recommend flags that don't apply to a fix file.
fn damage(fault: &Fault) -> &str {
    match fault.cause {
        Cause::BadEncoding => "its text is not valid UTF-8; save the file as CSV UTF-8, or as xlsx",
        Cause::MalformedRecord => "a quote is not properly closed; double the quotes inside a value",
        _ => &fault.message,
    }
}
