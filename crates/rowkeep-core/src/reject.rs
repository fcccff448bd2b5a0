//! A rejected row, with all that is needed to understand it and to load it again.

use std::sync::Arc;

use crate::{Cause, Fault, Operation};

/// Where a row came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub file: Option<Arc<str>>,
    /// The physical line on which the record begins.
    pub line: Option<u64>,
    /// The record as it was read, without its line end. It need not be UTF-8.
    pub record: Vec<u8>,
}

impl Origin {
    /// `orders.csv:12`, or `row 12` where there is no file.
    pub fn place(&self, row: u64) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (None, line) => format!("row {}", line.unwrap_or(row)),
            (Some(file), None) => file.to_string(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reject {
    /// The row's number in the run's input, from 1.
    pub row: u64,
    /// The stage's position in the run's list of stages.
    pub stage: usize,
    pub operation: Operation,
    pub origin: Origin,
    /// The row as its stage received it; `None` if the record could not be split.
    pub values: Option<Vec<Option<String>>>,
    /// At least one, in column order.
    pub faults: Vec<Fault>,
}

impl Reject {
    pub fn cause(&self) -> Cause {
        self.faults[0].cause
    }
}
