//! OpenDocument spreadsheets. `calamine` would hold all their sheets in memory, with every repeated cell spelled out,
//! so they are streamed from their XML.

mod cell;

use std::collections::HashSet;
use std::io::{BufRead, BufReader};

use calamine::{Dimensions, Sheet, SheetType, SheetVisible};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use rowkeep_core::{Context, Error, Result, bail};

use super::Row;
use super::cells::convert_at;
use super::package::Package;
use crate::formats::delimited::MOST_COLUMNS;

const NO_ODS: &str = "it is not an ods spreadsheet, or is damaged or protected by a password";
/// A few bytes can repeat a cell any number of times.
const MOST_CELLS: u64 = 100_000_000;
const MOST_ROWS: u64 = 1 << 24;
const LONGEST_ROW: u64 = 16 << 20;

pub struct Ods {
    package: Package,
    /// With their merged cells.
    sheets: Vec<(Sheet, Vec<Dimensions>)>,
}

type Visitor<'a> = &'a mut dyn FnMut(u64, Row) -> Result<()>;

fn damaged(error: impl Into<Error>) -> Error {
    error.into().within(NO_ODS).of_broken_input()
}

impl Ods {
    pub fn open(mut package: Package) -> Result<Ods> {
        let sheets = walk(&mut package, None)?;
        if sheets.is_empty() {
            return Err(Error::new(NO_ODS).of_broken_input());
        }
        Ok(Ods { package, sheets })
    }

    pub fn sheets(&self) -> Vec<Sheet> {
        self.sheets.iter().map(|(sheet, _)| sheet.clone()).collect()
    }

    pub fn merges(&self, name: &str) -> Vec<Dimensions> {
        self.sheets.iter().find(|(sheet, _)| sheet.name == name).map(|(_, merges)| merges.clone()).unwrap_or_default()
    }

    pub fn each_row(&mut self, name: &str, visit: Visitor) -> Result<()> {
        walk(&mut self.package, Some((name, visit))).map(drop)
    }
}

struct Xml<R> {
    reader: Reader<R>,
}

impl<R: BufRead> Xml<R> {
    /// Inside an element, where the text must not end.
    fn next<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Result<Event<'b>> {
        buffer.clear();
        match self.reader.read_event_into(buffer).map_err(damaged)? {
            Event::Eof => Err(Error::new(NO_ODS).of_broken_input()),
            event => Ok(event),
        }
    }

    fn pass(&mut self, tag: &BytesStart) -> Result<()> {
        self.reader.read_to_end_into(tag.name(), &mut Vec::new()).map(drop).map_err(damaged)
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>> {
    let found = tag.try_get_attribute(name).map_err(damaged)?;
    found.map(|it| it.normalized_value(XmlVersion::Implicit1_0).map(String::from)).transpose().map_err(damaged)
}

fn count(tag: &BytesStart, name: &str) -> Result<u64> {
    attribute(tag, name)?.map_or(Ok(1), |count| count.parse::<u32>().map(u64::from).map_err(damaged))
}

/// Visits the rows of the wanted sheet, or else gives all sheets.
fn walk(package: &mut Package, mut wanted: Option<(&str, Visitor)>) -> Result<Vec<(Sheet, Vec<Dimensions>)>> {
    let mut xml = Xml { reader: Reader::from_reader(BufReader::new(package.by_name("content.xml").map_err(damaged)?)) };
    xml.reader.config_mut().expand_empty_elements = true;
    let mut sheets = Vec::new();
    let mut style = None;
    let mut hidden_styles = HashSet::new();
    let mut buffer = Vec::new();
    loop {
        let tag = match xml.next(&mut buffer)? {
            Event::Start(tag) => tag,
            Event::End(tag) if tag.name().0 == "office:spreadsheet" => return Ok(sheets),
            _ => continue,
        };
        match tag.name().0 {
            "style:style" => style = attribute(&tag, "style:name")?,
            "style:table-properties" if attribute(&tag, "table:display")?.is_some_and(|it| it == "false") => {
                hidden_styles.extend(style.clone());
            }
            "table:dde-links" | "table:tracked-changes" => xml.pass(&tag)?,
            "table:table" => {
                let name = attribute(&tag, "table:name")?.unwrap_or_default();
                match &mut wanted {
                    Some((own, visit)) if *own == name => return table(&mut xml, Some(*visit)).map(|_| sheets),
                    Some(_) => xml.pass(&tag)?,
                    None => {
                        let is_hidden =
                            attribute(&tag, "table:style-name")?.is_some_and(|it| hidden_styles.contains(&it));
                        let visible = if is_hidden { SheetVisible::Hidden } else { SheetVisible::Visible };
                        let merges = table(&mut xml, None).context(|| format!("the sheet '{name}'"))?;
                        sheets.push((Sheet { name, typ: SheetType::WorkSheet, visible }, merges));
                    }
                }
            }
            _ => {}
        }
    }
}

/// Reads a sheet to its end, and gives its merged cells.
fn table(xml: &mut Xml<impl BufRead>, mut visit: Option<Visitor>) -> Result<Vec<Dimensions>> {
    let mut merges = Vec::new();
    let mut line = 1;
    let mut cells = 0;
    let mut buffer = Vec::new();
    loop {
        match xml.next(&mut buffer)? {
            Event::Start(tag) if tag.name().0 == "table:table-row" => {
                let times = count(&tag, "table:number-rows-repeated")?;
                let row = row(xml, line, &mut merges)?;
                cells += times * row.len() as u64;
                if cells > MOST_CELLS || !row.is_empty() && line + times - 1 > MOST_ROWS {
                    bail!("it has more than 100,000,000 filled cells or 16,777,216 rows; split it, or save it as CSV");
                }
                if let Some(visit) = visit.as_mut().filter(|_| !row.is_empty()) {
                    (line..)
                        .zip(std::iter::repeat_n(row, times as usize))
                        .try_for_each(|(line, row)| visit(line, row))?;
                }
                line += times;
            }
            Event::Start(tag) if tag.name().0 == "table:shapes" => xml.pass(&tag)?,
            Event::End(tag) if tag.name().0 == "table:table" => return Ok(merges),
            _ => {}
        }
    }
}

fn row(xml: &mut Xml<impl BufRead>, line: u64, merges: &mut Vec<Dimensions>) -> Result<Row> {
    let mut row = Row::new();
    let mut column = 0;
    let mut bytes = 0;
    let mut buffer = Vec::new();
    loop {
        let tag = match xml.next(&mut buffer)? {
            Event::Start(tag) => tag,
            Event::End(_) => return Ok(row),
            _ => continue,
        };
        let cell = cell::read(xml, &tag)?;
        if cell.spans != (1, 1) {
            let place = |row: u64, column: u64| (row as u32, column as u32);
            let end = place((line + cell.spans.0).saturating_sub(2), (column + cell.spans.1).saturating_sub(1));
            merges.push(Dimensions { start: place(line - 1, column), end });
        }
        if let Some(value) = cell.value {
            bytes += cell.times.saturating_mul(cell.bytes);
            if bytes > LONGEST_ROW || column + cell.times > MOST_COLUMNS as u64 {
                bail!("row {line} has more than 16,384 columns or 16 MiB");
            }
            let columns = column as usize..(column + cell.times) as usize;
            row.extend(columns.map(|column| (column, convert_at(value.clone(), line, column))));
        }
        column += cell.times;
    }
}
