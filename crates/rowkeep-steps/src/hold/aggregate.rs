//! The `aggregate` step. Groups are gathered in a hash table until it fills its share of the budget. Rows of
//! further groups are sorted on disk, and aggregated at the end, some groups at a time.
//! Either way a group gets its rows in their order, so its values don't depend on the budget.

use std::mem;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray};
use rowkeep_core::fit::{Faults, Lenient, Misfit};
use rowkeep_core::{Batch, Operation, Result, bail, compacted};
use rowkeep_expr::Aggregation;

use super::merge::Merge;
use super::sorter::Sorter;
use super::{concat, take, weight};
use crate::keys::{self, KeyMap, SortKey};
use crate::{Budget, Holder, Released};

/// What a group costs in the table, beyond its key.
const BYTES_PER_GROUP: usize = 64;

pub struct Aggregate {
    keys: Vec<SortKey>,
    aggregation: Aggregation,
    /// Runs over all groups, where aggregates are nested.
    outer: Option<Aggregation>,
    table_budget: Budget,
    numbers: KeyMap<u32>,
    /// For each group in the table: its encoded key, then its columns.
    groups: Vec<Vec<ArrayRef>>,
    table_bytes: usize,
    is_full: bool,
    may_overflow: bool,
    overflow: Sorter,
    /// Values such as `CUME(SUM(x))` depend on the groups before. Their groups wait here, to be evaluated in the
    /// order of their first rows. Rows then carry their numbers as a last group column.
    unevaluated: Option<Sorter>,
    rows_held: usize,
    results: Sorter,
    /// What went wrong in finishing a group, by its key.
    misfits: KeyMap<Vec<Misfit>>,
    /// The lenient calls in finishing a group, by its key.
    lenient: KeyMap<Vec<Lenient>>,
    sorted: Option<Merge>,
}

impl Aggregate {
    pub fn new(keys: Vec<SortKey>, aggregation: Aggregation, outer: Option<Aggregation>, budget: Budget) -> Aggregate {
        let sorter = || Sorter::new(budget.divided(4));
        let unevaluated = aggregation.effects().relates_rows.then(sorter);
        Aggregate {
            keys,
            aggregation,
            outer,
            table_budget: budget.divided(3),
            numbers: KeyMap::default(),
            groups: Vec::new(),
            table_bytes: 0,
            is_full: false,
            may_overflow: true,
            overflow: sorter(),
            unevaluated,
            rows_held: 0,
            results: sorter(),
            misfits: KeyMap::default(),
            lenient: KeyMap::default(),
            sorted: None,
        }
    }

    /// Evaluates groups as the first edition did under this budget: whenever the table is emptied.
    /// Which groups a full table had depended on where batches ended, so that takes the same batches.
    pub fn follow_first_edition(&mut self, bytes: usize, has_same_batches: bool) {
        if self.unevaluated.take().is_some() {
            self.may_overflow = has_same_batches;
            self.table_budget = Budget::new(bytes / 3, self.table_budget.folder.clone());
        }
    }

    /// `rows` are the encoded keys, the group's columns and the arguments. It gives those for which there is no room.
    fn add(&mut self, rows: &[ArrayRef]) -> Result<Vec<u32>> {
        let mut numbers = Vec::with_capacity(rows[0].len());
        let mut new = Vec::new();
        let mut left_out = Vec::new();
        for (row, key) in (0u32..).zip(rows[0].as_binary::<i32>().iter().flatten()) {
            match self.numbers.get(key) {
                Some(number) => numbers.push(*number),
                None if self.is_full => left_out.push(row),
                None => {
                    numbers.push(self.numbers.len() as u32);
                    self.numbers.insert(key.into(), self.numbers.len() as u32);
                    new.push(row);
                }
            }
        }
        let (group, arguments) = rows.split_at(1 + self.keys.len() + usize::from(self.unevaluated.is_some()));
        if !new.is_empty() {
            let group: Vec<ArrayRef> = take(group, new)?.iter().map(compacted).collect();
            self.table_bytes += 2 * weight(&group) + BYTES_PER_GROUP * group[0].len();
            self.groups.push(group);
        }
        let mut skipped = left_out.iter().peekable();
        let taken = (0..rows[0].len() as u32).filter(|row| skipped.next_if_eq(&row).is_none());
        let arguments =
            if left_out.is_empty() { arguments.to_vec() } else { take(arguments, taken.collect::<Vec<_>>())? };
        self.aggregation.accumulate(&arguments, &numbers, self.numbers.len())?;
        self.is_full = self.table_bytes + self.aggregation.bytes() > self.table_budget.available();
        Ok(left_out)
    }

    /// Finishes the groups in the table, and empties it.
    fn flush(&mut self) -> Result<()> {
        let mut columns = concat(&mem::take(&mut self.groups))?;
        self.numbers = KeyMap::default();
        self.table_bytes = 0;
        self.is_full = false;
        if columns.is_empty() {
            return Ok(());
        }
        let totals = self.aggregation.take_totals();
        let Some(unevaluated) = &mut self.unevaluated else { return self.evaluate(columns, totals) };
        let first_rows = columns.remove(columns.len() - 1);
        unevaluated.push(first_rows.as_binary().clone(), &[columns, totals].concat())
    }

