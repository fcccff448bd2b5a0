//! Fits a batch to a stage's columns, and takes out the rows that don't fit.

use arrow_array::new_null_array;
use arrow_buffer::BooleanBufferBuilder;
use rowkeep_core::fit::Misfit;
use rowkeep_core::{Batch, Result};
use rowkeep_plan::Conversion;

use crate::parcel::{Delivery, Event, Parcel, Received};

pub(super) fn fit(stage: usize, conversions: &[Conversion], batch: &Batch, parcel: &mut Parcel) -> Result<Delivery> {
    parcel.enter(stage, Event::Received, batch.rows().clone());
    let mut misfits: Vec<Misfit> = Vec::new();
    let mut columns = Vec::with_capacity(conversions.len());
    for Conversion { field, fitter } in conversions {
        let fitted = match field {
            Some(field) => fitter.fit(&batch.columns()[*field]),
            None => fitter.fit(&new_null_array(&fitter.column.data_type.arrow(), batch.len())),
        };
        columns.push(fitted.array);
        misfits.extend(fitted.misfits);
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
            parcel.reject(stage, &received, position, faults, cuts);
        }
    }
    let keep = keep.finish();
    delivery.fitted = delivery.fitted.filter(&keep)?;
    delivery.positions = Some(keep.set_indices_u32().collect());
    Ok(delivery)
}
