//! A lookup whose cache changes as rows pass, so that each sees what the earlier ones will have written.

use std::sync::Arc;

use arrow_array::{Array, Int64Array};
use rowkeep_core::fit::Fitter;
use rowkeep_core::{Batch, Column, Operation, Result, Values};
use rowkeep_expr::Expression;

use super::{LookupTable, Probe};
use crate::keys::KeyMap;
use crate::row::survivors;
use crate::{Step, Stepped};

/// The values of `NewLookupRow`.
const UNCHANGED: i64 = 0;
const INSERTED: i64 = 1;
const UPDATED: i64 = 2;

/// Columns are counted among the table's returned ones.
pub struct CacheRules {
    /// The columns that our rows have values for, and whether a difference in each is a change.
    pub fed: Vec<(usize, bool)>,
    pub sequence: Option<usize>,
    /// So many of the columns are passed on.
    pub returned: usize,
    pub insert_else_update: bool,
    pub update_else_insert: bool,
    pub ignore_nulls: bool,
    pub old_values: bool,
}

/// Values in their plain spelling, in which equal ones are the same text.
type Row = Vec<Option<String>>;

pub struct DynamicLookup {
    table: Arc<LookupTable>,
    keys: Probe,
    values: Probe,
    when: Option<Expression>,
    rules: CacheRules,
    /// The rows that were inserted or updated, in front of the table's.
    changed: KeyMap<Row>,
    changed_bytes: usize,
    last_number: Option<i64>,
}

impl DynamicLookup {
    pub fn new(
        table: Arc<LookupTable>,
        keys: Probe,
        values: Probe,
        when: Option<Expression>,
        rules: CacheRules,
    ) -> DynamicLookup {
        DynamicLookup {
            table,
            keys,
            values,
            when,
            rules,
            changed: KeyMap::default(),
            changed_bytes: 0,
            last_number: None,
        }
    }

    fn cached(&self, key: &[u8]) -> Result<Option<Row>> {
        let loaded = self.table.loaded()?;
        let stored = |row: u32| {
            loaded.columns[self.table.tests.len()..]
                .iter()
                .map(|column| Values::new(column).get(row as usize).to_text())
                .collect()
        };
        match self.changed.get(key) {
            Some(row) => Ok(Some(row.clone())),
            None => loaded.index.get(key).map(|rows| self.table.pick_among(rows).map(stored)).transpose(),
        }
    }

    fn next_number(&mut self, column: usize) -> Result<i64> {
        let numbers =
            self.table.loaded()?.columns[self.table.tests.len() + column].as_any().downcast_ref::<Int64Array>();
        let last = self.last_number.or_else(|| numbers?.iter().flatten().max()).unwrap_or(0);
        let Some(next) = last.checked_add(1) else {
            rowkeep_core::bail!("the lookup {} has run out of numbers", self.table.name)
        };
        Ok(*self.last_number.insert(next))
    }

    /// The row as our values would make it, and whether that is a change that counts.
    fn merged(&self, old: &Row, values: &[Values], position: usize) -> (Row, bool) {
        let (mut new, mut differs) = (old.clone(), false);
        for ((column, is_compared), values) in self.rules.fed.iter().zip(values) {
            let value = values.get(position).to_text();
            if value.is_some() || !self.rules.ignore_nulls {
                differs |= *is_compared && value != old[*column];
                new[*column] = value;
            }
        }
        (new, differs)
    }
}

impl Step for DynamicLookup {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let ((keys, mut faults), (values, more)) = (self.keys.values(batch)?, self.values.values(batch)?);
        faults.extend(more);
        let allowed = self.when.as_mut().map(|when| when.holds(batch)).transpose()?.map(|(allowed, more)| {
            faults.extend(more);
            allowed
        });
        let (alive, values) = (faults.survivors(batch.len()), values.values());
        let blank: Row = vec![None; self.table.types.len() - self.table.tests.len()];
        let (mut rows, mut verdicts) = (Vec::new(), Vec::new());
        for (position, key) in self.table.encode_key(keys.columns(), batch.len())?.iter().flatten().enumerate() {
            let may_change = alive.iter().chain(&allowed).all(|bits| bits.value(position));
            let (inserts, updates) = match batch.operations()[position] {
                Operation::Insert if may_change => (true, self.rules.insert_else_update),
                Operation::Update if may_change => (self.rules.update_else_insert, true),
                _ => (false, false),
            };
            let cached = self.cached(key)?;
            let mut old = cached.clone().unwrap_or_else(|| blank.clone());
            let (mut new, differs) = self.merged(&old, &values, position);
            let verdict = match cached {
                None if inserts => INSERTED,
                Some(_) if updates && differs && keys.columns().iter().all(|key| key.is_valid(position)) => UPDATED,
                _ => UNCHANGED,
            };
            if let Some(column) = self.rules.sequence.filter(|_| verdict == INSERTED) {
                new[column] = Some(self.next_number(column)?.to_string());
                old[column] = new[column].clone();
            }
            if verdict != UNCHANGED && self.changed.insert(key.into(), new.clone()).is_none() {
                self.changed_bytes +=
                    64 + key.len() + new.iter().map(|value| 40 + value.as_ref().map_or(0, String::len)).sum::<usize>();
                self.table.check_size(self.changed_bytes)?;
            }
            rows.push(if verdict == UNCHANGED || self.rules.old_values { old } else { new });
            verdicts.push(verdict);
        }

        let mut columns = batch.columns().to_vec();
        for (at, data_type) in self.table.types[self.table.tests.len()..].iter().enumerate().take(self.rules.returned) {
            columns.push(
                Fitter::lossless(Column::new("", data_type.clone()))
                    .fit_texts(rows.iter().map(|row| row[at].as_deref()))
                    .array,
            );
        }
        columns.push(Arc::new(Int64Array::from(verdicts)));
        survivors(&batch.with_columns(columns), faults)
    }
}