    /// `columns` are the groups' encoded keys and their own columns.
    fn evaluate(&mut self, mut columns: Vec<ArrayRef>, totals: Vec<ArrayRef>) -> Result<()> {
        let keys: BinaryArray = columns.remove(0).as_binary().clone();
        let (values, faults) = self.aggregation.evaluate(totals, keys.len())?;
        if let Some((_, message)) = faults.abort {
            bail!("{message}");
        }
        faults
            .misfits
            .into_iter()
            .for_each(|misfit| self.misfits.entry(keys.value(misfit.position).into()).or_default().push(misfit));
        for call in faults.lenient {
            self.lenient.entry(keys.value(call.position).into()).or_default().push(call);
        }
        self.results.push(keys, &[columns, values].concat())
    }

    fn finish(&mut self) -> Result<Merge> {
        self.flush()?;
        for part in self.overflow.finish()? {
            let part = part?;
            // A full table still takes the rest of its last group, since the rows are in order.
            let left_out = self.add(&part)?;
            if !left_out.is_empty() {
                self.flush()?;
                self.add(&take(&part, left_out)?)?;
            }
        }
        self.flush()?;
        if let Some(mut unevaluated) = self.unevaluated.take() {
            for part in unevaluated.finish()? {
                let mut columns = part?.split_off(1);
                let totals = columns.split_off(1 + self.keys.len());
                self.evaluate(columns, totals)?;
            }
        }
        self.results.finish()
    }

    fn next_groups(&mut self) -> Result<Option<Released>> {
        let Some(mut columns) = self.sorted.iter_mut().flatten().next().transpose()? else { return Ok(None) };
        let keys = columns.remove(0);
        let mut faults = Faults::default();
        for (position, key) in keys.as_binary::<i32>().iter().flatten().enumerate() {
            faults
                .misfits
                .extend(self.misfits.remove(key).into_iter().flatten().map(|misfit| Misfit { position, ..misfit }));
            let calls = self.lenient.remove(key).into_iter().flatten();
            faults.lenient.extend(calls.map(|call| Lenient { position, ..call }));
        }
        Ok(Some(summary_rows(columns, keys.len(), faults)))
    }

    fn across_groups(&mut self, mut outer: Aggregation) -> Result<Option<Released>> {
        let mut has_groups = false;
        let mut lenient = Vec::new();
        while let Some(Released { mut columns, tags, mut faults, .. }) = self.next_groups()? {
            let (arguments, more) = outer.arguments(&Batch::of_inserts(columns.split_off(self.keys.len())))?;
            faults.extend(more);
            lenient.extend(faults.lenient.into_iter().map(|call| Lenient { position: 0, ..call }));
            if let Some(message) = faults
                .misfits
                .into_iter()
                .map(|misfit| misfit.fault.message)
                .chain(faults.abort.map(|abort| abort.1))
                .next()
            {
                bail!("a group has no value for the aggregate over all groups: {message}");
            }
            outer.accumulate(&arguments, &vec![0; tags.len()], 1)?;
            has_groups = true;
        }
        if !has_groups {
            return Ok(None);
        }
        let (columns, mut faults) = outer.finish()?;
        faults.lenient.extend(lenient);
        Ok(Some(summary_rows(columns, 1, faults)))
    }
}

fn summary_rows(columns: Vec<ArrayRef>, rows: usize, faults: Faults) -> Released {
    Released { columns, operations: vec![Operation::Insert; rows], tags: vec![0; rows], faults }
}

impl Holder for Aggregate {
    fn hold(&mut self, _: usize, batch: &Batch, _: &[u64]) -> Result<Faults> {
        let (arguments, faults) = self.aggregation.arguments(batch)?;
        let keys: ArrayRef = Arc::new(keys::encode(&self.keys, batch.columns(), batch.len())?);
        let first = self.rows_held;
        self.rows_held += batch.len();
        let numbers = self.unevaluated.is_some().then(|| {
            Arc::new(BinaryArray::from_iter_values((first..first + batch.len()).map(usize::to_be_bytes))) as ArrayRef
        });
        let mut rows: Vec<ArrayRef> = [keys]
            .into_iter()
            .chain(self.keys.iter().map(|key| batch.columns()[key.column].clone()))
            .chain(numbers)
            .chain(arguments)
            .collect();
        if let Some(alive) = faults.survivors(batch.len()) {
            rows = take(&rows, alive.set_indices_u32().collect::<Vec<_>>())?;
        }
        let was_full = self.is_full;
        let left_out = self.add(&rows)?;
        // Once a group has been left out, it must stay out.
        self.is_full |= was_full;
        if !left_out.is_empty() {
            if !self.may_overflow {
                bail!(
                    "an earlier release began this run, and its aggregate's values depend on how that release \
                     spilled the groups; resume it with that release, or start a new run"
                );
            }
            let rows = take(&rows, left_out)?;
            self.overflow.push(rows[0].as_binary().clone(), &rows[1..])?;
        }
        Ok(faults)
    }

    fn release(&mut self) -> Result<Option<Released>> {
        if self.sorted.is_none() {
            self.sorted = Some(self.finish()?);
        }
        match self.outer.take() {
            Some(outer) => self.across_groups(outer),
            None => self.next_groups(),
        }
    }
}
