//! A lookup whose cache changes as rows pass, so that each sees what the earlier ones will have written.

use std::sync::Arc;

use arrow_array::{Array, Int64Array};
use rowkeep_core::fit::Fitter;
use rowkeep_core::{Batch, Column, Operation, Result, Values};
use rowkeep_expr::Expression;
use serde::{Deserialize, Serialize};

use super::changes::{Changes, Row};
use super::{LookupTable, RowValues};
use crate::row::survivors;
use crate::{Budget, Drawn, Growth, Step, Stepped};

/// The values of `NewLookupRow`.
const UNCHANGED: i64 = 0;
const INSERTED: i64 = 1;
const UPDATED: i64 = 2;

/// Columns are counted among the table's returned ones.
#[derive(Clone, Serialize, Deserialize)]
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

pub struct DynamicLookup {
    table: Arc<LookupTable>,
    keys: RowValues,
    values: RowValues,
    when: Option<Expression>,
    rules: CacheRules,
    /// The rows that were inserted or updated, in front of the table's.
    changed: Changes,
    pub drawn: Drawn,
}

impl DynamicLookup {
    pub fn new(
        table: Arc<LookupTable>,
        keys: RowValues,
        values: RowValues,
        when: Option<Expression>,
        rules: CacheRules,
        budget: Budget,
    ) -> DynamicLookup {
        DynamicLookup { table, keys, values, when, rules, changed: Changes::new(budget), drawn: Drawn::default() }
    }

    fn next_number(&mut self, column: usize) -> Result<i64> {
        let last = self.drawn.get().map(|drawn| *drawn.end()).or(self.table.greatest(column)?).unwrap_or(0);
        let Some(next) = last.checked_add(1) else {
            rowkeep_core::bail!("the lookup {} has run out of numbers", self.table.name)
        };
        self.drawn.note(next);
        Ok(next)
    }

    /// The row as our values would make it, and whether that is a change that counts.
    fn merged(&self, old: &Row, values: &[Values], position: usize) -> (Row, bool) {
        let mut new = old.clone();
        let mut differs = false;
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
    fn may_grow(&self) -> bool {
        self.table.may_grow()
    }

    fn growth(&mut self, batch: &Batch) -> Result<Option<Growth>> {
        self.table.growth(&mut self.keys, batch)
    }

    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (keys, mut faults) = self.keys.values(batch)?;
        let (values, more) = self.values.values(batch)?;
        faults.extend(more);
        let allowed = self.when.as_mut().map(|when| when.holds(batch)).transpose()?.map(|(allowed, more)| {
            faults.extend(more);
            allowed
        });
        let alive = faults.survivors(batch.len());
        let values = values.values();
        let found = self.table.find(keys.columns(), batch.len())?;
        if !found.faults.misfits.is_empty() {
            rowkeep_core::bail!("the lookup {} has several rows with one key", self.table.name);
        }
        let stored: Vec<Values> = found.values.iter().map(|column| Values::new(column)).collect();
        let stored = |position: usize| stored.iter().map(|column| column.get(position).to_text()).collect();
        let blank: Row = vec![None; self.table.layout.returned().len()];
        let mut rows = Vec::new();
        let mut verdicts = Vec::new();
        for (position, key) in self.table.layout.encode(keys.columns(), batch.len())?.keys.iter().flatten().enumerate()
        {
            let may_change = alive.iter().chain(&allowed).all(|bits| bits.value(position));
            let (inserts, updates) = match batch.operations()[position] {
                Operation::Insert if may_change => (true, self.rules.insert_else_update),
                Operation::Update if may_change => (self.rules.update_else_insert, true),
                _ => (false, false),
            };
            let cached = self.changed.get(key)?.or_else(|| found.matched.value(position).then(|| stored(position)));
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
            if verdict != UNCHANGED {
                self.changed.set(key, &new)?;
            }
            rows.push(if verdict == UNCHANGED || self.rules.old_values { old } else { new });
            verdicts.push(verdict);
        }

        let mut columns = batch.columns().to_vec();
        for (at, data_type) in self.table.layout.returned().iter().enumerate().take(self.rules.returned) {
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
