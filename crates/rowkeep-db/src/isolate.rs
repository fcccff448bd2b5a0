//! Finds the rows that a database refuses, with the outcome of loading one row at a time.
//!
//! Rows are attempted in order, in groups. A refused group is halved down to its first offender, which is then
//! attempted alone, so that no row is rejected on suspicion. The size of the groups settles near the distance
//! between offenders, so each costs a few attempts on its neighbours, not on the rest of the batch.

use rowkeep_core::{Refusal, Result, Written};

use crate::driver::{Attempt, Driver, Rows};

pub struct Isolator {
    /// Kept between batches, as the next is likely to be as dirty as the last.
    group: usize,
    largest: usize,
}

impl Isolator {
    pub fn new(largest: usize) -> Isolator {
        Isolator { group: largest, largest }
    }

    pub fn write<D: Driver>(&mut self, driver: &mut D, inserter: &mut D::Inserter, rows: Rows) -> Result<Written> {
        let mut written = Written::default();
        let mut waiting = rows.positions;
        // An offender is known to be among this many of the waiting rows.
        let mut suspects: usize = 0;
        while !waiting.is_empty() {
            let searching = suspects > 0;
            let size = if searching { suspects.div_ceil(2) } else { self.group.min(waiting.len()) };
            let (positions, rest) = waiting.split_at(size);
            match driver.attempt(inserter, Rows { positions, ..rows })? {
                Attempt::Applied { diverted } => {
                    written.diverted += diverted;
                    (waiting, suspects) = (rest, suspects.saturating_sub(size));
                    if !searching {
                        self.group = self.group.max(size * 2).min(self.largest);
                    }
                }
                Attempt::Refused(objection) => {
                    if !searching {
                        self.group = size.div_ceil(2);
                    }
                    suspects = size;
                    if let [position] = *positions {
                        let row: Vec<_> = rows.columns.iter().map(|column| column.get(position)).collect();
                        let fault = driver.explain(inserter, objection, &row)?;
                        written.refused.push(Refusal { position, fault, awaits_parent: false });
                        (waiting, suspects) = (rest, 0);
                    }
                }
            }
        }
        Ok(written)
    }
}
