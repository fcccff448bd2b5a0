//! Turning repeated columns into rows.

use std::sync::Arc;

use arrow_array::{Array, Int64Array};
use arrow_select::interleave::interleave;
use rowkeep_core::{Batch, Result};

use super::{Convert, Sequence};
use crate::hold::bytes_per_row;
use crate::{Growth, Step, Stepped};

/// Its output has the kept columns, the key if there is one, the new columns, and the index if asked.
pub struct Normalize {
    /// Puts the kept columns first, and then each new column's occurrences, in one type.
    pub arrange: Convert,
    pub kept: usize,
    pub occurrences: usize,
    pub key: Option<Sequence>,
    pub index: bool,
}

impl Step for Normalize {
    fn may_grow(&self) -> bool {
        true
    }

    fn growth(&mut self, batch: &Batch) -> Result<Option<Growth>> {
        let inputs: Vec<_> = self.arrange.0.iter().map(|(at, _)| batch.columns()[*at].clone()).collect();
        let (kept, repeated) = inputs.split_at(self.kept);
        let row_bytes = bytes_per_row(kept) + bytes_per_row(repeated) / self.occurrences.max(1);
        Ok(Some(Growth { copies: vec![self.occurrences; batch.len()], row_bytes }))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let mut stepped = self.arrange.apply(batch)?;
        let arranged = &stepped.outputs[0];
        let (kept, repeated) = arranged.columns().split_at(self.kept);
        let mut rows = arranged.with_columns(kept.to_vec());
        if let Some(key) = &mut self.key {
            let numbered = key.apply(&rows)?;
            if let Some((_, message)) = numbered.faults.abort {
                rowkeep_core::bail!("{message}");
            }
            rows = numbered.outputs[0].clone();
        }
        let picks: Vec<(usize, usize)> =
            (0..rows.len()).flat_map(|row| (0..self.occurrences).map(move |nth| (nth, row))).collect();
        let rows = rows.take(&picks.iter().map(|(_, row)| *row as u32).collect::<Vec<_>>())?;
        let mut columns = rows.columns().to_vec();
        for occurrences in repeated.chunks(self.occurrences) {
            columns.push(interleave(&occurrences.iter().map(Arc::as_ref).collect::<Vec<&dyn Array>>(), &picks)?);
        }
        if self.index {
            columns.push(Arc::new(Int64Array::from_iter_values(picks.iter().map(|(nth, _)| *nth as i64 + 1))));
        }
        stepped.outputs = vec![rows.with_columns(columns)];
        Ok(stepped)
    }
}
