//! The reading side of a run: records become batches, and batches flow through the stages to the targets.

mod ahead;
mod early;
mod feed;
mod fitting;
mod graph;
mod links;
mod operators;
mod release;

use std::sync::mpsc::{Receiver, sync_channel};

use rowkeep_core::Result;

use crate::parcel::Parcel;
pub(crate) use ahead::ReadAhead;
pub(crate) use feed::{Feed, ParcelReader};
pub(crate) use graph::Graph;
pub(crate) use links::typed_batch;
pub(crate) use operators::Operators;

/// How many parcels may wait for the writer. Each is a few megabytes.
pub(crate) const QUEUE: usize = 2;
/// A reject takes many times the memory of its record, so parcels are kept to this many rows, and are made
/// shorter where more than so many values are rejected or cut.
const MOST_ROWS: u64 = 20_000;
const MOST_BAD_VALUES: u64 = 25_000;

pub(crate) enum Message {
    Parcel(Box<Parcel>),
    /// The group has no more rows. The stages are handed back, for the next.
    End(Box<Graph>),
}

/// Runs a group's early stages on a thread that ends with its rows, or once nobody listens.
/// `numbered` rows came before.
pub(crate) fn start(
    mut graph: Graph,
    group: usize,
    mut readers: Vec<Box<dyn ParcelReader>>,
    mut numbered: u64,
    batch_rows: u64,
) -> Receiver<Result<Message>> {
    let (sender, receiver) = sync_channel(QUEUE);
    std::thread::spawn(move || {
        let run_all = || -> Result<Message> {
            let send = |graph: &mut Graph, parcel: Parcel| -> Result<u64> {
                let mut length = MOST_ROWS;
                graph.run_early(parcel, 0, &mut |piece| {
                    length = length.min(next_length(&piece));
                    sender
                        .send(Ok(Message::Parcel(Box::new(piece))))
                        .map_err(|_| rowkeep_core::Error::new("the writer has gone"))
                })?;
                Ok(length)
            };
            let plan = graph.plan.clone();
            let turns = plan.reading_order.iter().copied().filter(|at| plan.stages[*at].group == group);
            // Rows that are of no one source, as in a replay, come first.
            for turn in [None].into_iter().chain(turns.map(Some)) {
                for mut reader in readers.extract_if(.., |reader| reader.source() == turn) {
                    let mut length = MOST_ROWS;
                    while let Some(parcel) = reader.next(numbered + 1, length.min(batch_rows))? {
                        numbered = *parcel.rows.end();
                        length = send(&mut graph, parcel)?;
                    }
                }
                while let Some(at) = turn
                    && let Some(parcel) = graph.release_from(at, numbered + 1)?
                {
                    numbered = *parcel.rows.end();
                    send(&mut graph, parcel)?;
                }
            }
            Ok(Message::End(Box::new(graph)))
        };
        // If the writer has gone, there is nobody left to tell.
        let _ = sender.send(run_all());
    });
    receiver
}

fn next_length(last: &Parcel) -> u64 {
    let cuts = last.cuts.len() + last.deliveries.iter().map(|delivery| delivery.cuts.len()).sum::<usize>();
    let bad_values =
        last.rejects.iter().map(|it| it.reject.values.as_ref().map_or(0, Vec::len) + 8).sum::<usize>() + cuts * 8;
    let rows = last.rows.end() + 1 - last.rows.start();
    (rows * MOST_BAD_VALUES).checked_div(bad_values as u64).map_or(MOST_ROWS, |rows| rows.clamp(100, MOST_ROWS))
}
