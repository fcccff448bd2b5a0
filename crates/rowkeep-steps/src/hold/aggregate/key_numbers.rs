//! Numbers keys in the order of their first appearance. The keys lie side by side, so that many fit the processor's cache.

use hashbrown::HashTable;

pub(super) struct KeyNumbers {
    table: HashTable<u32>,
    keys: Vec<u8>,
    /// By number, where each key starts; and then where the last one ends.
    offsets: Vec<usize>,
    /// By number. The table needs them when it grows.
    hashes: Vec<u64>,
}

impl Default for KeyNumbers {
    fn default() -> KeyNumbers {
        KeyNumbers { table: HashTable::new(), keys: Vec::new(), offsets: vec![0], hashes: Vec::new() }
    }
}

impl KeyNumbers {
    pub fn count(&self) -> usize {
        self.hashes.len()
    }

    #[inline(always)]
    pub fn find(&self, hash: u64, key: &[u8]) -> Option<u32> {
        let key_of = |number: usize| &self.keys[self.offsets[number]..self.offsets[number + 1]];
        self.table.find(hash, |number| key_of(*number as usize) == key).copied()
    }

    /// The key must be new.
    pub fn insert(&mut self, hash: u64, key: &[u8]) -> u32 {
        let number = self.count() as u32;
        self.keys.extend_from_slice(key);
        self.offsets.push(self.keys.len());
        self.hashes.push(hash);
        self.table.insert_unique(hash, number, |number| self.hashes[*number as usize]);
        number
    }
}
