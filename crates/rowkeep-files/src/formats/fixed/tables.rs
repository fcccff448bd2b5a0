//! Tables under `OCCURS DEPENDING ON`. Columns have their places in the longest record, and what follows a table
//! that is not full stands earlier by what the table lacks.

use std::ops::Range;

use rowkeep_core::picture::VaryingTable;
use rowkeep_core::{Cause, Fault};

use super::{FixedColumn, digits};
use crate::charset::Charset;

#[derive(Clone)]
pub struct Tables {
    /// Each with the position of the column that counts it. An outer table comes before those inside it.
    tables: Vec<(VaryingTable, usize)>,
    /// The bytes of the longest record that the current one lacks, in order.
    absent: Vec<Range<usize>>,
    /// How many bytes those are, up to and including each.
    sums: Vec<usize>,
}

impl Tables {
    pub fn new(columns: &[FixedColumn]) -> Tables {
        let counted = columns.iter().enumerate().flat_map(|(at, column)| column.counts.iter().map(move |it| (*it, at)));
        let mut tables: Vec<_> = counted.collect();
        tables.sort_by_key(|(table, _)| (table.start, std::cmp::Reverse(table.end())));
        Tables { tables, absent: Vec::new(), sums: Vec::new() }
    }

    /// Where the first begins.
    pub fn start(&self) -> Option<usize> {
        self.tables.first().map(|(table, _)| table.start)
    }

    /// Reads the counts of a record.
    pub fn measure(&mut self, record: &[u8], columns: &[FixedColumn], charset: Charset) -> Result<(), Fault> {
        self.absent.clear();
        self.sums.clear();
        for at in 0..self.tables.len() {
            let (table, counter) = self.tables[at];
            let FixedColumn { name, slot, .. } = &columns[counter];
            if self.lacks(table.start) {
                continue;
            }
            let start = self.moved(slot.start);
            let bytes = record.get(start..start + slot.width).filter(|_| !self.lacks(slot.start));
            let count = bytes.zip(slot.digits).and_then(|(bytes, digits)| digits::read(bytes, digits, charset));
            let Some(count) = count.and_then(|count| usize::try_from(count).ok()).filter(|&count| count <= table.most)
            else {
                let found = count.map_or("no number".into(), |count| count.to_string());
                let message = format!("{name} is {found}, and counts a table of up to {}", table.most);
                return Err(Fault::new(Cause::FieldCount, message));
            };
            if count < table.most {
                self.lack(table.start + count * table.stride..table.end());
            }
        }
        Ok(())
    }

    fn lack(&mut self, bytes: Range<usize>) {
        let at = self.absent.partition_point(|other| other.start < bytes.start);
        self.absent.insert(at, bytes);
        self.sums.truncate(at);
        for bytes in &self.absent[at..] {
            self.sums.push(self.sums.last().unwrap_or(&0) + bytes.len());
        }
    }

    /// Whether the current record lacks this byte of the longest.
    #[inline(always)]
    pub fn lacks(&self, place: usize) -> bool {
        self.absent.get(self.absent.partition_point(|bytes| bytes.end <= place)).is_some_and(|it| it.start <= place)
    }

    /// Where a place in the longest record is in the current one.
    #[inline(always)]
    pub fn moved(&self, place: usize) -> usize {
        match self.absent.partition_point(|bytes| bytes.start < place).checked_sub(1) {
            Some(at) => place + self.absent[at].end.saturating_sub(place) - self.sums[at],
            None => place,
        }
    }

    /// Whether the current record has this column at another place than the longest has.
    pub fn moves(&self, column: &FixedColumn) -> bool {
        !self.lacks(column.slot.start) && self.moved(column.slot.start) != column.slot.start
    }
}
