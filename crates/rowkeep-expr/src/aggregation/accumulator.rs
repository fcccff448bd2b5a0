//! What is kept of each group.

use std::cmp::Ordering;
use std::mem::take;
use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array, Float64Array, Int64Array};
use rowkeep_core::{DataType, Values};

use crate::cell::{self, Cell};
use crate::decimal;
use crate::operators::order_doubles;
use crate::vector::{decimals, doubles, integers};

#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    First,
    Last,
    Extreme(Ordering),
    /// Even if it is NULL.
    LastRow,
}

pub enum Accumulator {
    Count(Vec<i64>),
    /// An overflow sticks at the greatest value, which no type holds. With `mean_factor` it gives means, whose
    /// digits are the total's times that.
    ExactSum {
        sums: Vec<i128>,
        counts: Vec<i64>,
        mean_factor: Option<i128>,
    },
    DoubleSum {
        sums: Vec<f64>,
        counts: Vec<i64>,
        averages: bool,
    },
    Pick {
        pick: Pick,
        cells: Vec<Cell>,
        heap_bytes: usize,
    },
    /// The count, the mean and the sum of squared distances from it.
    Variance(Vec<(f64, f64, f64)>),
    /// The result has two more decimals than the values.
    ExactPercentile(usize, Vec<(u32, i128)>),
    DoublePercentile(usize, Vec<(u32, f64)>),
}

#[inline(always)]
fn each_present(array: &ArrayRef, groups: &[u32], mut visit: impl FnMut(usize, usize)) {
    match array.nulls() {
        None => groups.iter().enumerate().for_each(|(row, group)| visit(row, *group as usize)),
        Some(nulls) => nulls.valid_indices().for_each(|row| visit(row, groups[row] as usize)),
    }
}

fn held<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

impl Accumulator {
    pub fn pick(pick: Pick) -> Accumulator {
        Accumulator::Pick { pick, cells: Vec::new(), heap_bytes: 0 }
    }

    pub fn double_sum(averages: bool) -> Accumulator {
        Accumulator::DoubleSum { sums: Vec::new(), counts: Vec::new(), averages }
    }

    pub fn add(&mut self, array: &ArrayRef, groups: &[u32], group_count: usize) {
        match self {
            Accumulator::Count(counts) => {
                counts.resize(group_count, 0);
                each_present(array, groups, |_, group| counts[group] += 1);
            }
            Accumulator::ExactSum { sums, counts, .. } => {
                sums.resize(group_count, 0);
                counts.resize(group_count, 0);
                let mut add = |group: usize, value: i128| {
                    counts[group] += 1;
                    if sums[group] != i128::MAX {
                        sums[group] = sums[group].checked_add(value).unwrap_or(i128::MAX);
                    }
                };
                if array.data_type().is_integer() {
                    let value = integers(array);
                    each_present(array, groups, |row, group| add(group, value(row).into()));
                } else {
                    let value = decimals(array);
                    each_present(array, groups, |row, group| add(group, value(row)));
                }
            }
            Accumulator::DoubleSum { sums, counts, .. } => {
                sums.resize(group_count, 0.0);
                counts.resize(group_count, 0);
                let value = doubles(array);
                each_present(array, groups, |row, group| {
                    sums[group] += value(row);
                    counts[group] += 1;
                });
            }
            Accumulator::Pick { pick, cells, heap_bytes } => {
                cells.resize(group_count, Cell::Null);
                let values = Values::new(array.as_ref());
                for (row, group) in groups.iter().enumerate() {
                    let value = values.get(row);
                    let cell = &mut cells[*group as usize];
                    let replaces = match *pick {
                        Pick::LastRow => true,
                        _ if value.is_null() => false,
                        Pick::Last => true,
                        Pick::First => matches!(cell, Cell::Null),
                        Pick::Extreme(side) => cell.is_passed_by(value, side),
                    };
                    if replaces {
                        *heap_bytes -= cell.heap_bytes();
                        cell.set(value);
                        *heap_bytes += cell.heap_bytes();
                    }
                }
            }
            Accumulator::Variance(states) => {
                states.resize(group_count, Default::default());
                let value = doubles(array);
                each_present(array, groups, |row, group| {
                    let (count, mean, squares) = &mut states[group];
                    let distance = value(row) - *mean;
                    *count += 1.0;
                    *mean += distance / *count;
                    *squares += distance * (value(row) - *mean);
                });
            }
            Accumulator::ExactPercentile(_, values) => {
                let value = decimals(array);
                each_present(array, groups, |row, group| values.push((group as u32, value(row))));
            }
            Accumulator::DoublePercentile(_, values) => {
                let value = doubles(array);
                each_present(array, groups, |row, group| values.push((group as u32, value(row))));
            }
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Accumulator::Count(counts) => held(counts),
            Accumulator::ExactSum { sums, counts, .. } => held(sums) + held(counts),
            Accumulator::DoubleSum { sums, counts, .. } => held(sums) + held(counts),
            Accumulator::Pick { cells, heap_bytes, .. } => held(cells) + heap_bytes,
            Accumulator::Variance(states) => held(states),
            Accumulator::ExactPercentile(_, values) => held(values),
            Accumulator::DoublePercentile(_, values) => held(values),
        }
    }

