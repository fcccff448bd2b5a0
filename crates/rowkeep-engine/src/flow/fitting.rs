//! Fits a batch to a stage's columns, and takes out the rows that don't fit.

use arrow_array::new_null_array;
use arrow_buffer::BooleanBufferBuilder;
use rowkeep_core::fit::Misfit;
use rowkeep_core::{Batch, Cause, Fault, Operation, Result};
use rowkeep_plan::{Conversion, Target, Treatment};

use crate::parcel::{Delivery, Event, Parcel, Received};

pub(super) fn fit(stage: usize, target: &Target, batch: &Batch, parcel: &mut Parcel) -> Result<Delivery> {
    parcel.enter(stage, Event::Received, batch.rows().clone());
    let (batch, refused) = &treat(&target.treatments, batch);
    let mut misfits: Vec<Misfit> = refused.clone();
    let mut columns = Vec::with_capacity(target.columns.len());
    for Conversion { field, fitter, is_key } in &target.columns {
        let fitted = match field {
            Some(field) => fitter.fit(&batch.columns()[*field]),
            None => fitter.fit(&new_null_array(&fitter.column.data_type.arrow(), batch.len())),
        };
        columns.push(fitted.array);
        // Only its key matters to a row that is deleted, and nothing to one that is flagged.
        misfits.extend(fitted.misfits.into_iter().filter(|misfit| match batch.operations()[misfit.position] {
            Operation::Insert | Operation::Update => true,
            Operation::Delete => *is_key,
            Operation::Reject => false,
        }));
    }
    let fitted = batch.with_columns(columns);
    let mut delivery = Delivery { stage, received: batch.clone(), fitted, positions: None, cuts: Vec::new() };
    if misfits.is_empty() {
        return Ok(delivery);
    }

    // The sort is stable, so a row's faults stay in column order.
    misfits.sort_by_key(|misfit| misfit.position);
    let received = Received::new(batch);
    let mut keep = BooleanBufferBuilder::new(batch.len());
    keep.append_n(batch.len(), true);
    let mut misfits = misfits.into_iter().peekable();
    while let Some(position) = misfits.peek().map(|misfit| misfit.position) {
        let (mut faults, mut cuts) = (Vec::new(), Vec::new());
        while let Some(misfit) = misfits.next_if(|misfit| misfit.position == position) {
            if misfit.cut { cuts.push(misfit.fault) } else { faults.push(misfit.fault) }
        }
        if faults.is_empty() {
            delivery.cuts.extend(cuts.into_iter().map(|fault| (position, fault)));
        } else {
            keep.set_bit(position, false);
            parcel.rejects.push(received.rejected(stage, position, &parcel.origins, faults, cuts));
        }
    }
    let keep = keep.finish();
    delivery.fitted = delivery.fitted.filter(&keep)?;
    delivery.positions = Some(keep.set_indices_u32().collect());
    Ok(delivery)
}

/// The batch with the operations that the target gives its rows, and the rows that it takes with none.
fn treat(treatments: &[Treatment; 3], batch: &Batch) -> (Batch, Vec<Misfit>) {
    if treatments[0] == Treatment::Apply(Operation::Insert)
        && batch.operations().iter().all(|it| *it == Operation::Insert)
    {
        return (batch.clone(), Vec::new());
    }
    let mut refused = Vec::new();
    let operations = batch.operations().iter().enumerate().map(|(position, &mark)| {
        let fault = match treatments.get(mark as usize) {
            Some(Treatment::Apply(operation)) => return *operation,
            Some(Treatment::Refuse(why)) => Fault::new(Cause::OperationNotAllowed, why),
            None => Fault::new(Cause::Flagged, "the row was flagged as a reject"),
        };
        refused.push(Misfit { position, fault, cut: false });
        mark
    });
    (batch.with_operations(operations.collect()), refused)
}
