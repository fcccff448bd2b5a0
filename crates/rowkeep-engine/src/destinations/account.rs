//! Enters in a parcel what a target did with its rows.

use std::sync::Arc;

use rowkeep_core::{Cause, Result, Written};
use rowkeep_plan::Plan;

use super::waiting::Waiting;
use crate::parcel::{Delivery, Event, Parcel, Received};

/// Sorts a delivery's rows into those that the target took, refused and passed over. It gives the positions, among
/// the fitted rows, of those that it took.
pub(super) fn account(
    plan: &Plan,
    delivery: &mut Delivery,
    written: Written,
    waiting: &mut Waiting,
    parcel: &mut Parcel,
) -> Result<Vec<u32>> {
    let stage = delivery.stage;
    let all_cuts = std::mem::take(&mut delivery.cuts);
    let ignores_no_match = plan.stages[stage].target().is_some_and(|target| target.ignore_no_match);
    let mut gone =
        written.refused.iter().filter(|refusal| !refusal.awaits_parent).map(|refusal| refusal.position).peekable();
    let mut taken: Vec<u32> = (0..delivery.fitted.len() as u32).collect();
    if gone.peek().is_some() {
        taken.retain(|at| gone.next_if_eq(&(*at as usize)).is_none());
    }

    let view = Received::new(plan, stage, &delivery.received);
    let mut pending = all_cuts.into_iter().peekable();
    let mut cuts = Vec::new();
    let mut held = Vec::new();
    let mut ignored = Vec::new();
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
        waiting.add_rows(&delivery.fitted.take(&held)?)?;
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
