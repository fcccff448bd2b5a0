//! Puts rows in the order of their encoded keys.

use std::ops::Range;

use arrow_array::BinaryArray;

/// The start of a key as a number, which settles most comparisons without a look at the key itself.
#[inline(always)]
fn prefix(key: &[u8]) -> u128 {
    key.first_chunk().map_or_else(
        || {
            let mut padded = [0; 16];
            padded[..key.len()].copy_from_slice(key);
            u128::from_be_bytes(padded)
        },
        |start| u128::from_be_bytes(*start),
    )
}

/// Takes some rows of each part. It gives each row as its part and its position there. Of equal keys, the one
/// from the earlier part comes first.
pub(super) fn sorted_order<'a>(parts: impl Iterator<Item = (&'a BinaryArray, Range<usize>)>) -> Vec<(usize, usize)> {
    let mut keys = Vec::new();
    let mut entries: Vec<(u128, u32, u32)> = Vec::new();
    for (part, (own, rows)) in (0..).zip(parts) {
        entries.extend(rows.map(|row| (prefix(own.value(row)), part, row as u32)));
        keys.push(own);
    }
    entries.sort_unstable_by_key(|entry| entry.0);
    let key = |entry: &(u128, u32, u32)| (keys[entry.1 as usize].value(entry.2 as usize), entry.1, entry.2);
    for tied in entries.chunk_by_mut(|one, other| one.0 == other.0).filter(|tied| tied.len() > 1) {
        tied.sort_unstable_by_key(key);
    }
    entries.into_iter().map(|(_, part, row)| (part as usize, row as usize)).collect()
}
