//! A lookup's cache. Its rows are sorted once, and kept in memory if they fit the budget, or else on disk.
//! Both give the same matches in the same order.

use std::sync::OnceLock;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use rowkeep_core::fit::{Faults, Misfit};
use rowkeep_core::{Cause, Error, Fault, Result, Values};
use serde::{Deserialize, Serialize};

use super::in_memory::InMemory;
use super::layout::{Layout, Tested};
use super::on_disk::OnDisk;
use crate::hold::sorter::Sorter;
use crate::hold::{take, weight};
use crate::{Budget, keys};

/// Which of several matching rows counts, in the order of the table's rows.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Pick {
    First,
    Last,
    All,
    Error,
}

pub struct LookupTable {
    pub(super) name: String,
    pub(super) layout: Layout,
    pub(super) pick: Pick,
    budget: Budget,
    loaded: OnceLock<Loaded>,
}

struct Loaded {
    rows: Rows,
    size: Size,
    /// The most rows that share a key.
    largest_group: usize,
    /// For each returned column of whole numbers, its greatest value.
    greatest: Vec<Option<i64>>,
}

enum Rows {
    InMemory(InMemory),
    OnDisk(Box<OnDisk>),
}

#[derive(Default)]
pub(super) struct Size {
    pub rows: usize,
    /// Of the tested columns once they are encoded, with what finds a value among them.
    pub tested_bytes: usize,
    pub returned_bytes: usize,
}

/// The next of a table's rows in order.
pub(super) struct SortedPart {
    pub tested: Tested,
    pub returned: Vec<ArrayRef>,
}

pub(super) struct Matches {
    /// How many there are for each of our rows.
    pub counts: Vec<usize>,
    /// The returned columns of each match. A row of ours without a match has one row of NULLs.
    pub values: Vec<ArrayRef>,
}

pub(super) struct Found {
    /// Under `Pick::All`, which of our rows each result is for.
    pub positions: Option<Vec<u32>>,
    /// For each result, whether it is a row of the table.
    pub matched: BooleanBuffer,
    pub values: Vec<ArrayRef>,
    pub faults: Faults,
}

impl LookupTable {
    pub fn new(name: &str, layout: Layout, pick: Pick, budget: Budget) -> LookupTable {
        LookupTable { name: name.into(), layout, pick, budget, loaded: OnceLock::new() }
    }

    pub fn load(&self, parts: impl Iterator<Item = Result<Vec<ArrayRef>>>) -> Result<()> {
        let layout = &self.layout;
        let order = layout.order();
        // What the sort holds is still there while the table grows.
        let mut sorter = Sorter::new(self.budget.divided(3));
        let mut size = Size::default();
        let mut greatest = vec![None; layout.returned().len()];
        for columns in parts {
            let columns = columns?;
            let rows = columns[0].len();
            let returned = &columns[layout.tests.len()..];
            size.add(&layout.encode(&columns, rows)?, returned);
            for (greatest, column) in greatest.iter_mut().zip(returned) {
                let own = column.as_primitive_opt::<Int64Type>().and_then(|numbers| numbers.iter().flatten().max());
                *greatest = own.max(*greatest);
            }
            sorter.push(keys::encode(&order, &columns, rows)?, &columns)?;
        }

        let mut groups = GroupSizes::default();
        let sorted = sorter.finish()?.map(|part| {
            let mut columns = part?.split_off(1);
            let tested = layout.encode(&columns, columns[0].len())?;
            tested.keys.iter().flatten().for_each(|key| groups.see(key));
            Ok(SortedPart { tested, returned: columns.split_off(layout.tests.len()) })
        });
        let rows = match InMemory::bytes(&size).filter(|bytes| *bytes <= self.budget.available() / 3 * 2) {
            Some(bytes) => {
                self.budget.reserve(bytes);
                Rows::InMemory(InMemory::build(layout, &size, sorted)?)
            }
            None => Rows::OnDisk(Box::new(OnDisk::build(layout, &size, sorted, &self.budget)?)),
        };
        let loaded = Loaded { rows, size, largest_group: groups.largest, greatest };
        self.loaded.set(loaded).map_err(|_| Error::new(format!("the lookup {} was loaded twice", self.name)))
    }

