//! Puts rejects into the run store on a thread of its own, so that a dirty file doesn't keep the database waiting.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use rowkeep_core::{Error, Reject, Result};
use rowkeep_plan::Plan;
use rowkeep_store::{Durability, Run, Store};

use crate::outputs::Outputs;
use crate::parcel::{Cut, Parcel, Rejected};
use crate::parts::Findings;
use crate::session::Session;

pub(crate) struct Recorder {
    orders: SyncSender<Order>,
    replies: Receiver<Result<()>>,
}

struct Order {
    /// The run as it stands with these rejects.
    run: Run,
    rejects: Vec<Rejected>,
    cuts: Vec<Cut>,
    /// The rejects belong anywhere after the first so many.
    sort_after: Option<u64>,
    /// In a replay, the rejected rows that are past the stage which refused them before.
    branched: Vec<u64>,
    durability: Durability,
}

impl Recorder {
    /// A part only spools its rejects, for the run that gathers it to record.
    pub fn start(plan: &Arc<Plan>, session: &Session) -> Result<Recorder> {
        if let Some(spool) = session.part.as_ref().map(|part| part.spool.writer()).transpose()? {
            return Ok(Recorder::with(move |Order { rejects, cuts, .. }| {
                match rejects.is_empty() && cuts.is_empty() {
                    true => Ok(()),
                    false => Findings { rejects, cuts }.write(&spool),
                }
            }));
        }
        let (store, outputs) = (Store::open(&session.engine.home)?, Outputs::new(plan.clone(), session)?);
        Ok(Recorder::with(move |order| record(&store, &outputs, order)))
    }

    fn with(record: impl Fn(Order) -> Result<()> + Send + 'static) -> Recorder {
        let (orders, inbox) = sync_channel::<Order>(1);
        let (outbox, replies) = sync_channel(1);
        std::thread::spawn(move || {
            for order in inbox {
                let is_awaited = order.durability == Durability::Power;
                let recorded = record(order);
                let failed = recorded.is_err();
                if is_awaited || failed {
                    let _ = outbox.send(recorded);
                }
                if failed {
                    break;
                }
            }
        });
        Recorder { orders, replies }
    }

    /// Queues the run's latest rejects and cuts. It fails if earlier ones could not be stored.
    pub fn record(
        &self,
        run: &Run,
        Parcel { rejects, cuts, .. }: Parcel,
        sort_after: Option<u64>,
        branched: Vec<u64>,
    ) -> Result<()> {
        let order = Order { run: run.clone(), rejects, cuts, sort_after, branched, durability: Durability::Process };
        self.orders.send(order).or_else(|_| self.reply())
    }

    /// Waits until the run, and all that was queued, is durable.
    pub fn flush(&self, run: &Run) -> Result<()> {
        let order = Order {
            run: run.clone(),
            rejects: Vec::new(),
            cuts: Vec::new(),
            sort_after: None,
            branched: Vec::new(),
            durability: Durability::Power,
        };
        // If the thread has ended, its reply says why.
        let _ = self.orders.send(order);
        self.reply()
    }

    fn reply(&self) -> Result<()> {
        self.replies.recv().unwrap_or_else(|_| Err(Error::new("the run's rejects could not be stored")))
    }
}

fn record(store: &Store, outputs: &Outputs, order: Order) -> Result<()> {
    let Order { run, rejects, cuts, sort_after, branched, durability } = order;
    let appends = if run.details.dry_run { Vec::new() } else { outputs.render(&run, &rejects, &cuts) };
    let rejects: Vec<Reject> = rejects.into_iter().map(|rejected| rejected.reject).collect();
    store.atomically(durability, || {
        store.add_rejects(run.number, run.ledger.rows.rejected - rejects.len() as u64 + 1, &rejects)?;
        sort_after.map_or(Ok(()), |kept| store.sort_rejects(run.number, kept))?;
        branched.iter().try_for_each(|row| store.note_branched(run.number, *row))?;
        appends.iter().try_for_each(|append| store.add_append(run.number, run.recovery.commits + 1, append))?;
        store.save_run(&run)
    })
}
