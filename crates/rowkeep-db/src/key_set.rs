//! Remembers the values that rows have had in some of their columns, so that the database needn't be asked again.

use std::collections::{HashMap, HashSet};

use rowkeep_core::Value;
use xxhash_rust::xxh3::xxh3_128;

use crate::driver::Rows;

/// A lone integer is itself, and shares a word with its neighbours, so that a million keys in a row take half a
/// megabyte. Any other key is a hash of 128 bits, which no two keys will have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    word: [u64; 2],
    bit: u8,
}

/// Two keys are the same only if their values are spelled the same.
pub struct KeySet {
    /// The places of the key's columns among the sent columns.
    places: Vec<usize>,
    words: HashMap<[u64; 2], u64>,
}

/// Parents beyond these are asked about each time. They take a few megabytes.
const MOST_PARENT_WORDS: usize = 100_000;

impl KeySet {
    pub fn new(places: Vec<usize>) -> KeySet {
        KeySet { places, words: HashMap::new() }
    }

    /// `None` if one of its values is NULL.
    pub fn key(&self, rows: Rows, position: usize) -> Option<Key> {
        let value = |place: &usize| rows.columns[*place].get(position);
        if let [place] = &self.places[..]
            && let Value::Integer(number) = value(place)
        {
            return Some(Key { word: [(number >> 6) as u64, 0], bit: (number & 63) as u8 });
        }
        let mut spelled = Vec::new();
        for text in self.places.iter().map(|place| value(place).to_text()) {
            spelled.extend(text?.bytes());
            // No text has this byte.
            spelled.push(0xFF);
        }
        let hash = xxh3_128(&spelled);
        Some(Key { word: [hash as u64, (hash >> 64) as u64], bit: 0 })
    }

    pub fn contains(&self, key: Key) -> bool {
        self.words.get(&key.word).is_some_and(|bits| bits >> key.bit & 1 == 1)
    }

    /// The set's size. Each word takes about 30 bytes.
    pub fn words(&self) -> usize {
        self.words.len()
    }

    pub fn add(&mut self, rows: Rows) {
        for &position in rows.positions {
            if let Some(key) = self.key(rows, position) {
                *self.words.entry(key.word).or_default() |= 1 << key.bit;
            }
        }
    }

    /// The positions of the rows whose keys it lacks.
    pub fn unknown(&self, rows: Rows) -> Vec<usize> {
        let is_known = |position: usize| self.key(rows, position).is_some_and(|key| self.contains(key));
        rows.positions.iter().copied().filter(|position| !is_known(*position)).collect()
    }

    /// Adds, while there is room, the parents of the rows that a test of their foreign key has not marked.
    pub fn add_parents<M>(&mut self, tested: Rows, marks: &[(usize, M)]) {
        if self.words() < MOST_PARENT_WORDS {
            let orphans: HashSet<usize> = marks.iter().map(|(position, _)| *position).collect();
            let children: Vec<usize> = tested.positions.iter().copied().filter(|at| !orphans.contains(at)).collect();
            self.add(Rows { positions: &children, ..tested });
        }
    }
}
