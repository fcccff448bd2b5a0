//! Pairs left rows with the right rows that are in memory.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBufferBuilder;
use rowkeep_core::Result;

use crate::hold::{RELEASED_BYTES, RELEASED_ROWS, bytes_per_row, concat};
use crate::keys::KeyMap;
use crate::spill::Reader;

const NONE: u32 = u32::MAX;

/// For each result, its row on the left and its row on the right.
pub(super) type Picks = [Vec<Option<u32>>; 2];

/// One pass over left rows. It gives their pairs in order, and then the right rows without a partner.
pub(super) struct JoinProbe {
    left: Reader,
    /// The left rows at hand, if some of them have not been paired yet.
    cursor: Option<Cursor>,
    /// How many left rows came before those at hand.
    left_passed: usize,
    pub right: Vec<ArrayRef>,
    right_row_bytes: usize,
    /// The first right row with each key.
    first: KeyMap<u32>,
    /// For each right row, the next with its key.
    next: Vec<u32>,
    right_matched: Vec<bool>,
    /// How many right rows have been looked at for having no match.
    swept: usize,
    keeps_unmatched: [bool; 2],
    left_dropped: usize,
    /// The left rows that have found a partner in a pass over other right rows. Later ones have not.
    pub left_matched: BooleanBufferBuilder,
    /// No further right rows will come, so a left row without a partner stays without one.
    pub is_last: bool,
}

struct Cursor {
    rows: Vec<ArrayRef>,
    row_bytes: usize,
    row: usize,
    /// The row's next match, if it has been begun.
    pending: Option<u32>,
}

impl JoinProbe {
    pub fn new(left: Reader, right: Vec<Vec<ArrayRef>>, keeps_unmatched: [bool; 2]) -> Result<JoinProbe> {
        let right = concat(&right)?;
        let rows = right.first().map_or(0, |keys| keys.len());
        let mut first = KeyMap::default();
        let mut next = vec![NONE; rows];
        for (row, key) in right.iter().take(1).flat_map(|keys| keys.as_binary::<i32>().iter().enumerate().rev()) {
            next[row] = key.and_then(|key| first.insert(key.into(), row as u32)).unwrap_or(NONE);
        }
        Ok(JoinProbe {
            left,
            cursor: None,
            left_passed: 0,
            right_row_bytes: bytes_per_row(&right),
            right,
            first,
            next,
            right_matched: vec![false; rows],
            swept: 0,
            keeps_unmatched,
            left_dropped: 0,
            left_matched: BooleanBufferBuilder::new(0),
            is_last: true,
        })
    }

    /// The next pairs, with the left rows that they point into; `None` when the pass is done.
    pub fn pairs(&mut self) -> Result<Option<(Vec<ArrayRef>, Picks)>> {
        let mut cursor = match self.cursor.take() {
            Some(cursor) => cursor,
            None => match self.left.next().transpose()? {
                Some(rows) => Cursor { row_bytes: bytes_per_row(&rows), rows, row: 0, pending: None },
                None => return Ok(self.unmatched_right().map(|picks| (Vec::new(), picks))),
            },
        };
        let left = cursor.rows.clone();
        let keys = left[0].as_binary::<i32>();
        let most = rows_at_once(cursor.row_bytes + self.right_row_bytes);
        if !self.is_last && self.left_matched.len() < self.left_passed + keys.len() {
            self.left_matched.resize(self.left_passed + keys.len());
        }
        let mut picks = Picks::default();
        while cursor.row < keys.len() && picks[0].len() < most {
            let row = cursor.row;
            let place = self.left_passed + row;
            let first_match = || self.first.get(keys.value(row)).copied().filter(|_| keys.is_valid(row));
            let found = cursor.pending.or_else(first_match);
            if let Some(right) = found {
                picks[0].push(Some(row as u32));
                picks[1].push(found);
                self.right_matched[right as usize] = true;
                if !self.is_last {
                    self.left_matched.set_bit(place, true);
                }
            } else if self.is_last && !self.has_matched(place) {
                if self.keeps_unmatched[0] {
                    picks[0].push(Some(row as u32));
                    picks[1].push(None);
                } else {
                    self.left_dropped += 1;
                }
            }
            cursor.pending = found.map(|right| self.next[right as usize]).filter(|next| *next != NONE);
            cursor.row += usize::from(cursor.pending.is_none());
        }
        if cursor.row < keys.len() {
            self.cursor = Some(cursor);
        } else {
            self.left_passed += keys.len();
        }
        Ok(Some((left, picks)))
    }

    fn has_matched(&self, place: usize) -> bool {
        place < self.left_matched.len() && self.left_matched.get_bit(place)
    }

    fn unmatched_right(&mut self) -> Option<Picks> {
        if !self.keeps_unmatched[1] {
            return None;
        }
        let unmatched = (self.swept..self.right_matched.len()).filter(|row| !self.right_matched[*row]);
        let rows: Vec<usize> = unmatched.take(rows_at_once(self.right_row_bytes)).collect();
        self.swept = rows.last()? + 1;
        Some([vec![None; rows.len()], rows.into_iter().map(|row| Some(row as u32)).collect()])
    }

    /// How many rows the finished pass has dropped for having no partner.
    pub fn dropped(&self) -> usize {
        let unmatched_right = self.right_matched.iter().filter(|is_matched| !**is_matched).count();
        self.left_dropped + if self.keeps_unmatched[1] { 0 } else { unmatched_right }
    }
}

fn rows_at_once(row_bytes: usize) -> usize {
    (RELEASED_BYTES / (row_bytes + 1)).clamp(1, RELEASED_ROWS)
}
