//! A lookup table that fits its budget: its rows in order, with a hash index on their keys.

use std::hash::BuildHasher;
use std::ops::Range;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{Array, ArrayRef, UInt32Array, new_empty_array, new_null_array};
use arrow_buffer::NullBuffer;
use hashbrown::HashTable;
use rowkeep_core::{Result, compacted};

use super::inequality::Inequality;
use super::layout::{Layout, Tested};
use super::table::{Matches, Size, SortedPart};
use crate::hold::take;

pub(super) struct InMemory {
    returned: Vec<ArrayRef>,
    /// The distinct keys, one after another.
    keys: Vec<u8>,
    index: HashTable<Group>,
    hasher: foldhash::fast::RandomState,
    /// Each with the rows that have no value for it.
    inequalities: Vec<(Inequality, Option<NullBuffer>)>,
}

/// The rows with one key.
struct Group {
    key: Range<u32>,
    rows: Range<u32>,
}

impl Group {
    fn key<'a>(&self, keys: &'a [u8]) -> &'a [u8] {
        &keys[self.key.start as usize..self.key.end as usize]
    }
}

impl InMemory {
    /// What a table of this size keeps; `None` if its offsets would overflow.
    pub fn bytes(size: &Size) -> Option<usize> {
        // The hash table has a power of two of slots, fills 7 in 8 at most, and has a control byte for each.
        let index = (size.rows * 8 / 7).next_power_of_two() * (size_of::<Group>() + 1);
        let fits_offsets = size.rows.max(size.tested_bytes) < i32::MAX as usize;
        fits_offsets.then_some(size.returned_bytes + size.tested_bytes + index)
    }

    pub fn build(layout: &Layout, size: &Size, parts: impl Iterator<Item = Result<SortedPart>>) -> Result<InMemory> {
        let mut pieces: Vec<Vec<ArrayRef>> =
            layout.returned().iter().map(|data_type| vec![new_empty_array(&data_type.arrow())]).collect();
        let mut compared: Vec<BinaryBuilder> = layout.inequalities().map(|_| BinaryBuilder::new()).collect();
        let mut table = InMemory {
            returned: Vec::new(),
            keys: Vec::new(),
            index: HashTable::with_capacity(size.rows),
            hasher: Default::default(),
            inequalities: Vec::new(),
        };
        let mut open: Option<Group> = None;
        let mut rows = 0;
        for part in parts {
            let SortedPart { tested, returned } = part?;
            for key in tested.keys.iter().flatten() {
                table.add_row(&mut open, key, rows);
                rows += 1;
            }
            for (all, values) in compared.iter_mut().zip(&tested.compared) {
                all.extend(values);
            }
            for (all, column) in pieces.iter_mut().zip(&returned) {
                all.push(compacted(column));
            }
        }
        table.close(open);
        table.index.shrink_to_fit(|group| table.hasher.hash_one(group.key(&table.keys)));
        for pieces in pieces {
            table.returned.push(arrow_select::concat::concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
        }
        for (holds_if, mut values) in layout.inequalities().zip(compared) {
            let values = values.finish();
            let nulls = values.nulls().cloned();
            let groups = table.index.iter().map(|group| group.rows.clone());
            table.inequalities.push((Inequality::new(holds_if, values, groups), nulls));
        }
        Ok(table)
    }

    /// `open` is the group of the row before.
    fn add_row(&mut self, open: &mut Option<Group>, key: &[u8], row: u32) {
        match open {
            Some(group) if group.key(&self.keys) == key => group.rows.end += 1,
            _ => {
                let start = self.keys.len() as u32;
                self.keys.extend_from_slice(key);
                let ended = open.replace(Group { key: start..self.keys.len() as u32, rows: row..row + 1 });
                self.close(ended);
            }
        }
    }

    fn close(&mut self, group: Option<Group>) {
        let hash = |group: &Group| self.hasher.hash_one(group.key(&self.keys));
        if let Some(group) = group {
            self.index.insert_unique(hash(&group), group, hash);
        }
    }

    /// The table's rows that match one of ours, in order.
    fn matching(&self, ours: &Tested, position: usize) -> impl DoubleEndedIterator<Item = u32> {
        let key = ours.keys.value(position);
        let group = self.index.find(self.hasher.hash_one(key), |group| group.key(&self.keys) == key);
        let mut candidates = group.filter(|_| ours.can_match(position)).map_or(0..0, |group| group.rows.clone());
        let tests = move || self.inequalities.iter().zip(&ours.compared);
        for ((inequality, _), values) in tests() {
            candidates = inequality.narrow(candidates, values.value(position));
        }
        candidates.filter(move |row| {
            tests().all(|((inequality, nulls), values)| {
                nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row as usize))
                    && inequality.passes(*row, values.value(position))
            })
        })
    }

    pub fn count(&self, ours: &Tested) -> Vec<usize> {
        (0..ours.keys.len()).map(|position| self.matching(ours, position).count()).collect()
    }

    /// Up to `most` matches for each of our rows, or else its last.
    pub fn find(&self, ours: &Tested, most: usize, wants_last: bool) -> Result<Matches> {
        let mut counts = Vec::with_capacity(ours.keys.len());
        let mut rows = arrow_array::builder::UInt32Builder::with_capacity(ours.keys.len());
        for position in 0..ours.keys.len() {
            let mut matching = self.matching(ours, position);
            let first = if wants_last { matching.next_back() } else { matching.next() };
            rows.append_option(first);
            let more = matching.take(most - 1).inspect(|row| rows.append_value(*row)).count();
            counts.push(usize::from(first.is_some()) + more);
        }
        Ok(Matches { counts, values: values_at(&self.returned, rows.finish())? })
    }
}

/// The columns at these rows, with NULL for a row that is NULL.
pub(super) fn values_at(columns: &[ArrayRef], rows: UInt32Array) -> Result<Vec<ArrayRef>> {
    if rows.null_count() == rows.len() {
        return Ok(columns.iter().map(|column| new_null_array(column.data_type(), rows.len())).collect());
    }
    take(columns, rows)
}
