//! What a driver finds out about rows before it sends them, and which rows would be refused if that is right.

use std::collections::HashSet;

use rowkeep_core::{Fault, Value};

use crate::driver::Rows;

pub struct Screening {
    /// In the order in which the database judges a row.
    pub tests: Vec<Test>,
    /// Nothing changes, drops or reroutes a row on its way. Otherwise the findings are only hints.
    pub trusted: bool,
}

/// The findings about one constraint.
pub struct Test {
    /// The same for all batches of a writer.
    pub id: usize,
    /// The columns that a refusal blames.
    pub columns: Vec<String>,
    /// The database would judge nothing earlier that the screen left out.
    pub conclusive: bool,
    /// For a constraint that has been taken off, what the database would say of a row that fails it.
    pub verdict: Option<Fault>,
    /// By position in the batch.
    pub marks: Vec<(usize, Mark)>,
}

/// The numbers stand for values, and mean something only within their test.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// Whatever becomes of the other rows.
    Fails,
    /// Only the first row to be applied can have this key.
    Claims(u32),
    /// The table lacks this parent.
    Needs(u32),
    /// Once applied, the row is this parent.
    Offers(u32),
}

impl Screening {
    /// The rows that would be refused if applied in order, each with the first test that it fails.
    pub fn suspects(&self) -> Vec<(usize, &Test)> {
        let numbered = self.tests.iter().enumerate();
        let marks = numbered.flat_map(|(test, found)| found.marks.iter().map(move |&(row, mark)| (row, test, mark)));
        let mut marks: Vec<_> = marks.collect();
        marks.sort_by_key(|&(row, ..)| row);
        let mut present = HashSet::new();
        let mut suspects = Vec::new();
        for of_row in marks.chunk_by(|one, next| one.0 == next.0) {
            let failed = of_row.iter().find(|&&(row, test, mark)| match mark {
                Mark::Fails => true,
                Mark::Claims(key) => present.contains(&(test, key)),
                Mark::Needs(key) => {
                    !present.contains(&(test, key)) && !of_row.contains(&(row, test, Mark::Offers(key)))
                }
                Mark::Offers(_) => false,
            });
            match failed {
                Some(&(row, test, _)) => suspects.push((row, &self.tests[test])),
                None => present.extend(of_row.iter().filter_map(|&(_, test, mark)| match mark {
                    Mark::Claims(key) | Mark::Offers(key) => Some((test, key)),
                    Mark::Fails | Mark::Needs(_) => None,
                })),
            }
        }
        suspects
    }
}

/// The integers that a unique key begins with, in their order, each with its row's position. Most primary keys are
/// such, and ascend as they are loaded, so nearly all rows can be cleared without a search.
pub struct LeadingIntegers(Vec<(i64, usize)>);

impl LeadingIntegers {
    pub fn of(rows: Rows, place: usize) -> LeadingIntegers {
        let values = rows.positions.iter().filter_map(|&position| match rows.columns[place].get(position) {
            Value::Integer(value) => Some((value, position)),
            _ => None,
        });
        let mut values: Vec<_> = values.collect();
        values.sort_unstable();
        LeadingIntegers(values)
    }

    /// The least and the greatest.
    pub fn bounds(&self) -> Option<[Value<'static>; 2]> {
        Some([self.0.first()?.0, self.0.last()?.0].map(Value::Integer))
    }

    /// Leaves out the rows whose value occurs only once, and is above the table's greatest within the bounds.
    pub fn may_collide(&self, greatest: Option<i64>) -> Vec<usize> {
        let groups = self.0.chunk_by(|one, next| one.0 == next.0);
        let doubtful = groups.filter(|group| group.len() > 1 || Some(group[0].0) <= greatest);
        doubtful.flatten().map(|&(_, position)| position).collect()
    }
}
