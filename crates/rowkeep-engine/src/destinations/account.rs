//! Enters in a parcel what a target did with its rows.

use std::sync::Arc;

use rowkeep_core::{Batch, Cause, Result, Written};
use rowkeep_plan::Plan;

use crate::parcel::{Delivery, Event, Parcel, Received, Rejected};

/// Rows whose parents may yet arrive. They count as taken until they are refused for good.
#[derive(Default)]
pub(super) struct Waiting {
    pub batches: Vec<Batch>,
    /// What each row is if it is refused again, and whether any stage cut a value of it.
    pub rejects: Vec<(Rejected, bool)>,
}

/// Sorts a delivery's rows into those that the target took, refused and passed over. It gives the positions, among
/// the fitted rows, of those that it took.
pub(super) fn account(
    plan: &Plan,
    delivery: &mut Delivery,
    written: Written,
    waiting: &mut Waiting,
    parcel: &mut Parcel,
) -> Result<Vec<u32>> {
    let (stage, all_cuts) = (delivery.stage, std::mem::take(&mut delivery.cuts));
    let ignores_no_match = plan.stages[stage].target().is_some_and(|target| target.ignore_no_match);
    let mut gone =
        written.refused.iter().filter(|refusal| !refusal.awaits_parent).map(|refusal| refusal.position).peekable();
    let mut taken: Vec<u32> =
        (0..delivery.fitted.len()).filter(|at| gone.next_if_eq(at).is_none()).map(|at| at as u32).collect();

    let view = Received::new(plan, stage, &delivery.received);
    let (mut pending, mut cuts) = (all_cuts.into_iter().peekable(), Vec::new());
    let (mut held, mut ignored) = (Vec::new(), Vec::new());
    for refusal in written.refused {
        let position = delivery.received_position(refusal.position);
        cuts.extend(std::iter::from_fn(|| pending.next_if(|(at, _)| *at < position)));
        let own_cuts: Vec<_> = std::iter::from_fn(|| pending.next_if(|(at, _)| *at == position)).collect();
        if ignores_no_match && matches!(refusal.fault.cause, Cause::RowNotUpdated | Cause::RowNotDeleted) {
            ignored.push(delivery.received.rows()[position]);
            continue;
        }
        let rejected = view.rejected(
            position,
            &parcel.origins,
            vec![refusal.fault],
            own_cuts.iter().map(|(_, cut)| cut.clone()).collect(),
        );
        if refusal.awaits_parent {
            held.push(refusal.position as u32);
            let was_cut = !own_cuts.is_empty() || parcel.was_cut(rejected.reject.row);
            parcel.waiting.push((rejected, was_cut));
            cuts.extend(own_cuts);
        } else {
            parcel.rejects.push(rejected);
        }
    }
    cuts.extend(pending);
    if !held.is_empty() {
        waiting.batches.push(delivery.fitted.take(&held)?.compacted());
    }

    let numbers =
        |positions: &[u32]| -> Arc<[u64]> { positions.iter().map(|at| delivery.fitted.rows()[*at as usize]).collect() };
    // The database tells only how many a trigger diverted, so the last rows stand for them.
    let diverted = taken.split_off(taken.len().saturating_sub(written.diverted as usize));
    parcel.enter(stage, Event::Filtered, numbers(&diverted));
    parcel.enter(stage, Event::Filtered, ignored.into());
    let rows = if taken.len() == delivery.fitted.len() { delivery.fitted.rows().clone() } else { numbers(&taken) };

    // One target's cuts say nothing of what another is given.
    let cut_before = parcel.cut_rows.clone();
    parcel.enter_cuts(stage, &delivery.received, cuts);
    if !parcel.cut_rows.is_empty() {
        parcel.enter(stage, Event::TakenCut, rows.iter().copied().filter(|row| parcel.was_cut(*row)).collect());
    }
    parcel.cut_rows = cut_before;
    parcel.enter(stage, Event::Passed, rows);
    Ok(taken)
}

/// The parcel that takes back the waiting rows that were refused again.
pub(super) fn account_waiting(stage: usize, rejects: Vec<(Rejected, bool)>, written: Written, through: u64) -> Parcel {
    let mut refused = written.refused.into_iter().peekable();
    let (mut lost, mut uncut, mut uncut_here, mut kept) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (position, (mut rejected, was_cut)) in rejects.into_iter().enumerate() {
        let row = rejected.reject.row;
        let Some(refusal) = refused.next_if(|refusal| refusal.position == position) else {
            kept.push(row);
            continue;
        };
        uncut.extend(was_cut.then_some(row));
        uncut_here.extend((!rejected.cuts.is_empty()).then_some(row));
        rejected.reject.faults = vec![refusal.fault];
        lost.push(rejected);
    }
    let diverted: Arc<[u64]> = kept.split_off(kept.len().saturating_sub(written.diverted as usize)).into();
    let mut parcel = Parcel::of_late(through, lost);
    parcel.take_back(stage, Event::Passed, parcel.rejects.iter().map(|rejected| rejected.reject.row).collect());
    parcel.take_back(stage, Event::Passed, diverted.clone());
    parcel.enter(stage, Event::Filtered, diverted);
    parcel.take_back(stage, Event::TakenCut, uncut.into());
    parcel.take_back(stage, Event::Truncated, uncut_here.into());
    parcel
}
