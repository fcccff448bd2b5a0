//! Sends rows that leave some columns alone. Each set of such columns has a writer of its own.

use rowkeep_core::names::grouped;
use rowkeep_core::{Batch, Refusal, Result, TableWriter, Written, bail};

use super::{Destinations, columns_of};
use crate::parcel::Delivery;

/// Each holds prepared statements on the server.
const MOST_WRITERS: usize = 2_000;

impl Destinations<'_> {
    /// Sends some of the delivery's fitted rows, in their order.
    pub(super) fn send_in_runs(&mut self, delivery: &Delivery, rows: &Batch) -> Result<Written> {
        let stage = delivery.stage;
        let partial = self.plan.stages[stage].target().and_then(|target| target.partial_rows.as_ref());
        let Some(partial) = partial else { return self.send(stage, rows, &[]) };
        // The rows come straight from a source, so no two have one number.
        let kept = |row: &u64| partial.kept_columns(&delivery.received, delivery.received.within(&(*row..=*row)).start);
        let kept: Vec<Vec<usize>> = rows.rows().iter().map(kept).collect::<Result<_>>()?;
        let mut outcome = Written::default();
        let mut start = 0;
        for run in kept.chunk_by(|one, other| one == other) {
            let batch = rows.slice(start..start + run.len());
            let written = self.send(stage, &batch.with_columns(without(&run[0], batch.columns())), &run[0])?;
            outcome.diverted += written.diverted;
            outcome
                .refused
                .extend(written.refused.into_iter().map(|it| Refusal { position: it.position + start, ..it }));
            start += run.len();
        }
        Ok(outcome)
    }

    pub(super) fn partial_writer(&mut self, stage: usize, kept: &[usize]) -> Result<TableWriter> {
        let key = (stage, kept.to_vec());
        if let Some(writer) = self.partial_writers.get(&key) {
            return Ok(*writer);
        }
        if self.partial_writers.len() == MOST_WRITERS {
            bail!(
                "--missing-keys keep takes {} different sets of keys; load the records in parts",
                grouped(MOST_WRITERS as u64)
            );
        }
        let target = self.plan.stages[stage].target();
        let Some((target, table)) = target.and_then(|it| Some((it, it.table()?))) else {
            bail!("only a table is updated")
        };
        let names: Vec<String> = columns_of(target).into_iter().map(|column| column.name).collect();
        let writer = self.databases[table.connection].writer(&table.table, &without(kept, &names), &table.writing)?;
        self.partial_writers.insert(key, writer);
        Ok(writer)
    }
}

fn without<T: Clone>(kept: &[usize], all: &[T]) -> Vec<T> {
    all.iter().enumerate().filter(|(at, _)| !kept.contains(at)).map(|(_, item)| item.clone()).collect()
}
