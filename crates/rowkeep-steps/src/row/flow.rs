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
        let (mut groups, mut faults) = (Vec::new(), Faults::default());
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
        let (values, alive) = (Values::new(&array), faults.survivors(batch.len()));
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

pub struct TransactionControl(pub Expression);

impl Step for TransactionControl {
    fn apply(&mut self, batch: &Batch) -> Result<Stepped> {
        let (array, mut faults) = self.0.evaluate(batch)?;
        let (values, alive) = (Values::new(&array), faults.survivors(batch.len()));
        let mut boundaries = Vec::new();
        for (position, &row) in
            batch.rows().iter().enumerate().filter(|(at, _)| alive.as_ref().is_none_or(|it| it.value(*at)))
        {
            boundaries.extend(match constant(values.get(position)) {
                Some(0) => None,
                Some(1) => Some((row - 1, Boundary::Commit)),
                Some(2) => Some((row, Boundary::Commit)),
                Some(3) => Some((row - 1, Boundary::RollBack)),
                Some(4) => Some((row, Boundary::RollBack)),
                _ => {
                    faults.abort = Some((position, format!("{} is none of the TC_ constants", values.get(position))));
                    break;
                }
            });
        }
        // Copies of one input row share its number, and so its transaction.
        boundaries.sort_by_key(|(row, _)| *row);
        Ok(Stepped { boundaries, ..survivors(batch, faults)? })
    }
}
