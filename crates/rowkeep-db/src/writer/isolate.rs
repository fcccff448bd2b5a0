//! Finds the rows that a database refuses, knowing nothing but whether an attempt failed.
//!
//! Rows are attempted in order, in groups. A refused group is halved down to its first offender, which is then
//! attempted alone, so that no row is rejected on suspicion. The size of the groups settles near the distance
//! between offenders, so each costs a few attempts on its neighbours, not on the rest of the batch.

use rowkeep_core::Result;

use super::trial::Trial;
use crate::driver::{Driver, Manner};
use crate::shape::Traits;

/// Where attempts are cheap, this many rows after a refusal go one by one.
const SINGLES_AFTER_REFUSAL: usize = 48;

pub struct Isolator {
    /// Kept between batches, as the next is likely to be as dirty as the last.
    group: usize,
    largest: usize,
    singles_left: usize,
}

impl Isolator {
    pub fn new(traits: &Traits) -> Isolator {
        Isolator { group: traits.largest_attempt, largest: traits.largest_attempt, singles_left: 0 }
    }

    pub fn apply<D: Driver>(&mut self, trial: &mut Trial<D>, mut waiting: &[usize], manner: Manner) -> Result<()> {
        // An offender is known to be among this many of the waiting rows.
        let mut suspects: usize = 0;
        while !waiting.is_empty() {
            let searching = suspects > 0 || self.singles_left > 0;
            let size = match suspects {
                _ if self.singles_left > 0 => 1,
                0 => self.group.min(waiting.len()),
                _ => suspects.div_ceil(2),
            };
            self.singles_left = self.singles_left.saturating_sub(1);
            let (positions, rest) = waiting.split_at(size);
            match trial.attempt(positions, manner)? {
                None => {
                    waiting = rest;
                    suspects = suspects.saturating_sub(size);
                    if !searching {
                        self.group = self.group.max(size * 2).min(self.largest);
                    }
                }
                Some(objection) => {
                    if !searching {
                        self.group = size.div_ceil(2);
                    }
                    suspects = size;
                    if trial.traits.attempts_are_cheap {
                        self.singles_left = SINGLES_AFTER_REFUSAL;
                    }
                    if let [position] = *positions {
                        let fault = trial.explain(position, objection)?;
                        trial.refuse(position, fault);
                        waiting = rest;
                        suspects = 0;
                    }
                }
            }
        }
        Ok(())
    }
}
