//! A lookup's cache: its rows in order, with a hash index on the columns that are tested for equality.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::OnceLock;

use arrow_array::builder::UInt32Builder;
use arrow_array::{Array, ArrayRef, BinaryArray, UInt32Array, new_empty_array};
use rowkeep_core::fit::{Faults, Misfit};
use rowkeep_core::{Cause, DataType, Error, Fault, Result, Values, bail, compacted};

use crate::hold::{concat, take, weight};
use crate::keys::{self, KeyMap, SortKey};

/// What a row costs in the index and while loading, beyond its values.
const BYTES_PER_ROW: usize = 48;

/// Which of several matching rows counts, in the order of the table's rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    First,
    Last,
    All,
    Error,
}

/// Its columns are one for each test, and then those that are returned.
pub struct LookupTable {
    pub(super) name: String,
    pub(super) types: Vec<DataType>,
    /// For each test, how the cached value may stand to ours.
    pub(super) tests: Vec<Vec<Ordering>>,
    pub(super) budget: usize,
    /// The tested text matches whatever its letter case.
    pub ignore_case: bool,
    /// Rows with one key stay in the order in which they came.
    pub in_source_order: bool,
    pick: Pick,
    loaded: OnceLock<Loaded>,
}

pub(super) struct Loaded {
    pub columns: Vec<ArrayRef>,
    /// The rows with each key.
    pub index: KeyMap<Range<u32>>,
    inequalities: Vec<Inequality>,
}

struct Inequality {
    test: usize,
    values: BinaryArray,
    /// For each row, the row with the greatest value up to it, and the one with the least from it on, among those with
    /// its key. These never fall, so a binary search finds where the rows that can pass begin and end.
    greatest: Vec<u32>,
    least: Vec<u32>,
}

pub(super) struct Found {
    /// Under `Pick::All`, which of our rows each result is for.
    pub positions: Option<Vec<u32>>,
    pub rows: UInt32Array,
    pub faults: Faults,
}

impl LookupTable {
    pub fn new(name: &str, types: Vec<DataType>, tests: Vec<Vec<Ordering>>, pick: Pick, budget: usize) -> LookupTable {
        LookupTable {
            name: name.into(),
            types,
            tests,
            budget,
            ignore_case: false,
            in_source_order: false,
            pick,
            loaded: OnceLock::new(),
        }
    }

    fn keys(&self, columns: impl IntoIterator<Item = usize>) -> Vec<SortKey> {
        let key = |column: usize| SortKey {
            ignore_case: self.ignore_case && column < self.tests.len(),
            ..SortKey::ascending(column, &self.types[column])
        };
        columns.into_iter().map(key).collect()
    }

    fn tested(&self, for_equality: bool) -> impl Iterator<Item = usize> {
        (0..self.tests.len()).filter(move |test| (self.tests[*test] == [Ordering::Equal]) == for_equality)
    }

    pub(super) fn encode_key(&self, columns: &[ArrayRef], rows: usize) -> Result<BinaryArray> {
        keys::encode(&self.keys(self.tested(true)), columns, rows)
    }

