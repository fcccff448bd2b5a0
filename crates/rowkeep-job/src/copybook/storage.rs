//! Where a copybook's items lie in the longest record that it describes.

use std::collections::HashMap;

use rowkeep_core::picture::{LONGEST_RECORD, Sign, Usage, VaryingTable};
use rowkeep_core::{Context, Result, bail, names};

use super::entries::Entry;
use crate::ColumnLayout;
use crate::layout::MOST_COLUMNS;

/// An elementary item, or one repetition of it.
#[derive(Clone)]
pub struct Item {
    pub name: String,
    /// The named groups that it is in, innermost first.
    pub groups: Vec<String>,
    /// Its number in each table that it is in, as `_1_2`.
    pub subscripts: String,
    pub start: usize,
    /// `SYNCHRONIZED` makes it begin at a multiple of this.
    pub boundary: usize,
    pub layout: ColumnLayout,
}

/// The storage of an entry or of a group of them. Places count from its start.
#[derive(Default)]
pub struct Area<'a> {
    pub items: Vec<Item>,
    /// Each with its entry.
    pub tables: Vec<(VaryingTable, &'a Entry)>,
    pub size: usize,
    /// The slack bytes that its first item needs. They come before it, and before a table that it is.
    slack: usize,
    /// The largest of its items', if it has any.
    boundary: usize,
}

/// What a group passes down to its items.
#[derive(Clone, Copy, Default)]
pub struct Inherited<'a> {
    usage: Option<&'a String>,
    sign: Option<Sign>,
    is_synchronized: bool,
}

/// Lays out the entries of a group, which follows so many bytes of its record.
pub fn members<'a>(mut entries: &'a [Entry], above: Inherited<'a>, before: usize) -> Result<Area<'a>> {
    let mut group = Area::default();
    let mut starts: HashMap<&String, usize> = HashMap::new();
    while let Some((entry, rest)) = entries.split_first() {
        let below;
        (below, entries) = rest.split_at(rest.iter().take_while(|next| next.level > entry.level).count());
        let place = || format!("line {}", entry.line);
        let inherited = Inherited {
            usage: entry.usage.as_ref().or(above.usage),
            sign: entry.sign.or(above.sign),
            is_synchronized: entry.is_synchronized || above.is_synchronized,
        };
        let mut start = match &entry.redefines {
            // The records of a file share their storage.
            _ if entry.level == 1 => 0,
            None => group.size,
            Some(other) => match starts.get(other) {
                Some(&start) => start,
                None => bail!("{}: it redefines {other}, which is not before it on its level", place()),
            },
        };
        let offset = before + group.slack + start;
        let mut own = match (&entry.picture, below) {
            (_, []) => elementary(entry, inherited, offset).context(place)?,
            (None, _) => members(below, inherited, offset)?,
            _ => bail!("{}: an entry has either a picture or entries below it", place()),
        };
        own.items.iter_mut().filter(|_| !below.is_empty()).for_each(|item| item.groups.extend(entry.name.clone()));
        if start < group.size {
            let varies = entry.depends_on.is_some() || !own.tables.is_empty();
            if varies || group.tables.iter().any(|(table, _)| table.end() > start) {
                bail!("{}: it shares bytes with other items, and one of them has OCCURS DEPENDING ON", place());
            }
            if own.slack > 0 {
                bail!("{}: it is SYNCHRONIZED, but what it redefines is not on that boundary", place());
            }
        }
        if group.size == 0 {
            group.slack = own.slack
        } else {
            start += own.slack
        }
        starts.extend(entry.name.iter().map(|name| (name, start)));
        group.add(entry, &own, start).context(place)?;
    }
    Ok(group)
}

impl<'a> Area<'a> {
    /// Adds a member at `start`, as often as it occurs.
    fn add(&mut self, entry: &'a Entry, own: &Area<'a>, start: usize) -> Result<()> {
        let times = entry.occurs.unwrap_or(1);
        // Each occurrence has to have its items on their boundaries.
        let stride = entry.occurs.map_or(own.size, |_| own.size.next_multiple_of(own.boundary));
        self.size = self.size.max(stride.saturating_mul(times).saturating_add(start));
        self.boundary = self.boundary.max(own.boundary);
        let is_too_many = |own: usize, earlier: usize| own.saturating_mul(times).saturating_add(earlier) > MOST_COLUMNS;
        if self.size > LONGEST_RECORD
            || is_too_many(own.items.len(), self.items.len())
            || is_too_many(own.tables.len(), self.tables.len())
        {
            bail!("the record passes 16 MiB or {} columns", names::grouped(MOST_COLUMNS as u64));
        }
        self.tables.extend(entry.depends_on.as_ref().map(|_| (VaryingTable { start, stride, most: times }, entry)));
        for nth in 0..times {
            let start = start + nth * stride;
            self.items.extend(own.items.iter().map(|item| Item {
                subscripts:
                    entry.occurs.map_or(item.subscripts.clone(), |_| format!("_{}{}", nth + 1, item.subscripts)),
                start: start + item.start,
                ..item.clone()
            }));
            self.tables.extend(
                own.tables.iter().map(|(table, entry)| (VaryingTable { start: start + table.start, ..*table }, *entry)),
            );
        }
        Ok(())
    }
}

fn elementary<'a>(entry: &Entry, inherited: Inherited, offset: usize) -> Result<Area<'a>> {
    let usage = inherited.usage.map(|usage| Usage::named(usage)).transpose()?.unwrap_or_default();
    if entry.picture.is_none() && !usage.is_float() {
        bail!("an entry has either a picture or entries below it");
    }
    let is_signed = entry.picture.as_ref().is_some_and(|picture| picture.starts_with('S'));
    let sign = inherited.sign.filter(|_| usage == Usage::Display && is_signed);
    let layout =
        ColumnLayout { picture: entry.picture.clone(), usage: inherited.usage.cloned(), sign, ..Default::default() };
    let size = layout.slot()?.width;
    // These are IBM's boundaries.
    let boundary = match usage {
        Usage::Binary if inherited.is_synchronized => size.min(4),
        _ if usage.is_float() && inherited.is_synchronized => size,
        _ => 1,
    };
    let item = |name| Item { name, groups: Vec::new(), subscripts: String::new(), start: 0, boundary, layout };
    let items = entry.name.clone().map(item).into_iter().collect();
    Ok(Area { items, tables: Vec::new(), size, slack: offset.next_multiple_of(boundary) - offset, boundary })
}
