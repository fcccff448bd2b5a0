//! Puts rejects into the run store on a thread of its own, so that a dirty file doesn't keep the database waiting.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use rowkeep_core::threads::{Pending, Threads};
use rowkeep_core::{Error, Result};
use rowkeep_plan::Plan;
use rowkeep_store::history::ReplayOutcome;
use rowkeep_store::{Append, Durability, PackedAppend, PackedRejects, Run, Store};

use crate::outputs::Outputs;
use crate::parcel::{Cut, Parcel, Rejected};
use crate::parts::Findings;
use crate::session::Session;
use crate::timing::timed;

/// Each transaction writes the same dozen pages of the store again, so orders wait this long for others to share one.
const GATHERING: Duration = Duration::from_millis(200);
/// The writer waits while they are stored, and the threads before it soon run out of work.
const MOST_GATHERED_BYTES: usize = 512 << 10;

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
    /// In a replay, what became of its rows.
    outcomes: Vec<(u64, ReplayOutcome)>,
    durability: Durability,
    is_awaited: bool,
}

/// An order with its rejects, and its lines for reject files and logs, as the store takes them.
struct PackedOrder {
    run: Run,
    rejects: PackedRejects,
    appends: Vec<PackedAppend>,
    sort_after: Option<u64>,
    outcomes: Vec<(u64, ReplayOutcome)>,
}

impl Order {
    fn pack(self, outputs: &Outputs) -> Result<PackedOrder> {
        let Order { run, rejects, cuts, sort_after, outcomes, .. } = self;
        let appends = if run.details.dry_run { Vec::new() } else { outputs.render(&run, &rejects, &cuts) };
        let appends = appends.into_iter().map(Append::pack).collect::<Result<_>>()?;
        let rejects = rejects.into_iter().map(|rejected| (rejected.reject, rejected.copy_of)).collect();
        Ok(PackedOrder { run, rejects: PackedRejects::new(rejects)?, appends, sort_after, outcomes })
    }

    fn durable(run: &Run, is_awaited: bool) -> Order {
        let (rejects, cuts, outcomes) = Default::default();
        Order { run: run.clone(), rejects, cuts, sort_after: None, outcomes, durability: Durability::Power, is_awaited }
    }

    /// Roughly the memory that it holds.
    fn bytes(&self) -> usize {
        let of_reject = |Rejected { reject, .. }: &Rejected| {
            let traced = reject.trace.iter().flat_map(|trace| &trace.values);
            let values =
                reject.values.iter().flatten().chain(traced).map(|value| 40 + value.as_ref().map_or(0, String::len));
            300 + reject.origin.record.len() + values.sum::<usize>()
        };
        let cuts = self.cuts.iter().map(|cut| 300 + 2 * cut.origin.record.len());
        self.rejects.iter().map(of_reject).chain(cuts).sum::<usize>() + 300 * self.outcomes.len()
    }
}

impl Recorder {
    /// A part only spools its rejects, for the run that gathers it to record.
    pub fn start(plan: &Arc<Plan>, session: &Session) -> Result<Recorder> {
        if let Some(spool) = session.part.as_ref().map(|part| part.spool.writer()).transpose()? {
            return Ok(Recorder::with(move |orders| {
                let mut found = orders.into_iter().filter(|order| !order.rejects.is_empty() || !order.cuts.is_empty());
                found.try_for_each(|Order { rejects, cuts, .. }| Findings { rejects, cuts }.write(&spool))
            }));
        }
        let store = Store::open(&session.engine.home)?;
        let outputs = Arc::new(Outputs::new(plan.clone(), session)?);
        let threads = session.engine.threads.clone();
        let has_lineage = vec![false; plan.stages.len()];
        let mut writer = StoreWriter { store, plan: plan.clone(), outputs, threads, has_lineage, unsorted_after: None };
        Ok(Recorder::with(move |orders| writer.record(orders)))
    }

