//! Steps that decide what becomes of a row, and leave its values alone.

use arrow_buffer::BooleanBuffer;
use rowkeep_core::fit::{Faults, Misfit};
use rowkeep_core::{Batch, Fault, Operation, Result, Value, Values};
use rowkeep_expr::Expression;

use super::survivors;
use crate::{Boundary, Step, Stepped};

pub struct Filter(pub Expression);

impl Step for Filter {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (holds, faults) = self.0.holds(batch)?;
        let keep = faults.survivors(batch.len()).map_or(holds.clone(), |alive| &alive & &holds);
        Ok(Stepped { outputs: vec![batch.filter(&keep)?], faults, ..Stepped::default() })
    }
}

/// Its outputs are the groups, and then the default. A row for which any condition fails goes to none.
pub struct Router(pub Vec<(String, Expression)>);

impl Step for Router {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let mut groups = Vec::new();
        let mut faults = Faults::default();
        let mut unclaimed = BooleanBuffer::new_set(batch.len());
        for (name, condition) in &mut self.0 {
            let (holds, own) = condition.holds(batch)?;
            unclaimed = &unclaimed & &!&holds;
            groups.push(holds);
            faults.extend(own.in_column(name));
        }
        groups.push(unclaimed);
        let alive = faults.survivors(batch.len());
        let route = |group: BooleanBuffer| batch.filter(&alive.as_ref().map_or(group.clone(), |alive| alive & &group));
        Ok(Stepped { outputs: groups.into_iter().map(route).collect::<Result<_>>()?, faults, ..Stepped::default() })
    }
}

/// The value as one of the numbered constants.
fn constant(value: Value) -> Option<i64> {
    match value {
        Value::Integer(number) => Some(number),
        Value::Boolean(truth) => Some(truth.into()),
        other => {
            other.to_text()?.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i64)
        }
    }
}

pub struct UpdateStrategy {
    pub expression: Expression,
    pub forward_rejected: bool,
}

impl Step for UpdateStrategy {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (array, mut faults) = self.expression.evaluate(batch)?;
        let values = Values::new(&array);
        let alive = faults.survivors(batch.len());
        let operations = (0..batch.len()).map(|position| match constant(values.get(position)) {
            Some(1) => Operation::Update,
            Some(2) => Operation::Delete,
            Some(3) => {
                if !self.forward_rejected && alive.as_ref().is_none_or(|alive| alive.value(position)) {
                    faults.misfits.push(Misfit { position, fault: Fault::flagged(), cut: false });
                }
                Operation::Reject
            }
            _ => Operation::Insert,
        });
        let marked = batch.with_operations(operations.collect());
        survivors(&marked, faults)
    }
}

/// Copies of one input row share its number, and so its transaction. A commit between two of them moves to the
/// edge of the row, which only a rollback could tell.
pub struct TransactionControl {
    expression: Expression,
    is_commit_moved: bool,
}

impl TransactionControl {
    pub fn new(expression: Expression) -> TransactionControl {
        TransactionControl { expression, is_commit_moved: false }
    }
}

impl Step for TransactionControl {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (array, mut faults) = self.expression.evaluate(batch)?;
        let values = Values::new(&array);
        let alive = faults.survivors(batch.len());
        let rows = batch.rows();
        let mut boundaries = Vec::new();
        for (position, &row) in rows.iter().enumerate().filter(|(at, _)| alive.as_ref().is_none_or(|it| it.value(*at)))
        {
            let (before, after) = ((row - 1, position.wrapping_sub(1)), (row, position + 1));
            let ((last_row, neighbour), boundary) = match constant(values.get(position)) {
                Some(0) => continue,
                Some(1) => (before, Boundary::Commit),
                Some(2) => (after, Boundary::Commit),
                Some(3) => (before, Boundary::RollBack),
                Some(4) => (after, Boundary::RollBack),
                _ => {
                    faults.abort = Some((position, format!("{} is none of the TC_ constants", values.get(position))));
                    break;
                }
            };
            let splits_copies = rows.get(neighbour) == Some(&row);
            if boundary == Boundary::RollBack && (splits_copies || self.is_commit_moved) {
                let why = "this rollback would part rows that were made from one; put a sort before this step, so \
                    that each stands alone";
                faults.abort = Some((position, why.into()));
                boundaries.retain(|(earlier, _)| *earlier < row);
                break;
            }
            self.is_commit_moved = splits_copies;
            boundaries.push((last_row, boundary));
        }
        boundaries.sort_by_key(|(row, _)| *row);
        Ok(Stepped { boundaries, ..survivors(batch, faults)? })
    }
}
