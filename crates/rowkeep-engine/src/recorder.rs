//! Puts rejects into the run store on a thread of its own, so that a dirty file doesn't keep the database waiting.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use rowkeep_core::{Error, Reject, Result};
use rowkeep_store::{Durability, Run, Store};

use crate::outputs::Outputs;
use crate::parcel::{Cut, Rejected};

const QUEUE: usize = 2;

pub(crate) struct Recorder {
    orders: SyncSender<Order>,
    replies: Receiver<Result<BTreeSet<PathBuf>>>,
}

struct Order {
    /// The run as it stands with these rejects.
    run: Run,
    rejects: Vec<Rejected>,
    cuts: Vec<Cut>,
    durability: Durability,
}

impl Recorder {
    pub fn start(store: Store, outputs: Outputs) -> Recorder {
        let (orders, inbox) = sync_channel::<Order>(QUEUE);
        let (outbox, replies) = sync_channel(1);
        std::thread::spawn(move || {
            let mut files = BTreeSet::new();
            for order in inbox {
                let is_awaited = order.durability == Durability::Power;
                let recorded = record(&store, &outputs, order, &mut files);
                let failed = recorded.is_err();
                if is_awaited || failed {
                    let _ = outbox.send(recorded.map(|()| std::mem::take(&mut files)));
                }
                if failed {
                    break;
                }
            }
        });
        Recorder { orders, replies }
    }

    /// Queues the run's latest rejects and cuts. It fails if earlier ones could not be stored.
    pub fn record(&self, run: &Run, rejects: Vec<Rejected>, cuts: Vec<Cut>) -> Result<()> {
        let order = Order { run: run.clone(), rejects, cuts, durability: Durability::Process };
        self.orders.send(order).or_else(|_| self.reply().map(drop))
    }

    /// Waits until all that was queued is durable, and gives the files that it has lines for.
    pub fn flush(&self, run: &Run) -> Result<BTreeSet<PathBuf>> {
        let order = Order { run: run.clone(), rejects: Vec::new(), cuts: Vec::new(), durability: Durability::Power };
        // If the thread has ended, its reply says why.
        let _ = self.orders.send(order);
        self.reply()
    }

    fn reply(&self) -> Result<BTreeSet<PathBuf>> {
        self.replies.recv().unwrap_or_else(|_| Err(Error::new("the run's rejects could not be stored")))
    }
}

fn record(store: &Store, outputs: &Outputs, order: Order, files: &mut BTreeSet<PathBuf>) -> Result<()> {
    let Order { run, rejects, cuts, durability } = order;
    let appends = outputs.render(&rejects, &cuts);
    let rejects: Vec<Reject> = rejects.into_iter().map(|rejected| rejected.reject).collect();
    store.atomically(durability, || {
        store.add_rejects(run.number, run.ledger.rows.rejected - rejects.len() as u64 + 1, &rejects)?;
        appends.iter().try_for_each(|append| store.add_append(run.number, append))?;
        store.save_run(&run)
    })?;
    files.extend(appends.into_iter().map(|append| append.path));
    Ok(())
}
