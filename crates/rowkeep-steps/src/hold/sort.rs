//! The `sort` and `rank` steps.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray, Int64Array};
use rowkeep_core::fit::Faults;
use rowkeep_core::{Batch, Result};

use super::merge::Merge;
use super::sorter::Sorter;
use super::{packed, take, unpacked};
use crate::keys::{self, SortKey};
use crate::{Budget, Holder, Released};

/// Tells where a sorted stream's keys change.
#[derive(Default)]
struct Changes(Option<Vec<u8>>);

impl Changes {
    fn is_new(&mut self, key: &[u8]) -> bool {
        let is_new = self.0.as_deref() != Some(key);
        if is_new {
            key.clone_into(self.0.get_or_insert_default());
        }
        is_new
    }
}

pub struct Sort {
    keys: Vec<SortKey>,
    sorter: Sorter,
    sorted: Option<Merge>,
    /// Only the first row with each key is kept.
    distinct: Option<Changes>,
}

impl Sort {
    pub fn new(keys: Vec<SortKey>, distinct: bool, budget: Budget) -> Sort {
        Sort { keys, sorter: Sorter::new(budget), sorted: None, distinct: distinct.then(Changes::default) }
    }

    /// The next rows in order, packed, with their keys.
    fn next(&mut self) -> Result<Option<(BinaryArray, Vec<ArrayRef>)>> {
        if self.sorted.is_none() {
            self.sorted = Some(self.sorter.finish()?);
        }
        Ok(self
            .sorted
            .iter_mut()
            .flatten()
            .next()
            .transpose()?
            .map(|mut part| (part.remove(0).as_binary().clone(), part)))
    }
}

impl Holder for Sort {
    fn hold(&mut self, _: usize, batch: &Batch, tags: &[u64]) -> Result<Faults> {
        self.sorter.push(keys::encode(&self.keys, batch.columns(), batch.len())?, &packed(batch, tags))?;
        Ok(Faults::default())
    }

    fn release(&mut self) -> Result<Option<Released>> {
        let Some((keys, mut columns)) = self.next()? else { return Ok(None) };
        if let Some(changes) = &mut self.distinct {
            let firsts = (0..).zip(keys.iter().flatten()).filter(|(_, key)| changes.is_new(key)).map(|(row, _)| row);
            columns = take(&columns, firsts.collect::<Vec<u32>>())?;
        }
        Ok(Some(unpacked(columns)))
    }
}

/// Appends the rank. Ties share one, and the next is skipped; a tie at the cut goes to the earlier rows.
pub struct Rank {
    sort: Sort,
    group_keys: usize,
    top: u64,
    groups: Changes,
    ties: Changes,
    /// The present row's place in its group, and its rank.
    place: u64,
    rank: u64,
}

impl Rank {
    pub fn new(groups: Vec<SortKey>, order: Vec<SortKey>, top: u64, budget: Budget) -> Rank {
        let group_keys = groups.len();
        let sort = Sort::new([groups, order].concat(), false, budget);
        Rank { sort, group_keys, top, groups: Changes::default(), ties: Changes::default(), place: 0, rank: 0 }
    }
}

impl Holder for Rank {
    fn hold(&mut self, input: usize, batch: &Batch, tags: &[u64]) -> Result<Faults> {
        self.sort.hold(input, batch, tags)
    }

    fn release(&mut self) -> Result<Option<Released>> {
        let Some((keys, columns)) = self.sort.next()? else { return Ok(None) };
        let groups = keys::encode(&self.sort.keys[..self.group_keys], &columns, columns[0].len())?;
        let mut kept = Vec::new();
        let mut ranks = Vec::new();
        for (row, (group, key)) in (0u32..).zip(groups.iter().flatten().zip(keys.iter().flatten())) {
            self.place = if self.groups.is_new(group) { 1 } else { self.place + 1 };
            if self.place <= self.top {
                self.rank = if self.ties.is_new(key) { self.place } else { self.rank };
                kept.push(row);
                ranks.push(self.rank as i64);
            }
        }
        let mut released = unpacked(take(&columns, kept)?);
        released.columns.push(Arc::new(Int64Array::from(ranks)));
        Ok(Some(released))
    }
}
