//! Lookups. A table is loaded once, before the rows that use it, and never sees later writes.

mod changes;
mod dynamic;
mod in_memory;
mod inequality;
mod layout;
mod on_disk;
mod record;
mod table;

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray};
use rowkeep_core::fit::{Faults, Fitter};
use rowkeep_core::{Batch, DataType, Result};
use rowkeep_expr::Expression;

pub use dynamic::{CacheRules, DynamicLookup};
pub use layout::Layout;
pub use table::{LookupTable, Pick};

use crate::hold::bytes_per_row;
use crate::row::survivors;
use crate::{Append, Convert, Growth, Step, Stepped};

/// A lookup that adds less than this to a row, once, leaves a batch about as large as it was.
const WIDE_ROW: usize = 256;
/// Where no key has more rows than this, counting each row's matches would cost more than it saves.
const FEW_MATCHES: usize = 8;

/// Gets values from our rows, in the types of a table's columns.
pub struct RowValues {
    pub append: Append,
    pub convert: Convert,
}

impl RowValues {
    fn values(&mut self, batch: &Batch) -> Result<(Batch, Faults)> {
        let (extended, mut faults) = self.append.columns(batch)?;
        let (values, more) = self.convert.columns(&extended);
        faults.extend(more);
        Ok((values, faults))
    }

    /// Whether evaluating it changes what later rows get.
    fn relates_rows(&self) -> bool {
        self.append.0.iter().any(|(_, expression)| expression.effects().relates_rows)
    }
}

impl LookupTable {
    /// It may, for all that is known, until it has been loaded.
    fn may_grow(&self) -> bool {
        !matches!((self.most_results(), self.row_bytes()), (Ok(1), Ok(..WIDE_ROW)))
    }

    fn growth(&self, probe: &mut RowValues, batch: &Batch) -> Result<Option<Growth>> {
        if !self.may_grow() {
            return Ok(None);
        }
        let most = self.most_results()?;
        let copies = if most <= FEW_MATCHES || probe.relates_rows() {
            vec![most; batch.len()]
        } else {
            let (keys, _) = probe.values(batch)?;
            self.count(keys.columns(), batch.len())?.into_iter().map(|matches| matches.max(1)).collect()
        };
        Ok(Some(Growth { copies, row_bytes: bytes_per_row(batch.columns()) + self.row_bytes()? }))
    }
}

/// Appends the table's columns, those that are tested aside.
pub struct Lookup {
    pub table: Arc<LookupTable>,
    pub probe: RowValues,
    /// For some of those columns, the value when nothing matches.
    pub defaults: Vec<(usize, Expression, Fitter)>,
}

impl Step for Lookup {
    fn may_grow(&self) -> bool {
        self.table.may_grow()
    }

    fn growth(&mut self, batch: &Batch) -> Result<Option<Growth>> {
        self.table.growth(&mut self.probe, batch)
    }

    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (keys, mut faults) = self.probe.values(batch)?;
        let found = self.table.find(keys.columns(), batch.len())?;
        faults.extend(found.faults);
        let mut added = found.values;
        let has_misses = found.matched.count_set_bits() < found.matched.len();
        if has_misses {
            for (at, expression, fitter) in &mut self.defaults {
                let (value, mut own) = expression.evaluate(batch)?;
                let fitted = fitter.fit(&value);
                own.misfits.extend(fitted.misfits);
                let first_copy = |position: usize| {
                    found.positions.as_ref().map_or(position, |all| all.partition_point(|at| (*at as usize) < position))
                };
                let is_missed = |position: usize| !found.matched.value(first_copy(position));
                faults.misfits.extend(own.misfits.into_iter().filter(|misfit| is_missed(misfit.position)));
                faults.lenient.extend(own.lenient.into_iter().filter(|call| is_missed(call.position)));
                let default = found.positions.clone().map_or(Ok(vec![fitted.array.clone()]), |positions| {
                    crate::hold::take(&[fitted.array], positions)
                })?;
                let matched = BooleanArray::new(found.matched.clone(), None);
                added[*at] = arrow_select::zip::zip(&matched, &added[*at], &default[0])?;
            }
        }
        let Some(positions) = found.positions else {
            return survivors(&batch.with_columns([batch.columns(), &added].concat()), faults);
        };
        let copies = batch.take(&positions)?;
        let alive = faults.survivors(batch.len());
        let keep = positions.iter().map(|at| alive.as_ref().is_none_or(|alive| alive.value(*at as usize))).collect();
        let output = copies.with_columns([copies.columns(), &added].concat()).filter(&keep)?;
        Ok(Stepped { outputs: vec![output], faults, boundaries: Vec::new() })
    }
}

/// A lookup that expressions call as `:LKP.name(…)`.
pub struct Called {
    pub table: Arc<LookupTable>,
    pub arguments: Vec<DataType>,
    /// From the arguments to the values that are tested.
    pub keys: Convert,
    pub result: DataType,
}

impl rowkeep_expr::Lookup for Called {
    fn name(&self) -> &str {
        &self.table.name
    }

    fn arguments(&self) -> &[DataType] {
        &self.arguments
    }

    fn result(&self) -> &DataType {
        &self.result
    }

    fn call(&self, arguments: &[ArrayRef], rows: usize) -> Result<(ArrayRef, Faults)> {
        let (keys, mut faults) = self.keys.columns(&Batch::of_inserts(arguments.to_vec()));
        let mut found = self.table.find(keys.columns(), rows)?;
        faults.extend(found.faults);
        Ok((found.values.remove(0), faults))
    }
}
