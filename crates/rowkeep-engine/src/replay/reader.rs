//! Lets the rows of a replay enter its stages.

use std::collections::HashMap;
use std::sync::Arc;

use rowkeep_core::lineage::{Arrival, BornValue, Trace, label};
use rowkeep_core::{Cause, Fault, Field, Reject, Result};
use rowkeep_plan::{ColumnId, Entry, Plan};
use rowkeep_probe::RecordSplitter;
use rowkeep_store::history::Happening;
use rowkeep_store::{Case, Casebook, Member, RejectKey, RejectState, Store, Treatment};

use super::Replayed;
use super::entry::{self, Context, Entering};
use super::rows::{ReplayedRow, ReplayedRows};
use super::surrogate_keys::GivenAgain;
use crate::flow::{ParcelReader, typed_batch};
use crate::origins::Origins;
use crate::parcel::{Event, Parcel, Rejected};
use crate::recipe::Recipe;
use crate::session::Session;
use crate::trail::Tracer;

const ROWS_PER_PARCEL: u64 = 2_000;
const BYTES_PER_PARCEL: usize = 1 << 20;

struct ReplayReader {
    store: Store,
    replay: u64,
    recipe: Recipe,
    replayed: Replayed,
    plan: Arc<Plan>,
    splitter: RecordSplitter,
    tracer: Tracer,
    last_row: u64,
    given_again: Vec<GivenAgain>,
}

/// `None` unless the session is a replay.
pub(crate) fn reader(session: &Session, plan: &Arc<Plan>) -> Result<Option<Box<dyn ParcelReader>>> {
    let Some(replayed) = session.recipe.replayed.clone() else { return Ok(None) };
    let guarded = session.run.replay_of.filter(|_| !replayed.keeps_stale);
    Ok(Some(Box::new(ReplayReader {
        given_again: guarded.map_or(Ok(Vec::new()), |first| GivenAgain::since(&session.store, first, plan))?,
        store: Store::open(&session.engine.home)?,
        replay: session.run.number,
        recipe: session.recipe.clone(),
        replayed,
        plan: plan.clone(),
        splitter: session.engine.connectors.record_splitter(),
        tracer: Tracer::default(),
        last_row: session.store.last_member_row(session.run.number)?,
    })))
}

/// A reject that a row is to load, and its stage.
type Loading = (Case, usize);

/// A row that is about to enter.
struct Arriving {
    number: u64,
    entering: Entering,
    members: Vec<Loading>,
}

impl ParcelReader for ReplayReader {
    fn next(&mut self, first: u64, most: u64) -> Result<Option<Parcel>> {
        let members = self.store.members(self.replay, first, first + most.min(ROWS_PER_PARCEL) - 1)?;
        let book = Casebook::new(&self.store);
        let context = Context::new(&self.plan, &self.recipe, self.splitter);
        let mut parcel = Parcel::new(first..=first, Origins::Listed(Arc::default()));
        let mut origins = HashMap::new();
        let mut rows: Vec<Option<ReplayedRow>> = Vec::new();
        let mut by_entry: Vec<(Entry, Vec<Arriving>)> = Vec::new();
        let mut bytes = 0;
        for same_row in members.chunk_by(|one, other| one.row == other.row) {
            if bytes > BYTES_PER_PARCEL {
                break;
            }
            let number = same_row[0].row;
            let mut loading = Vec::new();
            for Member { reject, treatment, .. } in same_row {
                let case = book.case(reject.run, book.stored(*reject)?, self.replayed.as_of())?;
                let stage = context.stage_of(&book, &case)?;
                let origin = current_origin(&case);
                bytes += origin.record.len();
                origins.insert(number, origin);
                parcel.enter(stage, Event::Read, [number].into());
                match treatment {
                    Treatment::Load => loading.push((case, stage)),
                    Treatment::Refuse => refuse(&mut parcel, number, &(case, stage), None),
                    Treatment::Skip | Treatment::Overtaken => {
                        parcel.enter(stage, Event::Received, [number].into());
                        parcel.enter(stage, Event::Filtered, [number].into());
                    }
                }
            }
            rows.push(None);
            let Some((case, _)) = loading.first() else { continue };
            let relative = book.traced_relative(case, self.replayed.as_of())?;
            let case = relative.as_ref().unwrap_or(case);
            match context.entering(case, context.stage_of(&book, case)?, &self.replayed)? {
                Err(fault) => loading.iter().for_each(|it| refuse(&mut parcel, number, it, Some(vec![fault.clone()]))),
                Ok(entering) => {
                    let fragment = self.tracer.fragment(&self.plan, entering.entry);
                    let row = replayed_row(&context, &book, (case, &loading), &entering, fragment, &self.replayed)?;
                    *rows.last_mut().expect("it was just added") = Some(row);
                    let at = by_entry.iter().position(|(entry, _)| *entry == entering.entry).unwrap_or_else(|| {
                        by_entry.push((entering.entry, Vec::new()));
                        by_entry.len() - 1
                    });
                    by_entry[at].1.push(Arriving { number, entering, members: loading });
                }
            }
        }
        if rows.is_empty() {
            return Ok(None);
        }
        for (entry, arriving) in by_entry {
            for refused in enter(&self.plan, &mut parcel, entry, &arriving)? {
                rows[(refused - first) as usize] = None;
            }
        }
        let last = first + rows.len() as u64 - 1;
        parcel.rows = first..=last;
        parcel.progress = Some(last as f64 / self.last_row as f64);
        parcel.origins = Origins::Listed(Arc::new(origins));
        self.given_again.iter().for_each(|given| given.refuse(&self.plan, &rows, &mut parcel));
        parcel.replayed =
            Some(Arc::new(ReplayedRows { first_row: first, rows, keeps_stale: self.replayed.keeps_stale }));
        Ok(Some(parcel))
    }
}

