//! One cell of an OpenDocument spreadsheet.

use std::io::BufRead;

use calamine::{CellErrorType, DataRef};
use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use rowkeep_core::{Result, bail};

use super::{LONGEST_ROW, Xml, count, damaged};

pub struct Written {
    /// `None` if it is empty.
    pub value: Option<DataRef<'static>>,
    pub bytes: u64,
    /// How many columns have it.
    pub times: u64,
    /// The rows and columns that it is merged over.
    pub spans: (u64, u64),
}

/// Reads from after its start tag to after its end tag.
pub fn read(xml: &mut Xml<impl BufRead>, tag: &BytesStart) -> Result<Written> {
    let mut cell = Written { value: None, bytes: 0, times: 1, spans: (1, 1) };
    let mut has_formula = false;
    let mut is_error = false;
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(damaged)?;
        let text = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(damaged)?;
        let number = || text.parse::<u32>().map(u64::from).map_err(damaged);
        cell.bytes += text.len() as u64;
        match attribute.key.0 {
            "table:number-columns-repeated" => cell.times = number()?,
            "table:number-rows-spanned" => cell.spans.0 = number()?,
            "table:number-columns-spanned" => cell.spans.1 = number()?,
            "table:formula" => has_formula = true,
            "office:value-type" | "calcext:value-type" => is_error |= text == "error",
            "office:value" => cell.value = Some(DataRef::Float(text.parse().map_err(damaged)?)),
            "office:boolean-value" => {
                cell.value = Some(DataRef::Bool(text.eq_ignore_ascii_case("true") || text == "1"))
            }
            "office:date-value" => {
                cell.value = Some(DataRef::String(text.trim_end_matches("T00:00:00").replace('T', " ")))
            }
            "office:time-value" => cell.value = Some(DataRef::String(clock(&text).unwrap_or_else(|| text.into()))),
            "office:string-value" => cell.value = Some(DataRef::String(text.into())),
            _ => {}
        }
    }
    let shown = shown(xml)?;
    cell.bytes += shown.as_ref().map_or(0, String::len) as u64;
    cell.value = match is_error {
        true => Some(DataRef::Error(CellErrorType::Other(shown.unwrap_or_default()))),
        false => cell.value.or(shown.map(DataRef::String)).or(has_formula.then_some(DataRef::Empty)),
    };
    Ok(cell)
}

/// The text of its paragraphs, if it has any. Comments and drawings have paragraphs of their own.
fn shown(xml: &mut Xml<impl BufRead>) -> Result<Option<String>> {
    let mut shown: Option<String> = None;
    let mut depth = 0;
    let mut buffer = Vec::new();
    loop {
        match (xml.next(&mut buffer)?, &mut shown) {
            (Event::End(_), _) if depth == 0 => return Ok(shown),
            (Event::End(_), _) => depth -= 1,
            (Event::Start(tag), _) if !tag.name().0.starts_with("text:") => xml.pass(&tag)?,
            (Event::Start(_), None) => {
                depth += 1;
                shown = Some(String::new());
            }
            (Event::Start(tag), Some(text)) => {
                depth += 1;
                match tag.name().0 {
                    "text:p" | "text:h" | "text:line-break" => text.push('\n'),
                    "text:tab" => text.push('\t'),
                    "text:s" => text.push_str(&" ".repeat(count(&tag, "text:c")?.min(LONGEST_ROW + 1) as usize)),
                    _ => {}
                }
            }
            (Event::Text(more), Some(text)) if depth > 0 => text.push_str(&more.xml10_content()),
            (Event::CData(more), Some(text)) => text.push_str(&more.xml10_content()),
            (Event::GeneralRef(name), Some(text)) => {
                text.push_str(&unescape(&format!("&{};", name.xml10_content())).map_err(damaged)?);
            }
            _ => {}
        }
        if shown.as_ref().is_some_and(|text| text.len() as u64 > LONGEST_ROW) {
            bail!("a cell has more than 16 MiB");
        }
    }
}

/// `36:05:07.5` of `PT36H05M07.5S`.
fn clock(duration: &str) -> Option<String> {
    let (hours, rest) = duration.strip_prefix("PT")?.split_once('H')?;
    let (minutes, seconds) = rest.strip_suffix('S')?.split_once('M')?;
    let (seconds, fraction) = seconds.split_at(seconds.find('.').unwrap_or(seconds.len()));
    let [hours, minutes, seconds] = [hours, minutes, seconds].map(|number| number.parse::<u32>().ok());
    Some(format!(
        "{:02}:{:02}:{:02}{}",
        hours?,
        minutes?,
        seconds?,
        fraction.trim_end_matches('0').trim_end_matches('.')
    ))
}
