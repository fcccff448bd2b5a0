//! Runs a parcel through the early stages, and cuts it up before a step would make it too large.

use std::ops::Range;

use rowkeep_core::Result;
use rowkeep_steps::{Growth, Operator};

use super::Graph;
use crate::parcel::Parcel;

/// What a step may make of one parcel.
const MOST_BYTES: usize = 4 << 20;
/// What a row costs beyond its values: its number, its entries in the ledger, and its part in the work of later stages.
const BYTES_PER_ROW: usize = 64;

impl Graph {
    /// Runs the early stages in this range, and hands what comes of that to `send`, in the order of the rows.
    pub(super) fn run_in_pieces(
        &mut self,
        mut parcel: Parcel,
        stages: Range<usize>,
        send: &mut dyn FnMut(Parcel) -> Result<()>,
    ) -> Result<()> {
        let plan = self.plan.clone();
        for at in stages.clone().filter(|at| !plan.stages[*at].late) {
            let ends = self.early_ends(at, &parcel)?;
            if ends.is_empty() {
                self.run_and_link(at, &mut parcel)?;
                continue;
            }
            for mut piece in pieces(parcel, ends) {
                self.run_and_link(at, &mut piece)?;
                self.run_in_pieces(piece, at + 1..stages.end, send)?;
            }
            return Ok(());
        }
        send(parcel)
    }

    /// Runs the early stages in this range, none of which may grow.
    pub(super) fn run_whole(&mut self, parcel: &mut Parcel, stages: Range<usize>) -> Result<()> {
        let plan = self.plan.clone();
        stages.filter(|at| !plan.stages[*at].late).try_for_each(|at| self.run_and_link(at, parcel))
    }

    /// Whether the pool can run the stage: it remembers nothing, and no parcel has to be cut for it.
    pub(super) fn suits_pool(&self, at: usize) -> bool {
        let may_grow = matches!(&self.operators[at], Some(Operator::Passing(step)) if step.may_grow());
        self.plan.stages[at].is_stateless && !may_grow
    }

    fn run_and_link(&mut self, at: usize, parcel: &mut Parcel) -> Result<()> {
        self.run_stage(at, parcel, &mut |_, _, _| unreachable!("sql steps are late"))?;
        if self.plan.stages[at].target().is_none() {
            self.link(at, parcel)?;
        }
        Ok(())
    }

    /// The rows after which the parcel must be cut for this stage. Copies of one row share its number, and so
    /// stay together.
    fn early_ends(&mut self, at: usize, parcel: &Parcel) -> Result<Vec<u64>> {
        let Some(Operator::Passing(step)) = &mut self.operators[at] else { return Ok(Vec::new()) };
        let inputs = &self.plan.stages[at].inputs;
        let fed = parcel.passing.iter().filter(|(port, _)| inputs.contains(port)).map(|(_, batch)| batch);
        let entering = parcel.entering.iter().filter(|(stage, _)| *stage == at).map(|(_, batch)| batch);
        let mut sizes: Vec<(u64, usize)> = Vec::new();
        for batch in fed.chain(entering).filter(|batch| !batch.is_empty()) {
            if let Some(Growth { copies, row_bytes }) = step.growth(batch)? {
                let bytes = copies.into_iter().map(|copies| copies * (row_bytes + BYTES_PER_ROW));
                sizes.extend(batch.rows().iter().copied().zip(bytes));
            }
        }
        sizes.sort_by_key(|(row, _)| *row);

        let mut ends = Vec::new();
        let mut total = 0;
        for same_row in sizes.chunk_by(|one, other| one.0 == other.0) {
            let bytes: usize = same_row.iter().map(|(_, bytes)| bytes).sum();
            if total > 0 && total + bytes > MOST_BYTES {
                ends.push(same_row[0].0 - 1);
                total = 0;
            }
            total += bytes;
        }
        Ok(ends)
    }
}

/// The parcel, cut after each of these rows. Each piece is made when it is asked for.
fn pieces(mut parcel: Parcel, ends: Vec<u64>) -> impl Iterator<Item = Parcel> {
    parcel.sort();
    let mut boundaries = std::mem::take(&mut parcel.boundaries);
    let mut start = *parcel.rows.start();
    ends.into_iter().chain([*parcel.rows.end()]).map(move |end| {
        let mut piece = parcel.part(start..=end);
        piece.boundaries = boundaries.extract_if(.., |(row, _)| *row <= end).collect();
        start = end + 1;
        piece
    })
}