/// With the corrected text of a record that could not be split.
fn current_origin(case: &Case) -> rowkeep_core::Origin {
    let mut origin = case.stored.reject.origin.clone();
    if let Some(record) = case.corrections(u64::MAX).record {
        origin.record = record.into();
    }
    origin
}

/// Rejects a row again at its own stage, with its current values; and with its current reasons, unless it has new ones.
fn refuse(parcel: &mut Parcel, row: u64, (case, stage): &Loading, faults: Option<Vec<Fault>>) {
    let stored = &case.stored.reject;
    let mut current = case.now().reject;
    if let Some(own) = &stored.values {
        current.values.iter_mut().for_each(|values| values.truncate(own.len()));
    }
    let at_anchor = |trace: &Trace| Trace { numbers: Vec::new(), arrivals: Vec::new(), refused: None, ..trace.clone() };
    let reject = Reject {
        row,
        stage: *stage,
        origin: current_origin(case),
        faults: faults.unwrap_or(current.faults),
        trace: stored.trace.as_deref().map(at_anchor).map(Box::new),
        ..current
    };
    parcel.enter(*stage, Event::Received, [row].into());
    parcel.rejects.push(Rejected { copy_of: Some(case.original), ..reject.into() });
}

/// Gives the values their types, and lets the rows in. It gives the numbers of those that were rejected instead.
fn enter(plan: &Plan, parcel: &mut Parcel, entry: Entry, arriving: &[Arriving]) -> Result<Vec<u64>> {
    let fields: Vec<Field> = entry::columns(plan, entry).into_iter().map(|(_, field)| field).collect();
    let rows = arriving.iter().map(|it| (it.number, it.entering.operation, &it.entering.values[..]));
    let (batch, mut faults) = typed_batch(plan, &fields, rows);
    let batch = faults.survivors(batch.len()).map_or(Ok(batch.clone()), |alive| batch.filter(&alive))?;
    match entry {
        Entry::Before(stage) => parcel.entering.push((stage, batch)),
        Entry::After(port) => {
            parcel.enter(port.stage, Event::Received, batch.rows().clone());
            parcel.enter(port.stage, Event::Passed, batch.rows().clone());
            parcel.trail.note_output(plan, port, &batch, true);
            parcel.passing.push((port, batch));
        }
    }
    faults.misfits.sort_by_key(|misfit| misfit.position);
    let mut refused = Vec::new();
    for same_row in faults.misfits.chunk_by(|one, other| one.position == other.position) {
        let Arriving { number, members, .. } = &arriving[same_row[0].position];
        for member in members {
            refuse(parcel, *number, member, Some(same_row.iter().map(|misfit| misfit.fault.clone()).collect()));
        }
        refused.push(*number);
    }
    Ok(refused)
}