    fn loaded(&self) -> Result<&Loaded> {
        self.loaded.get().ok_or_else(|| Error::new(format!("the lookup {} has not been loaded", self.name)))
    }

    /// The greatest value in a returned column of whole numbers.
    pub(super) fn greatest(&self, column: usize) -> Result<Option<i64>> {
        Ok(self.loaded()?.greatest[column])
    }

    /// The most results that one of our rows can have.
    pub(super) fn most_results(&self) -> Result<usize> {
        Ok(if self.pick == Pick::All { self.loaded()?.largest_group.max(1) } else { 1 })
    }

    /// The mean size of what a match returns.
    pub(super) fn row_bytes(&self) -> Result<usize> {
        let size = &self.loaded()?.size;
        Ok(size.returned_bytes / size.rows.max(1))
    }

    /// How many matches each of our rows has. `ours` has a column for each test.
    pub(super) fn count(&self, ours: &[ArrayRef], rows: usize) -> Result<Vec<usize>> {
        let tested = self.layout.encode(ours, rows)?;
        match &self.loaded()?.rows {
            Rows::InMemory(table) => Ok(table.count(&tested)),
            Rows::OnDisk(table) => table.count(&tested),
        }
    }

    /// `ours` has a column for each test.
    pub(super) fn find(&self, ours: &[ArrayRef], rows: usize) -> Result<Found> {
        let tested = self.layout.encode(ours, rows)?;
        let most = match self.pick {
            Pick::First | Pick::Last => 1,
            Pick::Error => 2,
            Pick::All => usize::MAX,
        };
        let Matches { counts, mut values } = match &self.loaded()?.rows {
            Rows::InMemory(table) => table.find(&tested, most, self.pick == Pick::Last)?,
            Rows::OnDisk(table) => table.find(&tested, most, self.pick == Pick::Last)?,
        };
        let mut faults = Faults::default();
        if self.pick == Pick::All {
            let copies =
                (0..).zip(&counts).flat_map(|(position, count)| std::iter::repeat_n(position, (*count).max(1)));
            let positions: Vec<u32> = copies.collect();
            let matched = BooleanBuffer::collect_bool(positions.len(), |at| counts[positions[at] as usize] > 0);
            return Ok(Found { positions: Some(positions), matched, values, faults });
        }
        if self.pick == Pick::Error && counts.contains(&2) {
            let mut firsts = Vec::with_capacity(rows);
            for (position, count) in counts.iter().enumerate() {
                firsts.push((position + faults.misfits.len()) as u32);
                faults.misfits.extend((*count > 1).then(|| self.ambiguity(ours, position)));
            }
            values = take(&values, firsts)?;
        }
        Ok(Found { positions: None, matched: BooleanBuffer::collect_bool(rows, |at| counts[at] > 0), values, faults })
    }

    fn ambiguity(&self, ours: &[ArrayRef], position: usize) -> Misfit {
        let key: Vec<String> = ours.iter().map(|column| Values::new(column).get(position).to_string()).collect();
        let key = rowkeep_core::names::excerpt(&key.join(", ")).to_string();
        let message = format!("the lookup {} has several rows for {key}", self.name);
        Misfit { position, fault: Fault::new(Cause::ExpressionError, message), cut: false }
    }
}

impl Size {
    fn add(&mut self, tested: &Tested, returned: &[ArrayRef]) {
        let rows = tested.keys.len();
        let compared = tested.compared.iter().map(|values| values.value_data().len() + 2 * size_of::<u32>() * rows);
        self.rows += rows;
        self.tested_bytes += tested.keys.value_data().len() + compared.sum::<usize>();
        self.returned_bytes += weight(returned);
    }
}

/// Watches sorted keys for the longest stretch of equal ones.
#[derive(Default)]
struct GroupSizes {
    key: Vec<u8>,
    rows: usize,
    largest: usize,
}

impl GroupSizes {
    fn see(&mut self, key: &[u8]) {
        if self.key != key {
            key.clone_into(&mut self.key);
            self.rows = 0;
        }
        self.rows += 1;
        self.largest = self.largest.max(self.rows);
    }
}