    pub fn finish(&mut self, result: &DataType, group_count: usize) -> ArrayRef {
        let exact = |values: Vec<Option<i128>>| Arc::new(Decimal128Array::from(values).with_data_type(result.arrow()));
        match self {
            Accumulator::Count(counts) => Arc::new(Int64Array::from(take(counts))),
            Accumulator::ExactSum { sums, counts, mean_factor } => {
                exact(counted(take(sums), take(counts), |sum, count| match *mean_factor {
                    Some(factor) if sum != i128::MAX => {
                        decimal::multiply_divide(sum, factor, count.into()).unwrap_or(i128::MAX)
                    }
                    _ => sum,
                }))
            }
            Accumulator::DoubleSum { sums, counts, averages } => {
                let result = |sum, count| if *averages { sum / count as f64 } else { sum };
                Arc::new(Float64Array::from(counted(take(sums), take(counts), result)))
            }
            Accumulator::Pick { cells, heap_bytes, .. } => {
                *heap_bytes = 0;
                cell::array(&take(cells), &result.arrow())
            }
            Accumulator::Variance(states) => {
                let variance =
                    |(count, _, squares): (f64, f64, f64)| (count > 0.0).then(|| squares / (count - 1.0).max(1.0));
                Arc::new(take(states).into_iter().map(variance).collect::<Float64Array>())
            }
            Accumulator::ExactPercentile(percent, values) => {
                let blend = |low: i128, high: i128, share: usize| {
                    low.saturating_mul(100 - share as i128).saturating_add(high.saturating_mul(share as i128))
                };
                exact(percentiles(take(values), *percent, group_count, |a, b| a.cmp(&b), blend))
            }
            Accumulator::DoublePercentile(percent, values) => {
                let blend = |low: f64, high: f64, share| {
                    if share == 0 { low } else { low + (high - low) * share as f64 / 100.0 }
                };
                // -0 and 0 get an order, since the sort is unstable and sees other groups' values too.
                let order = |one: f64, other: f64| order_doubles(one, other).then_with(|| one.total_cmp(&other));
                Arc::new(Float64Array::from(percentiles(take(values), *percent, group_count, order, blend)))
            }
        }
    }
}

fn counted<T>(sums: Vec<T>, counts: Vec<i64>, result: impl Fn(T, i64) -> T) -> Vec<Option<T>> {
    sums.into_iter().zip(counts).map(|(sum, count)| (count > 0).then(|| result(sum, count))).collect()
}

/// `blend` gets two neighbours, and the second one's share in hundredths.
fn percentiles<T: Copy>(
    mut values: Vec<(u32, T)>,
    percent: usize,
    group_count: usize,
    order: impl Fn(T, T) -> Ordering,
    blend: impl Fn(T, T, usize) -> T,
) -> Vec<Option<T>> {
    values.sort_unstable_by(|one, other| one.0.cmp(&other.0).then_with(|| order(one.1, other.1)));
    let mut results = vec![None; group_count];
    for group in values.chunk_by(|one, other| one.0 == other.0) {
        let hundredths = ((group.len() + 1) * percent).clamp(100, group.len() * 100) - 100;
        let (low, high) = (group[hundredths / 100], group[hundredths.div_ceil(100)]);
        results[low.0 as usize] = Some(blend(low.1, high.1, hundredths % 100));
    }
    results
}
