//! One batch on its way into a table, and what has become of its rows so far.

use rowkeep_core::{Batch, Cause, Fault, Operation, Refusal, Result, Value, Values, Written, names};

use crate::driver::{Applied, Attempt, Driver, Manner, Rows, blame_columns};
use crate::screening::Screening;
use crate::shape::{Shape, Traits};

pub struct Trial<'a, D: Driver> {
    pub driver: &'a mut D,
    pub target: &'a mut D::Target,
    pub shape: &'a Shape,
    pub traits: &'a Traits,
    pub batch: &'a Batch,
    pub columns: &'a [Values<'a>],
    pub written: Written,
}

impl<'a, D: Driver> Trial<'a, D> {
    /// Applies all of the rows, or gives the database's objection to one of them.
    pub fn attempt(&mut self, positions: &[usize], manner: Manner) -> Result<Option<D::Objection>> {
        let rows = Rows { batch: self.batch, columns: self.columns, positions };
        match self.driver.attempt(self.target, rows, manner)? {
            Attempt::Refused(objection) => Ok(Some(objection)),
            Attempt::Applied(Applied { diverted, unmatched }) => {
                self.written.diverted += diverted;
                unmatched.into_iter().for_each(|position| self.refuse(position, self.no_match(position)));
                Ok(None)
            }
        }
    }

    pub fn screen(&mut self, positions: &[usize]) -> Result<Option<Screening>> {
        self.driver.screen(self.target, Rows { batch: self.batch, columns: self.columns, positions })
    }

    /// Describes the objection to an attempt of this row alone.
    pub fn explain(&mut self, position: usize, objection: D::Objection) -> Result<Fault> {
        let operation = self.batch.operations()[position];
        let row = self.row(position);
        let fault = self.driver.explain(self.target, objection, operation, &row)?;
        Ok(match (operation, fault.cause) {
            (Operation::Delete, Cause::ForeignKey) => self.blame(position, fault, &self.shape.key_names()),
            _ => fault,
        })
    }

    pub fn blame(&self, position: usize, fault: Fault, columns: &[String]) -> Fault {
        blame_columns(fault, columns, &self.shape.columns, &self.row(position))
    }

    pub fn refuse(&mut self, position: usize, fault: Fault) {
        let awaits_parent = fault.cause == Cause::ForeignKey
            && self.batch.operations()[position] != Operation::Delete
            && self.traits.self_references.iter().any(|reference| fault.column == Some(reference.columns.join(", ")));
        self.written.refused.push(Refusal { position, fault, awaits_parent });
    }

    fn row(&self, position: usize) -> Vec<Value<'a>> {
        self.columns.iter().map(|column| column.get(position)).collect()
    }

    fn no_match(&self, position: usize) -> Fault {
        let operation = self.batch.operations()[position];
        let cause = if operation == Operation::Delete { Cause::RowNotDeleted } else { Cause::RowNotUpdated };
        let fault = self.blame(position, Fault::new(cause, ""), &self.shape.key_names());
        let key = fault.column.as_deref().unwrap_or_default();
        let value = names::excerpt(fault.value.as_deref().unwrap_or("NULL"));
        let message = format!("{} has no row with {key} = {value} to {}", self.shape.table.name, operation.name());
        Fault { message, ..fault }
    }
}