/// Gathers what the row's run and its earlier replays have done with it. `first` has its trace.
fn replayed_row(
    context: &Context,
    book: &Casebook,
    (first, loading): (&Case, &[Loading]),
    entering: &Entering,
    fragment: Arc<[bool]>,
    replayed: &Replayed,
) -> Result<ReplayedRow> {
    let plan = context.plan;
    let trace = first.stored.reject.trace.as_deref().cloned().unwrap_or_default();
    let mut taken = trace.arrivals;
    let mut closed = Vec::new();
    for member in book.family(first.original.run, &first.stored)? {
        let is_asked_for = loading.iter().any(|(case, _)| case.stored.id == member.id);
        let is_left_out = !is_asked_for && member.state != RejectState::Resolved;
        let shares_stage = loading.iter().any(|(case, _)| case.stored.reject.stage == member.reject.stage);
        // A stage that is open to one copy of the row withholds another, as if it had that one.
        let refused = member.reject.trace.as_ref().and_then(|trace| trace.refused.as_ref());
        let own = &book.run(first.original.run)?.ledger.stages[member.reject.stage];
        let is_its = |it: &Arrival| Some(it) == refused || member.is_undone() && it.sink == label(&own.kind, &own.name);
        if let Some(at) = taken.iter().position(is_its).filter(|_| !(is_left_out && shares_stage)) {
            taken.remove(at);
        }
        if is_left_out && !shares_stage {
            closed.push(context.stage_of(book, &book.case(first.original.run, member, replayed.as_of())?)?);
        }
    }

    let mut numbers = trace.numbers;
    let mut derived = Vec::new();
    for (case, stage) in loading {
        let columns =
            context.way(case, *stage, replayed).columns.iter().zip(case.stored.reject.values.iter().flatten());
        for (column, value) in columns.filter(|(column, _)| column.entering.is_none()) {
            let Some(id) = plan.column_born(&column.birth) else { continue };
            derived.extend((!derived.contains(&id)).then_some(id));
            // Where the way doesn't fork, the trace leaves the row's number to its own values.
            if plan.stages[id.stage].draws_numbers() && !numbers.iter().any(|(birth, _)| *birth == column.birth) {
                numbers.push((column.birth.clone(), value.clone()));
            }
        }
    }
    for (_, event) in &first.history {
        let (Happening::Refused { outcome, .. } | Happening::Resolved { outcome, .. }) = &event.what else { continue };
        taken.extend(outcome.arrivals.iter().cloned());
        numbers.retain(|(birth, _)| !outcome.numbers.iter().any(|(later, _)| later == birth));
        numbers.extend(outcome.numbers.iter().cloned());
    }

    let in_plan = |(birth, value): BornValue| -> Option<(ColumnId, _)> { Some((plan.column_born(&birth)?, value)) };
    let members: Vec<(RejectKey, usize)> = loading.iter().map(|(case, stage)| (case.original, *stage)).collect();
    let mut sinks = Vec::new();
    for arrival in taken {
        let Some(sink) = plan.stage_labelled(&arrival.sink) else {
            rowkeep_core::bail!(
                "the mapping no longer has the {}, which has the row of reject {}",
                arrival.sink,
                first.original
            )
        };
        sinks.push((sink, arrival.hash));
    }
    let is_still_its_own = |(id, _): &(ColumnId, _)| {
        let may_be_given_away = plan.stages[id.stage].step().is_some_and(|step| step.numbers_above.is_some());
        !may_be_given_away || sinks.iter().any(|(sink, _)| plan.downstream_of(id.stage)[*sink])
    };
    let numbers = numbers.into_iter().filter_map(in_plan).filter(is_still_its_own).collect();
    Ok(ReplayedRow {
        members,
        linked: linked(plan, book, loading)?,
        fragment,
        closed,
        taken: sinks,
        overrides: entering.overrides.clone(),
        numbers,
        derived,
    })
}

/// The stages whose links have had the row, in its run or in a replay.
fn linked(plan: &Plan, book: &Casebook, loading: &[Loading]) -> Result<Vec<usize>> {
    let mut refusals = Vec::new();
    for (case, stage) in loading {
        refusals.push((*stage, case.stored.reject.cause()));
        refusals.extend(book.store.later_refusals(case)?);
    }
    let is_chosen =
        |(stage, cause): &(usize, Cause)| plan.stages.get(*stage).is_some_and(|it| !it.link.left_out.contains(cause));
    Ok(refusals.into_iter().filter(is_chosen).map(|(stage, _)| stage).collect())
}
