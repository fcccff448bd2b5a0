//! The reading side of a run: records become batches, and batches flow through the stages to the targets.

mod feed;
mod fitting;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use rowkeep_core::{Batch, Result, Source};
use rowkeep_plan::Plan;

use crate::parcel::Parcel;
use feed::Feed;

/// How many parcels may wait for the writer. Each is a few megabytes.
const QUEUE: usize = 2;

pub(crate) enum Message {
    Parcel(Box<Parcel>),
    /// Every source has been read to its end.
    End,
}

/// Starts reading on a thread that ends with the input, or once nobody listens.
pub(crate) fn start(
    plan: Arc<Plan>,
    sources: Vec<(usize, Box<dyn Source>)>,
    batch_rows: u64,
) -> Receiver<Result<Message>> {
    let (sender, receiver) = sync_channel(QUEUE);
    std::thread::spawn(move || {
        let read_all = || -> Result<Message> {
            let mut rows_read = 0;
            for (stage, source) in sources {
                let mut feed = Feed::new(stage, source, rows_read);
                while let Some((mut parcel, batch)) = feed.next(batch_rows)? {
                    rows_read = *parcel.rows.end();
                    pass_on(&plan, stage, &batch, &mut parcel)?;
                    sender.send(Ok(Message::Parcel(Box::new(parcel))))?;
                }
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
        let delivery = fitting::fit(stage, &target.columns, batch, parcel)?;
        parcel.deliveries.push(delivery);
    }
    Ok(())
}
