//! Takes the parcels of one source, or of one step that held rows, through the early stages to the writer.
//!
//! The stages that they pass fall into three segments. The *head* and the *tail* are stateless, and the pool runs them
//! on several parcels at once. The *middle* runs on the reading thread, which sees the parcels in their order.

use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use rowkeep_core::threads::{Ordered, Replicas, Threads};
use rowkeep_core::{Error, Result};
use rowkeep_plan::{Outlet, Plan, Port};

use super::{Graph, Message};
use crate::parcel::Parcel;

/// A reject takes many times the memory of its record, so parcels are kept to this many rows, and are made
/// shorter where more than so many values are rejected or cut.
const MOST_ROWS: u64 = 20_000;
const MOST_BAD_VALUES: u64 = 25_000;
/// On a pool, several parcels are on their way before the first shows how dirty the input is.
const FIRST_ROWS_ON_POOL: u64 = 2_000;

pub(super) struct Pipeline<'a> {
    graph: &'a mut Graph,
    head: Segment,
    middle: Range<usize>,
    tail: Tail<'a>,
}

/// Stateless stages, and the parcels that the pool is taking through them.
struct Segment {
    stages: Range<usize>,
    replicas: Arc<Replicas<Graph>>,
    parcels: Ordered<Parcel>,
}

struct Tail<'a> {
    segment: Segment,
    plan: Arc<Plan>,
    writer: &'a SyncSender<Result<Message>>,
    /// The length for new parcels that the parcels sent lately call for, if any were sent.
    next_length: Option<u64>,
}

impl<'a> Pipeline<'a> {
    /// `first` is the stage that the rows come from, if they all come from one.
    pub fn new(graph: &'a mut Graph, first: Option<usize>, writer: &'a SyncSender<Result<Message>>) -> Pipeline<'a> {
        let plan = graph.plan.clone();
        let end = plan.stages.len();
        let threads = graph.shared.reading_threads();
        let passed = first.filter(|_| threads.count() > 1).map(|first| passed_stages(&plan, first));
        let middle = passed.as_ref().map_or(0..end, |passed| {
            let serial: Vec<usize> = passed.iter().copied().filter(|at| !graph.suits_pool(*at)).collect();
            serial.first().zip(serial.last()).map_or(end..end, |(first, last)| *first..last + 1)
        });
        let shared = graph.shared.clone();
        let replicas = Replicas::new(move || {
            let stages = &shared.plan.stages;
            Graph::new(&shared, |at| stages[at].is_stateless && !stages[at].late)
        });
        let segment = |stages: Range<usize>| {
            let has_work = passed.iter().flatten().any(|at| stages.contains(at));
            let parcels = Ordered::new(if has_work { threads } else { &Threads::ONE });
            Segment { stages, replicas: replicas.clone(), parcels }
        };
        let head = segment(0..middle.start);
        let tail = Tail { segment: segment(middle.end..end), plan, writer, next_length: None };
        Pipeline { graph, head, middle, tail }
    }

    /// Sends all the parcels that `next` gives. It is told the number of a parcel's first row, and its greatest
    /// length. `numbered` rows came before, and the result is how many there are then.
    pub fn run(
        mut self,
        mut numbered: u64,
        mut next: impl FnMut(&mut Graph, u64, u64) -> Result<Option<Parcel>>,
    ) -> Result<u64> {
        let has_pool = self.graph.shared.reading_threads().count() > 1;
        let mut length = if has_pool { FIRST_ROWS_ON_POOL } else { MOST_ROWS };
        loop {
            let parcel = match next(self.graph, numbered + 1, length) {
                Ok(Some(parcel)) => parcel,
                // The rows before an error are sent first, as they would be by one thread.
                ended => return self.drain().and(ended).map(|_| numbered),
            };
            numbered = *parcel.rows.end();
            self.head.start(parcel);
            if self.head.parcels.is_full() {
                self.pass_middle()?;
            }
            length = self.tail.next_length.take().unwrap_or(length);
        }
    }

    /// Takes the head's oldest parcel through the middle, and into the tail.
    fn pass_middle(&mut self) -> Result<()> {
        let Pipeline { graph, head, middle, tail } = self;
        let passed = head.parcels.pop().and_then(|parcel| {
            parcel.map_or(Ok(()), |parcel| graph.run_in_pieces(parcel, middle.clone(), &mut |piece| tail.push(piece)))
        });
        passed.or_else(|error| tail.drain().and(Err(error)))
    }

    fn drain(&mut self) -> Result<()> {
        while self.head.parcels.in_flight() > 0 {
            self.pass_middle()?;
        }
        self.tail.drain()
    }
}

impl Segment {
    fn start(&mut self, mut parcel: Parcel) {
        let stages = self.stages.clone();
        let replicas = self.replicas.clone();
        self.parcels.push(move || {
            if !stages.is_empty() {
                replicas.with(|graph| graph.run_whole(&mut parcel, stages))?;
            }
            Ok(parcel)
        });
    }
}

impl Tail<'_> {
    fn push(&mut self, parcel: Parcel) -> Result<()> {
        self.segment.start(parcel);
        self.segment.parcels.pop_if_full()?.map_or(Ok(()), |parcel| self.send(parcel))
    }

    fn drain(&mut self) -> Result<()> {
        while let Some(parcel) = self.segment.parcels.pop()? {
            self.send(parcel)?;
        }
        Ok(())
    }

    fn send(&mut self, mut parcel: Parcel) -> Result<()> {
        parcel.passing.retain(|(port, _)| self.plan.consumers(*port).any(|stage| stage.late));
        parcel.sort();
        self.next_length = Some(length_after(&parcel).min(self.next_length.unwrap_or(MOST_ROWS)));
        self.writer.send(Ok(Message::Parcel(Box::new(parcel)))).map_err(|_| Error::new("the writer has gone"))
    }
}

/// The early stages that work on a parcel from this one. A step that holds rows is the last that they reach, and
/// those that it gives back have passed it already.
fn passed_stages(plan: &Plan, first: usize) -> Vec<usize> {
    let holds = |at: usize| plan.stages[at].step().is_some_and(|step| step.holds);
    let mut passed = vec![first];
    for (at, stage) in plan.stages.iter().enumerate().filter(|(_, stage)| !stage.late) {
        let gives_rows = |port: &Port| port.stage == first || !holds(port.stage) || port.outlet == Outlet::Rejects;
        if stage.inputs.iter().any(|port| passed.contains(&port.stage) && gives_rows(port)) {
            passed.push(at);
        }
    }
    passed.retain(|at| *at != first || !holds(first));
    passed
}

fn length_after(last: &Parcel) -> u64 {
    let cuts = last.cuts.len() + last.deliveries.iter().map(|delivery| delivery.cuts.len()).sum::<usize>();
    let bad_values =
        last.rejects.iter().map(|it| it.reject.values.as_ref().map_or(0, Vec::len) + 8).sum::<usize>() + cuts * 8;
    let rows = last.rows.end() + 1 - last.rows.start();
    (rows * MOST_BAD_VALUES).checked_div(bad_values as u64).map_or(MOST_ROWS, |rows| rows.clamp(100, MOST_ROWS))
}
