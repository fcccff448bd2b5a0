//! Divides a batch into waves in which no key repeats: each key's first row, then each key's second, and so on.
//! Where rows with different keys can't affect each other, a wave can be applied in any order.

use std::collections::HashMap;

use rowkeep_core::Values;

use super::fingerprint::fingerprint;
use crate::shape::Shape;

/// Fewer rows are applied faster one by one.
const SMALLEST_WAVE: usize = 8;

/// Gives the waves, and the rows that are left to be applied in order after them.
pub fn divide(shape: &Shape, columns: &[Values], rows: usize) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut latest_wave = HashMap::with_capacity(rows);
    let mut waves: Vec<Vec<usize>> = Vec::new();
    for position in 0..rows {
        let key = fingerprint(&shape.columns, columns, &shape.key, position);
        let wave = key.map_or(0, |key| *latest_wave.entry(key).and_modify(|wave| *wave += 1).or_insert(0));
        match waves.get_mut(wave) {
            Some(wave) => wave.push(position),
            None => waves.push(vec![position]),
        }
    }
    let mut rest = waves.split_off(waves.partition_point(|wave| wave.len() >= SMALLEST_WAVE)).concat();
    rest.sort_unstable();
    (waves, rest)
}
