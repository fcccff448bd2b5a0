//! Enters in a parcel what a target did with its rows.

use std::sync::Arc;

use rowkeep_core::{Batch, Result, Written};

use crate::parcel::{Cut, Delivery, Event, Parcel, Received, Rejected};

/// Rows whose parents may yet arrive. They count as taken until they are refused for good.
#[derive(Default)]
pub(super) struct Waiting {
    pub batches: Vec<Batch>,
    /// What each row is if it is refused again.
    pub rejects: Vec<Rejected>,
}

/// Sorts a delivery's rows into those that the target took, refused and diverted.
pub(super) fn account(delivery: Delivery, written: Written, waiting: &mut Waiting, parcel: &mut Parcel) -> Result<()> {
    let Delivery { stage, received, fitted, positions, mut cuts } = delivery;
    let mut taken = fitted.rows().clone();
    if !written.refused.is_empty() {
        let mut refused = written.refused.iter().filter(|it| !it.awaits_parent).map(|it| it.position).peekable();
        taken = (0..taken.len()).filter(|at| refused.next_if_eq(at).is_none()).map(|at| taken[at]).collect();

        let view = Received::new(&received);
        let mut pending = std::mem::take(&mut cuts).into_iter().peekable();
        let mut held = Vec::new();
        for refusal in written.refused {
            let position =
                positions.as_ref().map_or(refusal.position, |positions| positions[refusal.position] as usize);
            cuts.extend(std::iter::from_fn(|| pending.next_if(|(at, _)| *at < position)));
            let own_cuts: Vec<_> = std::iter::from_fn(|| pending.next_if(|(at, _)| *at == position)).collect();
            let rejected = view.rejected(
                stage,
                position,
                &parcel.origins,
                vec![refusal.fault],
                own_cuts.iter().map(|it| it.1.clone()).collect(),
            );
            if refusal.awaits_parent {
                held.push(refusal.position as u32);
                waiting.rejects.push(rejected);
                cuts.extend(own_cuts);
            } else {
                parcel.rejects.push(rejected);
            }
        }
        cuts.extend(pending);
        if !held.is_empty() {
            waiting.batches.push(fitted.take(&held)?.compacted());
        }
    }
    enter_taken(stage, taken, written.diverted, parcel);

    let truncated = cuts.chunk_by(|one, other| one.0 == other.0).map(|same_row| received.rows()[same_row[0].0]);
    parcel.enter(stage, Event::Truncated, truncated.collect());
    for (position, fault) in cuts {
        let row = received.rows()[position];
        parcel.cuts.push(Cut { row, stage, origin: parcel.origins.place_of(row), fault });
    }
    Ok(())
}

/// Takes back the waiting rows' entries, and makes them anew by their last attempt.
pub(super) fn account_waiting(stage: usize, rejects: Vec<Rejected>, written: Written, parcel: &mut Parcel) {
    parcel.take_back(stage, Event::Passed, rejects.iter().map(|it| it.reject.row).collect());
    let (mut taken, mut uncut) = (Vec::new(), Vec::new());
    let mut refused = written.refused.into_iter().peekable();
    for (position, mut rejected) in rejects.into_iter().enumerate() {
        match refused.next_if(|refusal| refusal.position == position) {
            None => taken.push(rejected.reject.row),
            Some(refusal) => {
                uncut.extend((!rejected.cuts.is_empty()).then_some(rejected.reject.row));
                rejected.reject.faults = vec![refusal.fault];
                parcel.rejects.push(rejected);
            }
        }
    }
    parcel.take_back(stage, Event::Truncated, uncut.into());
    enter_taken(stage, taken.into(), written.diverted, parcel);
}

fn enter_taken(stage: usize, mut taken: Arc<[u64]>, diverted: u64, parcel: &mut Parcel) {
    if diverted > 0 {
        // The database tells only how many, so the last rows stand for them.
        let (stayed, diverted) = taken.split_at(taken.len().saturating_sub(diverted as usize));
        parcel.enter(stage, Event::Filtered, diverted.into());
        taken = stayed.into();
    }
    parcel.enter(stage, Event::Passed, taken);
}
