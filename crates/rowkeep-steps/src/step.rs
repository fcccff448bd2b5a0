//! What the engine asks of a step.

use arrow_array::ArrayRef;
use rowkeep_core::fit::Faults;
use rowkeep_core::{Batch, Operation, Result};

pub enum Operator {
    Passing(Box<dyn Step>),
    Holding(Box<dyn Holder>),
    /// A union: for each input, how its columns become the union's.
    Merging(Vec<crate::Convert>),
}

impl Operator {
    pub fn passing(step: impl Step + 'static) -> Operator {
        Operator::Passing(Box::new(step))
    }

    pub fn holding(holder: impl Holder + 'static) -> Operator {
        Operator::Holding(Box::new(holder))
    }
}

/// A step that deals with each row as it comes. The same rows give the same results, wherever batches end.
pub trait Step: Send {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped>;

    /// Whether its output can be much larger than its input.
    fn may_grow(&self) -> bool {
        false
    }

    /// For a step that may grow: about how much each of these rows would give. Asking changes nothing.
    fn growth(&mut self, _batch: &Batch) -> Result<Option<Growth>> {
        Ok(None)
    }
}

pub struct Growth {
    /// For each input row, how many rows it gives at most.
    pub copies: Vec<usize>,
    /// The mean size of an output row.
    pub row_bytes: usize,
}

/// A row that is in no output and was not rejected has been filtered.
#[derive(Default)]
pub struct Stepped {
    /// A batch for each output, in the order of the input. Rejected rows are in none, nor are rows from an abort on.
    pub outputs: Vec<Batch>,
    pub faults: Faults,
    /// Ascending: after the row with this number, the transaction ends so.
    pub boundaries: Vec<(u64, Boundary)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    Commit,
    RollBack,
}

/// A step that needs all of its input first. The same rows give the same results in the same order, whatever the
/// budget and wherever batches end: a resume relies on this.
pub trait Holder: Send {
    /// Takes rows of its `input`th input, but for those that it rejects. Each row has a tag, which is never 0.
    fn hold(&mut self, input: usize, batch: &Batch, tags: &[u64]) -> Result<Faults>;

    /// After all input: the next rows, at most about 16,000 or 2 MB.
    fn release(&mut self) -> Result<Option<Released>>;
}

pub struct Released {
    pub columns: Vec<ArrayRef>,
    pub operations: Vec<Operation>,
    /// The tag of the input row that each stands for, or 0 if it stands for several.
    pub tags: Vec<u64>,
    /// Rows that are to be rejected as they leave; they are still in `columns`.
    pub faults: Faults,
}