    pub(super) fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > self.budget {
            bail!(
                "the lookup {} needs more than the {} bytes of `memory`; raise that, narrow its source, or use a join, which \
                 spills to disk",
                self.name,
                rowkeep_core::names::grouped(self.budget as u64)
            );
        }
        Ok(())
    }

    pub fn load(&self, parts: impl Iterator<Item = Result<Vec<ArrayRef>>>) -> Result<()> {
        let (mut held, mut bytes): (Vec<Vec<ArrayRef>>, _) =
            (vec![self.types.iter().map(|it| new_empty_array(&it.arrow())).collect()], 0);
        for part in parts {
            let part = part?;
            bytes += weight(&part) + BYTES_PER_ROW * part[0].len();
            self.check_size(bytes)?;
            held.push(part.iter().map(compacted).collect());
        }
        let unsorted = concat(&std::mem::take(&mut held))?;
        let rows = unsorted[0].len();
        let others = self.tested(false).chain(self.tests.len()..self.types.len()).filter(|_| !self.in_source_order);
        let all = keys::encode(&self.keys(self.tested(true).chain(others)), &unsorted, rows)?;
        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.sort_unstable_by_key(|row| (all.value(*row as usize), *row));
        let columns = take(&unsorted, order)?;

        let mut index = KeyMap::<Range<u32>>::default();
        for (row, key) in (0..).zip(self.encode_key(&columns, rows)?.iter().flatten()) {
            index.entry(key.into()).or_insert(row..row).end = row + 1;
        }
        let inequality =
            |test: usize| Ok(Inequality::new(test, keys::encode(&self.keys([test]), &columns, rows)?, &index));
        let inequalities = self.tested(false).map(inequality).collect::<Result<_>>()?;
        self.loaded
            .set(Loaded { columns, index, inequalities })
            .map_err(|_| Error::new(format!("the lookup {} was loaded twice", self.name)))
    }

    pub(super) fn loaded(&self) -> Result<&Loaded> {
        self.loaded.get().ok_or_else(|| Error::new(format!("the lookup {} has not been loaded", self.name)))
    }

    /// The returned columns of these rows.
    pub(super) fn values(&self, rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
        let columns = &self.loaded()?.columns;
        if columns[0].is_empty() {
            return Ok(columns[self.tests.len()..]
                .iter()
                .map(|column| arrow_array::new_null_array(column.data_type(), rows.len()))
                .collect());
        }
        take(&columns[self.tests.len()..], rows.clone())
    }

    /// The one of a key's rows that counts.
    pub(super) fn pick_among(&self, rows: &Range<u32>) -> Result<u32> {
        match self.pick {
            Pick::Error if rows.len() > 1 => bail!("the lookup {} has several rows with one key", self.name),
            Pick::Last => Ok(rows.end - 1),
            _ => Ok(rows.start),
        }
    }

    /// `ours` has a column for each test.
    pub(super) fn find(&self, ours: &[ArrayRef], count: usize) -> Result<Found> {
        let Loaded { columns, index, inequalities } = self.loaded()?;
        let compared = inequalities
            .iter()
            .map(|it| keys::encode(&self.keys([it.test]), ours, count))
            .collect::<Result<Vec<_>>>()?;
        let (mut rows, mut positions, mut faults) =
            (UInt32Builder::with_capacity(count), Vec::new(), Faults::default());
        for (position, key) in self.encode_key(ours, count)?.iter().flatten().enumerate() {
            let mut candidates = index.get(key).cloned().unwrap_or_default();
            for (inequality, values) in inequalities.iter().zip(&compared) {
                let is_null = ours[inequality.test].is_null(position);
                candidates = if is_null {
                    0..0
                } else {
                    inequality.narrow(candidates, &self.tests[inequality.test], values.value(position))
                };
            }
            let mut matches = candidates.filter(|row| {
                inequalities.iter().zip(&compared).all(|(Inequality { test, values, .. }, ours)| {
                    columns[*test].is_valid(*row as usize)
                        && self.tests[*test].contains(&values.value(*row as usize).cmp(ours.value(position)))
                })
            });
            rows.append_option(if self.pick == Pick::Last { matches.next_back() } else { matches.next() });
            if self.pick == Pick::All {
                let more = matches.inspect(|row| rows.append_value(*row)).count();
                positions.extend(std::iter::repeat_n(position as u32, 1 + more));
            } else if self.pick == Pick::Error && matches.next().is_some() {
                let key: Vec<String> =
                    ours.iter().map(|column| Values::new(column).get(position).to_string()).collect();
                let message = format!(
                    "the lookup {} has several rows for {}",
                    self.name,
                    rowkeep_core::names::excerpt(&key.join(", "))
                );
                faults.misfits.push(Misfit {
                    position,
                    fault: Fault::new(Cause::ExpressionError, message),
                    cut: false,
                });
            }
        }
        Ok(Found { positions: (self.pick == Pick::All).then_some(positions), rows: rows.finish(), faults })
    }
}

impl Inequality {
    fn new(test: usize, values: BinaryArray, index: &KeyMap<Range<u32>>) -> Inequality {
        let mut greatest: Vec<u32> = (0..values.len() as u32).collect();
        let mut least = greatest.clone();
        let value = |row: &u32| values.value(*row as usize);
        for rows in index.values().map(|rows| rows.start as usize + 1..rows.end as usize) {
            rows.clone().for_each(|row| greatest[row] = std::cmp::max_by_key(greatest[row], greatest[row - 1], value));
            rows.rev().for_each(|row| least[row - 1] = std::cmp::min_by_key(least[row - 1], least[row], value));
        }
        Inequality { test, values, greatest, least }
    }

    fn narrow(&self, rows: Range<u32>, holds_if: &[Ordering], ours: &[u8]) -> Range<u32> {
        let span = rows.start as usize..rows.end as usize;
        let passes = |row: &u32| holds_if.contains(&self.values.value(*row as usize).cmp(ours));
        match (holds_if.contains(&Ordering::Less), holds_if.contains(&Ordering::Greater)) {
            (true, false) => rows.start..rows.start + self.least[span].partition_point(passes) as u32,
            (false, true) => rows.start + self.greatest[span].partition_point(|row| !passes(row)) as u32..rows.end,
            _ => rows,
        }
    }
}
