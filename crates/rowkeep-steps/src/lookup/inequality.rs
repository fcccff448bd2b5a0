//! Finds where, among the entries with one key, those that can pass an inequality begin and end.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_array::{Array, BinaryArray};

/// An entry is a row in memory, or a page on disk.
pub(super) struct Inequality {
    /// How the table's value may stand to ours.
    holds_if: Vec<Ordering>,
    /// Encoded, for each entry.
    values: BinaryArray,
    /// For each entry, the one with the greatest value up to it, or the one with the least from it on, among those
    /// with its key. These values never fall, so a binary search finds where they begin or cease to pass.
    extremes: Vec<u32>,
}

/// The values of a table that pass a test.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    Low,
    High,
    /// The test is `<>`.
    Both,
}

impl Passing {
    pub fn of(holds_if: &[Ordering]) -> Passing {
        match (holds_if.contains(&Ordering::Less), holds_if.contains(&Ordering::Greater)) {
            (true, false) => Passing::Low,
            (false, true) => Passing::High,
            _ => Passing::Both,
        }
    }
}

impl Inequality {
    /// `groups` are the stretches of entries that share a key.
    pub fn new(holds_if: &[Ordering], values: BinaryArray, groups: impl Iterator<Item = Range<u32>>) -> Inequality {
        let mut extremes: Vec<u32> = (0..values.len() as u32).collect();
        let value = |entry: &u32| values.value(*entry as usize);
        let passing = Passing::of(holds_if);
        for later in groups.map(|group| group.start as usize + 1..group.end as usize) {
            if passing == Passing::High {
                later.for_each(|at| extremes[at] = std::cmp::max_by_key(extremes[at], extremes[at - 1], value));
            } else {
                later
                    .rev()
                    .for_each(|at| extremes[at - 1] = std::cmp::min_by_key(extremes[at - 1], extremes[at], value));
            }
        }
        Inequality { holds_if: holds_if.to_vec(), values, extremes }
    }

    pub fn passes(&self, entry: u32, ours: &[u8]) -> bool {
        self.holds_if.contains(&self.values.value(entry as usize).cmp(ours))
    }

    /// `entries` share a key. No entry outside the result passes.
    pub fn narrow(&self, entries: Range<u32>, ours: &[u8]) -> Range<u32> {
        let extremes = &self.extremes[entries.start as usize..entries.end as usize];
        let start = entries.start;
        match Passing::of(&self.holds_if) {
            Passing::Low => start..start + extremes.partition_point(|entry| self.passes(*entry, ours)) as u32,
            Passing::High => start + extremes.partition_point(|entry| !self.passes(*entry, ours)) as u32..entries.end,
            Passing::Both => entries,
        }
    }
}
