//! The `join` step: a hash join on the right input, which keeps the order of the left. If the right is too large
//! for the budget, both are cut by their keys' hashes into parts on disk, and joined part by part.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, UInt64Array, new_null_array};
use arrow_buffer::NullBuffer;
use rowkeep_core::fit::Faults;
use rowkeep_core::{Batch, DataType, Operation, Result, bail};

use super::{Buffer, RELEASED_BYTES, RELEASED_ROWS, concat, take, weight};
use crate::keys::{self, KeyMap};
use crate::spill::Reader;
use crate::{Budget, Convert, Counter, Holder, Released};

const MOST_PARTS: usize = 200;
const NONE: u32 = u32::MAX;

pub struct JoinSide {
    pub types: Vec<DataType>,
    /// Gives the keys, in the types that both sides share.
    pub keys: Convert,
    pub keeps_unmatched: bool,
}

/// Rows are held as their encoded key (NULL if any part is), their tag, their keys and their columns.
pub struct Join {
    sides: [JoinSide; 2],
    key_types: Vec<DataType>,
    /// Keys that stand once in the output, each with its column on either side.
    shared: Vec<(usize, [usize; 2])>,
    budget: Budget,
    held: [Buffer; 2],
    parts: Option<VecDeque<[Buffer; 2]>>,
    current: Option<Probing>,
    /// How many rows found no partner and were dropped.
    pub unmatched: Counter,
}

/// One part on its way through the join.
struct Probing {
    left: Reader,
    right: Vec<ArrayRef>,
    first: KeyMap<u32>,
    /// For each right row, the next with its key.
    next: Vec<u32>,
    matched: Vec<bool>,
    /// The left rows at hand, the one that is next, and its next match if it has been begun.
    at_hand: Option<(Vec<ArrayRef>, usize, Option<u32>)>,
    /// How many right rows have been looked at for having no match.
    swept: usize,
    left_dropped: usize,
}

type Picks = [Vec<Option<u32>>; 2];

impl Join {
    pub fn new(
        sides: [JoinSide; 2],
        key_types: Vec<DataType>,
        shared: Vec<(usize, [usize; 2])>,
        budget: Budget,
    ) -> Join {
        let held = [(); 2].map(|()| Buffer::new(Budget { bytes: budget.bytes / 4, ..budget.clone() }));
        Join { sides, key_types, shared, budget, held, parts: None, current: None, unmatched: Counter::default() }
    }

    fn cut_into_parts(&mut self) -> Result<VecDeque<[Buffer; 2]>> {
        let on_disk = || Buffer::new(Budget { bytes: 0, ..self.budget.clone() });
        let count = self.held[1].weight.div_ceil(self.budget.bytes / 4 + 1).min(MOST_PARTS);
        if count <= 1 {
            return Ok([std::mem::replace(&mut self.held, [on_disk(), on_disk()])].into());
        }
        let mut parts: VecDeque<_> = (0..count).map(|_| [on_disk(), on_disk()]).collect();
        for (side, held) in self.held.iter_mut().enumerate() {
            for rows in held.parts()? {
                let (rows, mut members) = (rows?, vec![Vec::new(); count]);
                let (keys, tags) = (rows[0].as_binary::<i32>(), rows[1].as_primitive::<UInt64Type>());
                for (row, (key, tag)) in (0u32..).zip(keys.iter().zip(tags.values())) {
                    members[(key.map_or(*tag, xxhash_rust::xxh3::xxh3_64) % count as u64) as usize].push(row);
                }
                parts
                    .iter_mut()
                    .zip(members)
                    .try_for_each(|(part, members)| part[side].push(&take(&rows, members)?))?;
            }
        }
        Ok(parts)
    }

    fn start(&self, [mut left, mut right]: [Buffer; 2]) -> Result<Probing> {
        if right.weight > self.budget.bytes.max(RELEASED_BYTES) {
            bail!(
                "too many rows of the join's right input share their keys for its memory; swap its inputs, or raise `memory`"
            );
        }
        let right = concat(&right.parts()?.collect::<Result<Vec<_>>>()?)?;
        let rows = right.first().map_or(0, |keys| keys.len());
        let (mut first, mut next) = (KeyMap::default(), vec![NONE; rows]);
        for (row, key) in right.iter().take(1).flat_map(|keys| keys.as_binary::<i32>().iter().enumerate().rev()) {
            next[row] = key.and_then(|key| first.insert(key.into(), row as u32)).unwrap_or(NONE);
        }
        Ok(Probing {
            left: left.parts()?,
            right,
            first,
            next,
            matched: vec![false; rows],
            at_hand: None,
            swept: 0,
            left_dropped: 0,
        })
    }

