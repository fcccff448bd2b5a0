//! Giving columns other types, under the policy.

use rowkeep_core::fit::{Faults, Fitter};
use rowkeep_core::{Batch, Result};
use serde::{Deserialize, Serialize};

use super::survivors;
use crate::{Step, Stepped};

/// For each output column, its position in the input, and how it is converted if it is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Convert(pub Vec<(usize, Option<Fitter>)>);

impl Convert {
    pub fn columns(&self, batch: &Batch) -> (Batch, Faults) {
        let mut faults = Faults::default();
        let convert = |(at, fitter): &(usize, Option<Fitter>)| {
            let values = &batch.columns()[*at];
            let Some(fitter) = fitter else { return values.clone() };
            let fitted = fitter.fit(values);
            faults.lenient.extend(fitter.doubts(values));
            faults.misfits.extend(fitted.misfits);
            fitted.array
        };
        (batch.with_columns(self.0.iter().map(convert).collect()), faults)
    }
}

impl Step for Convert {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (batch, faults) = self.columns(batch);
        survivors(&batch, faults)
    }
}
