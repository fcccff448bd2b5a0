//! COBOL copybooks as the columns of a fixed-width record.

mod entries;

use std::collections::HashMap;
use std::path::Path;

use rowkeep_core::picture::{LONGEST_RECORD, Sign, Usage};
use rowkeep_core::{Context, Result, bail, names};

use crate::document::read_text;
use crate::layout::MOST_COLUMNS;
use crate::{ColumnLayout, ColumnList, ColumnSpec};
use entries::{Entry, entries};

pub struct Copybook {
    pub columns: ColumnList,
    /// With the fillers at its end.
    pub record_length: usize,
}

/// An elementary item, or one repetition of it.
#[derive(Clone)]
struct Item {
    name: String,
    /// The named groups that it is in, innermost first.
    groups: Vec<String>,
    /// Its number in each table that it is in, as `_1_2`.
    subscripts: String,
    start: usize,
    layout: ColumnLayout,
}

impl Copybook {
    pub fn read(path: &Path) -> Result<Copybook> {
        let (text, _) = read_text(path, "a copybook")?;
        Copybook::parse(&text).context(|| format!("the copybook {}", path.display()))
    }

    fn parse(text: &str) -> Result<Copybook> {
        let (items, record_length) = members(&entries(text)?, None, None)?;
        if items.is_empty() {
            bail!("it has no named item with a picture");
        }
        let own_name = |item: &Item| names::fold(&format!("{}{}", item.name, item.subscripts));
        let mut namesakes: HashMap<String, usize> = HashMap::new();
        items.iter().for_each(|item| *namesakes.entry(own_name(item)).or_default() += 1);
        let column = |item: &Item| {
            let name = match (own_name(item), item.groups.first()) {
                (name, Some(group)) if namesakes[&name] > 1 => format!("{}_{name}", names::fold(group)),
                (name, _) => name,
            };
            let layout = ColumnLayout { at: Some(item.start + 1), ..item.layout.clone() };
            Ok(ColumnSpec { layout, ..ColumnSpec::new(&name, "")? })
        };
        Ok(Copybook { columns: ColumnList(items.iter().map(column).collect::<Result<_>>()?), record_length })
    }
}

/// The items of a group's entries, from the group's start, and its size. A group passes its usage and sign down.
fn members(mut entries: &[Entry], usage: Option<&String>, sign: Option<Sign>) -> Result<(Vec<Item>, usize)> {
    let mut items = Vec::new();
    let mut size = 0;
    let mut starts: HashMap<&String, usize> = HashMap::new();
    while let Some((entry, rest)) = entries.split_first() {
        let below;
        (below, entries) = rest.split_at(rest.iter().take_while(|next| next.level > entry.level).count());
        let place = || format!("line {}", entry.line);
        let usage = entry.usage.as_ref().or(usage);
        let sign = entry.sign.or(sign);
        let (mut own, width) = match (&entry.picture, below) {
            (Some(picture), []) => elementary(entry, picture, usage, sign).context(place)?,
            (None, [_, ..]) => members(below, usage, sign)?,
            _ => bail!("{}: an entry has either a picture or entries below it", place()),
        };
        own.iter_mut().filter(|_| entry.picture.is_none()).for_each(|item| item.groups.extend(entry.name.clone()));
        let start = match &entry.redefines {
            // The records of a file share their storage.
            _ if entry.level == 1 => 0,
            None => size,
            Some(other) => match starts.get(other) {
                Some(&start) => start,
                None => bail!("{}: it redefines {other}, which is not before it on its level", place()),
            },
        };
        starts.extend(entry.name.iter().map(|name| (name, start)));
        let times = entry.occurs.unwrap_or(1);
        size = size.max(width.saturating_mul(times).saturating_add(start));
        if size > LONGEST_RECORD || own.len().saturating_mul(times).saturating_add(items.len()) > MOST_COLUMNS {
            bail!("{}: the record passes 16 MiB or {} columns", place(), names::grouped(MOST_COLUMNS as u64));
        }
        for nth in 0..times {
            items.extend(own.iter().map(|item| Item {
                subscripts:
                    entry.occurs.map_or(item.subscripts.clone(), |_| format!("_{}{}", nth + 1, item.subscripts)),
                start: start + nth * width + item.start,
                ..item.clone()
            }));
        }
    }
    Ok((items, size))
}

fn elementary(entry: &Entry, picture: &str, usage: Option<&String>, sign: Option<Sign>) -> Result<(Vec<Item>, usize)> {
    let is_zoned = usage.map(|usage| Usage::named(usage)).transpose()?.unwrap_or_default() == Usage::Display;
    let sign = sign.filter(|_| is_zoned && picture.starts_with('S'));
    let layout = ColumnLayout { picture: Some(picture.into()), usage: usage.cloned(), sign, ..Default::default() };
    let width = layout.slot()?.width;
    let item = |name| Item { name, groups: Vec::new(), subscripts: String::new(), start: 0, layout };
    Ok((entry.name.clone().map(item).into_iter().collect(), width))
}
