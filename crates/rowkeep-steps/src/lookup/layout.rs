//! A lookup table's columns, and how the tested ones are compared.

use std::cmp::Ordering;

use arrow_array::{Array, ArrayRef, BinaryArray};
use rowkeep_core::{DataType, Result};

use crate::keys::{self, SortKey};

/// The columns are one for each test, and then those that are returned.
pub struct Layout {
    pub types: Vec<DataType>,
    /// For each test, how the table's value may stand to ours.
    pub tests: Vec<Vec<Ordering>>,
    /// The tested text matches whatever its letter case.
    pub ignore_case: bool,
    /// Rows with one key stay in the order in which they came.
    pub in_source_order: bool,
}

/// The tested columns of some rows, as bytes that compare as their values do.
pub(super) struct Tested {
    /// The columns that are tested for equality, together.
    pub keys: BinaryArray,
    /// A column for each inequality, with its NULLs.
    pub compared: Vec<BinaryArray>,
}

impl Layout {
    fn keys(&self, columns: impl IntoIterator<Item = usize>) -> Vec<SortKey> {
        let key = |column: usize| SortKey {
            ignore_case: self.ignore_case && column < self.tests.len(),
            ..SortKey::ascending(column, &self.types[column])
        };
        columns.into_iter().map(key).collect()
    }

    fn tested(&self, for_equality: bool) -> impl Iterator<Item = usize> {
        (0..self.tests.len()).filter(move |test| (self.tests[*test] == [Ordering::Equal]) == for_equality)
    }

    pub(super) fn inequalities(&self) -> impl Iterator<Item = &[Ordering]> {
        self.tested(false).map(|test| &self.tests[test][..])
    }

    pub(super) fn returned(&self) -> &[DataType] {
        &self.types[self.tests.len()..]
    }

    /// The order of the table's rows.
    pub(super) fn order(&self) -> Vec<SortKey> {
        let others = self.tested(false).chain(self.tests.len()..self.types.len()).filter(|_| !self.in_source_order);
        self.keys(self.tested(true).chain(others))
    }

    /// `columns` begin with one for each test.
    pub(super) fn encode(&self, columns: &[ArrayRef], rows: usize) -> Result<Tested> {
        let compared = self.tested(false).map(|test| {
            let (offsets, bytes, _) = keys::encode(&self.keys([test]), columns, rows)?.into_parts();
            Ok(BinaryArray::new(offsets, bytes, columns[test].nulls().cloned()))
        });
        let keys = keys::encode(&self.keys(self.tested(true)), columns, rows)?;
        Ok(Tested { keys, compared: compared.collect::<Result<_>>()? })
    }
}

impl Tested {
    /// No inequality holds for NULL.
    pub fn can_match(&self, row: usize) -> bool {
        self.compared.iter().all(|values| values.is_valid(row))
    }
}
