//! Adding columns by expressions.

use rowkeep_core::fit::Faults;
use rowkeep_core::{Batch, Result};
use rowkeep_expr::{Block, Expression};

use super::survivors;
use crate::{Step, Stepped};

/// The `expression` step.
pub struct Compute(pub Block);

impl Step for Compute {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (columns, faults) = self.0.evaluate(batch)?;
        survivors(&batch.with_columns(columns), faults)
    }
}

/// Puts further columns after a batch's own, each computed from those alone.
pub struct Append(pub Vec<(String, Expression)>);

impl Append {
    pub fn columns(&mut self, batch: &Batch) -> Result<(Batch, Faults)> {
        let mut columns = batch.columns().to_vec();
        let mut faults = Faults::default();
        for (name, expression) in &mut self.0 {
            let (array, own) = expression.evaluate(batch)?;
            columns.push(array);
            faults.extend(own.in_column(name));
        }
        Ok((batch.with_columns(columns), faults))
    }
}

impl Step for Append {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (batch, faults) = self.columns(batch)?;
        survivors(&batch, faults)
    }
}
