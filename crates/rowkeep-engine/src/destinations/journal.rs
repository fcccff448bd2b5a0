//! The rows that a target has taken in the open transaction, kept in case they become rejects.

use std::sync::Arc;

use arrow_array::UInt64Array;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use rowkeep_core::{Batch, Cause, Fault, Result};
use rowkeep_plan::Plan;
use rowkeep_steps::{Budget, Buffer, Holder, Released};

use crate::origins::{Origins, Places, WAS_CUT};
use crate::parcel::{Event, Parcel, Received};

/// Beyond this, a journal is on disk.
const IN_MEMORY: usize = 8 << 20;

pub(super) struct Journal(Buffer);

impl Journal {
    pub fn new(plan: &Plan) -> Journal {
        Journal(Buffer::new(Budget::new(IN_MEMORY, plan.cache.clone())))
    }

    pub fn add(&mut self, batch: &Batch, tags: Vec<u64>) -> Result<()> {
        let columns = batch.columns().iter().cloned().chain([Arc::new(UInt64Array::from(tags)) as _]).collect();
        self.0.hold(0, &batch.with_columns(columns), batch.rows()).map(drop)
    }

    /// The next rows that were added, with their tags.
    pub fn next(&mut self) -> Result<Option<(Batch, Vec<u64>)>> {
        Ok(self.0.release()?.map(|Released { mut columns, operations, tags: rows, .. }| {
            let tags =
                columns.pop().map(|tags| tags.as_primitive::<UInt64Type>().values().to_vec()).unwrap_or_default();
            (Batch::new(columns, rows.into(), operations.into()), tags)
        }))
    }

    /// The next rows as rejects of this cause.
    pub fn next_undone(
        &mut self,
        plan: &Plan,
        stage: usize,
        cause: Cause,
        places: &Places,
        through: u64,
    ) -> Result<Option<Parcel>> {
        let Some((batch, tags)) = self.next()? else { return Ok(None) };
        let origins = batch.rows().iter().zip(&tags).map(|(row, tag)| (*row, places.of(tag & !WAS_CUT)));
        let origins = Origins::Listed(Arc::new(origins.collect()));
        let view = Received::new(plan, stage, &batch);
        let message = match cause {
            Cause::PartlyCommitted => {
                "it was committed, but another connection's rows of the same transaction were not"
            }
            _ => "its transaction was rolled back",
        };
        let rejects = (0..batch.len())
            .map(|position| view.rejected(position, &origins, vec![Fault::new(cause, message)], Vec::new()));
        let mut parcel = Parcel::of_late(through, rejects.collect());
        parcel.take_back(stage, Event::Passed, batch.rows().clone());
        parcel.take_back(
            stage,
            Event::TakenCut,
            batch.rows().iter().zip(&tags).filter(|(_, tag)| **tag & WAS_CUT != 0).map(|(row, _)| *row).collect(),
        );
        Ok(Some(parcel))
    }
}
