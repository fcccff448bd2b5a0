//! The reading side of a run: records become batches, and batches flow through the stages to the targets.

mod feed;
mod fitting;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use rowkeep_core::{Batch, Result, Source, bail};
use rowkeep_plan::Plan;

use crate::parcel::Parcel;
use feed::Feed;

/// How many parcels may wait for the writer. Each is a few megabytes.
pub(crate) const QUEUE: usize = 2;
/// A reject takes many times the memory of its record, so parcels are kept to this many rows, and are made
/// shorter where more than so many values are rejected or cut.
const MOST_ROWS: u64 = 20_000;
const MOST_BAD_VALUES: u64 = 25_000;

#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// So many rows were committed earlier.
    pub skip: u64,
    pub batch_rows: u64,
    pub commit_every: Option<u64>,
}

pub(crate) enum Message {
    Parcel(Box<Parcel>),
    /// Every source has been read to its end.
    End,
}

/// Starts reading on a thread that ends with the input, or once nobody listens.
pub(crate) fn start(plan: Arc<Plan>, sources: Vec<(usize, Box<dyn Source>)>, pace: Pace) -> Receiver<Result<Message>> {
    let (sender, receiver) = sync_channel(QUEUE);
    std::thread::spawn(move || {
        let read_all = || -> Result<Message> {
            let mut rows_read = 0;
            for (stage, source) in sources {
                let mut feed = Feed::new(stage, source, rows_read);
                while rows_read < pace.skip
                    && let Some((parcel, _)) = feed.next(pace.skip - rows_read)?
                {
                    rows_read = *parcel.rows.end();
                }
                let until_commit =
                    |rows_read: u64| pace.commit_every.map_or(u64::MAX, |every| every - rows_read % every);
                let mut length = MOST_ROWS;
                while let Some((mut parcel, batch)) =
                    feed.next(length.min(pace.batch_rows).min(until_commit(rows_read)))?
                {
                    let rows = *parcel.rows.end() - rows_read;
                    parcel.commits = rows == until_commit(rows_read);
                    rows_read += rows;
                    pass_on(&plan, stage, &batch, &mut parcel)?;
                    let cuts: usize = parcel.deliveries.iter().map(|delivery| delivery.cuts.len()).sum();
                    let bad_values = parcel.rejects.len() * (batch.columns().len() + 8) + cuts * 8;
                    length = (rows * MOST_BAD_VALUES)
                        .checked_div(bad_values as u64)
                        .map_or(MOST_ROWS, |rows| rows.clamp(100, MOST_ROWS));
                    sender.send(Ok(Message::Parcel(Box::new(parcel))))?;
                }
            }
            if rows_read < pace.skip {
                bail!("the input ends before the rows that were committed from it");
            }
            Ok(Message::End)
        };
        // If the writer has gone, there is nobody left to tell.
        let _ = sender.send(read_all());
    });
    receiver
}

/// Hands what a stage gave to those that it feeds.
fn pass_on(plan: &Plan, from: usize, batch: &Batch, parcel: &mut Parcel) -> Result<()> {
    for (stage, target) in plan.targets().filter(|(_, target)| target.from == from) {
        let delivery = fitting::fit(stage, target, batch, parcel)?;
        parcel.deliveries.push(delivery);
    }
    Ok(())
}
