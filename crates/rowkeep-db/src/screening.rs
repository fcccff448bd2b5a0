//! What a driver finds out about rows before it sends them, and which rows would be refused if that is right.

use std::collections::HashSet;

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