    fn with(mut record: impl FnMut(Vec<Order>) -> Result<()> + Send + 'static) -> Recorder {
        let (orders, inbox) = sync_channel::<Order>(1);
        let (outbox, replies) = sync_channel(1);
        std::thread::spawn(move || {
            while let Ok(first) = inbox.recv() {
                let orders = gather(first, &inbox);
                let is_awaited = orders.iter().any(|order| order.is_awaited);
                let recorded = record(orders);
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
        outcomes: Vec<(u64, ReplayOutcome)>,
    ) -> Result<()> {
        let run = run.clone();
        let durability = Durability::Process;
        self.queue(Order { run, rejects, cuts, sort_after, outcomes, durability, is_awaited: false })
    }

    /// Begins to make all that was queued durable, which leaves a later flush little to wait for.
    pub fn start_flush(&self, run: &Run) -> Result<()> {
        self.queue(Order::durable(run, false))
    }

    /// Waits until the run, and all that was queued, is durable.
    pub fn flush(&self, run: &Run) -> Result<()> {
        self.queue(Order::durable(run, true))?;
        self.reply()
    }

    /// If the thread has ended, its reply says why.
    fn queue(&self, order: Order) -> Result<()> {
        self.orders.send(order).or_else(|_| self.reply())
    }

    fn reply(&self) -> Result<()> {
        self.replies.recv().unwrap_or_else(|_| Err(Error::new("the run's rejects could not be stored")))
    }
}

/// The orders for one transaction. One that is to be durable is the last.
fn gather(first: Order, inbox: &Receiver<Order>) -> Vec<Order> {
    let began = Instant::now();
    let mut bytes = 0;
    let mut orders = Vec::new();
    let mut next = Some(first);
    while let Some(order) = next.take() {
        bytes += order.bytes();
        if order.durability == Durability::Process && bytes < MOST_GATHERED_BYTES {
            next = GATHERING.checked_sub(began.elapsed()).and_then(|left| inbox.recv_timeout(left).ok());
        }
        orders.push(order);
    }
    orders
}

struct StoreWriter {
    store: Store,
    plan: Arc<Plan>,
    outputs: Arc<Outputs>,
    threads: Threads,
    /// By stage, whether this attempt has stored how its rejects can be replayed.
    has_lineage: Vec<bool>,
    /// Rejects were found late, and belong anywhere after the first so many. They are sorted once, at the next flush.
    unsorted_after: Option<u64>,
}

impl StoreWriter {
    fn record(&mut self, orders: Vec<Order>) -> Result<()> {
        timed!("record");
        let Some((latest, durability)) = orders.last().map(|last| (last.run.clone(), last.durability)) else {
            return Ok(());
        };
        let StoreWriter { store, plan, outputs, threads, has_lineage, unsorted_after } = self;
        // Other runs wait while the store is held, so all that can be done without it comes first.
        let start_packing = |order: Order| {
            let outputs = outputs.clone();
            threads.start(move || order.pack(&outputs))
        };
        let packing: Vec<_> = orders.into_iter().map(start_packing).collect();
        let packed: Vec<PackedOrder> = packing.into_iter().map(Pending::wait).collect::<Result<_>>()?;
        store.atomically(durability, || {
            for PackedOrder { run, rejects, appends, sort_after, outcomes } in packed {
                for reject in rejects.iter() {
                    if !std::mem::replace(&mut has_lineage[reject.stage], true) {
                        store.save_lineage(run.number, reject.stage, plan.stage_lineage(reject.stage))?;
                    }
                }
                store.add_rejects(run.number, run.ledger.rows.rejected - rejects.iter().len() as u64 + 1, &rejects)?;
                *unsorted_after = unsorted_after.or(sort_after);
                outcomes.iter().try_for_each(|(row, outcome)| store.note_outcome(run.number, *row, outcome))?;
                appends.iter().try_for_each(|append| store.add_append(run.number, run.recovery.commits + 1, append))?;
            }
            if let Some(kept) = unsorted_after.take_if(|_| durability == Durability::Power) {
                store.sort_rejects(latest.number, kept)?;
            }
            store.save_run(&latest)
        })
    }
}
