//! A part counts its rows from 1, and the lines of a table too, which has none of its own.

use super::Findings;
use crate::parcel::Parcel;
use crate::tally::Tally;

/// What makes a part's numbers those of the whole.
pub(crate) struct Offsets {
    rows: u64,
    /// For each source in the order of reading: the part's last row from it, and its rows in the earlier parts.
    sources: Vec<(u64, u64)>,
}

impl Offsets {
    pub fn new(rows: u64, earlier_parts: &Tally, part: &Tally) -> Offsets {
        let stages = part.ledger.stages.iter().zip(&earlier_parts.ledger.stages);
        let sources = stages.filter(|(own, _)| own.kind == "source").scan(0, |last, (own, earlier)| {
            *last += own.received;
            Some((*last, earlier.received))
        });
        Offsets { rows, sources: sources.collect() }
    }

    pub fn renumber(&self, Findings { mut rejects, mut cuts }: Findings) -> Parcel {
        let of_rejects = rejects.iter_mut().map(|it| (&mut it.reject.row, &mut it.reject.origin));
        for (row, origin) in of_rejects.chain(cuts.iter_mut().map(|it| (&mut it.row, &mut it.origin))) {
            let source = self.sources.iter().find(|(last, _)| *row <= *last).or(self.sources.last());
            let lines = source.filter(|_| origin.file.is_none()).map_or(0, |(_, earlier)| *earlier);
            *row += self.rows;
            origin.line = origin.line.map(|line| line + lines);
        }
        Parcel { cuts, rejects, ..Parcel::of_late(0, Vec::new()) }
    }
}