    fn assemble(&self, rows: [&[ArrayRef]; 2], picks: Picks) -> Result<Released> {
        let (count, keys) = (picks[0].len(), self.key_types.len());
        let has_left = BooleanArray::from_iter(picks[0].iter().map(|pick| Some(pick.is_some())));
        let mut sides = Vec::new();
        for ((rows, picks), side) in rows.into_iter().zip(picks).zip(&self.sides) {
            let types = [arrow_schema::DataType::UInt64]
                .into_iter()
                .chain(self.key_types.iter().chain(&side.types).map(DataType::arrow));
            sides.push(if rows.is_empty() {
                types.map(|it| new_null_array(&it, count)).collect()
            } else {
                take(&rows[1..], picks)?
            });
        }
        let either = |at: usize| arrow_select::zip::zip(&has_left, &sides[0][at], &sides[1][at]);
        let mut columns = sides[0][1 + keys..].to_vec();
        for (key, [column, _]) in &self.shared {
            columns[*column] = either(1 + key)?;
        }
        let own = sides[1][1 + keys..]
            .iter()
            .enumerate()
            .filter(|(at, _)| !self.shared.iter().any(|(_, pair)| pair[1] == *at));
        columns.extend(own.map(|(_, column)| column.clone()));
        let tags = either(0)?.as_primitive::<UInt64Type>().values().to_vec();
        Ok(Released { columns, operations: vec![Operation::Insert; count], tags, faults: Faults::default() })
    }
}

impl Probing {
    /// The next pairs, with the left rows that they point into; `None` when the part is done.
    fn pairs(
        &mut self,
        [keeps_left, keeps_right]: [bool; 2],
        right_row_bytes: usize,
    ) -> Result<Option<(Vec<ArrayRef>, Picks)>> {
        let mut picks = Picks::default();
        let at_hand = self.at_hand.take().map_or_else(
            || self.left.next().map(|rows| rows.map(|rows| (rows, 0, None))).transpose(),
            |it| Ok(Some(it)),
        )?;
        let most = (RELEASED_BYTES / (right_row_bytes + 1)).clamp(1, RELEASED_ROWS);
        let Some((left, mut row, mut pending)) = at_hand else {
            let unmatched =
                (self.swept..self.matched.len()).filter(|row| keeps_right && !self.matched[*row]).take(most);
            picks[1] = unmatched.map(|row| Some(row as u32)).collect();
            let Some(Some(last)) = picks[1].last() else { return Ok(None) };
            (self.swept, picks[0]) = (*last as usize + 1, vec![None; picks[1].len()]);
            return Ok(Some((Vec::new(), picks)));
        };
        let keys = left[0].as_binary::<i32>();
        while row < keys.len() && picks[0].len() < most {
            let found = pending.or_else(|| self.first.get(keys.value(row)).copied().filter(|_| keys.is_valid(row)));
            if found.is_some() || keeps_left {
                picks[0].push(Some(row as u32));
                picks[1].push(found);
            } else {
                self.left_dropped += 1;
            }
            found.inspect(|right| self.matched[*right as usize] = true);
            pending = found.map(|right| self.next[right as usize]).filter(|next| *next != NONE);
            row += usize::from(pending.is_none());
        }
        self.at_hand = (row < keys.len()).then(|| (left.clone(), row, pending));
        Ok(Some((left, picks)))
    }
}

impl Holder for Join {
    fn hold(&mut self, input: usize, batch: &Batch, tags: &[u64]) -> Result<Faults> {
        let (keys, faults) = self.sides[input].keys.columns(batch);
        if let Some(misfit) = faults.misfits.first() {
            bail!("a key doesn't fit the type that the join's inputs share: {}", misfit.fault.message);
        }
        let nulls = keys.columns().iter().fold(None, |nulls, key| NullBuffer::union(nulls.as_ref(), key.nulls()));
        let (offsets, bytes, _) =
            keys::encode(&keys::leading(keys.columns().len()), keys.columns(), batch.len())?.into_parts();
        let marks: [ArrayRef; 2] =
            [Arc::new(BinaryArray::new(offsets, bytes, nulls)), Arc::new(UInt64Array::from(tags.to_vec()))];
        self.held[input].push(&[&marks, keys.columns(), batch.columns()].concat())?;
        Ok(Faults::default())
    }

    fn release(&mut self) -> Result<Option<Released>> {
        if self.parts.is_none() {
            self.parts = Some(self.cut_into_parts()?);
        }
        loop {
            let Some(mut probing) = self.current.take() else {
                let Some(part) = self.parts.as_mut().and_then(VecDeque::pop_front) else { return Ok(None) };
                self.current = Some(self.start(part)?);
                continue;
            };
            let sample: Vec<ArrayRef> =
                probing.right.iter().map(|column| column.slice(0, column.len().min(16))).collect();
            if let Some((left, picks)) =
                probing.pairs(self.sides.each_ref().map(|side| side.keeps_unmatched), weight(&sample) / 16)?
            {
                let released = self.assemble([&left, &probing.right], picks)?;
                self.current = Some(probing);
                return Ok(Some(released));
            }
            let right_dropped = probing.matched.iter().filter(|is| !**is && !self.sides[1].keeps_unmatched).count();
            self.unmatched.set(self.unmatched.get() + (probing.left_dropped + right_dropped) as i128);
        }
    }
}
