//! Lets each replayed reject enter at the stage that refused it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rowkeep_core::{Reject, Result};
use rowkeep_plan::Plan;
use rowkeep_store::{RejectState, Store, StoredReject};

use super::{Replayed, Row, stored};
use crate::Engine;
use crate::flow::{Deal, typed_batch};
use crate::origins::Origins;
use crate::parcel::{Event, Parcel};

const ROWS_PER_PARCEL: u64 = 2_000;
const BYTES_PER_PARCEL: usize = 1 << 20;

struct Rejects {
    store: Store,
    replayed: Arc<Replayed>,
    fields: Vec<Vec<rowkeep_core::Field>>,
    /// Where each stage of the rejects' run stands in this plan.
    positions: Vec<Option<usize>>,
}

impl Replayed {
    pub fn dealer(self: &Arc<Self>, engine: &Engine, plan: &Plan) -> Result<Box<dyn Deal>> {
        let fields = plan.stages.iter().map(|stage| stage.fields.clone()).collect();
        let (store, run) = Store::open_run(&engine.home, self.run)?;
        let positions = run.ledger.stages.iter().map(|stage| super::position(plan, stage)).collect();
        Ok(Box::new(Rejects { store, replayed: self.clone(), fields, positions }))
    }
}

impl Deal for Rejects {
    fn next(&mut self, first: u64, most: u64) -> Result<Option<Parcel>> {
        let Replayed { run, ids, corrected } = &*self.replayed;
        let mut parcel = Parcel::new(first..=first, Origins::Listed(Arc::default()));
        let (mut origins, mut bytes) = (HashMap::new(), 0);
        let mut entering: BTreeMap<usize, Vec<(u64, Row, Reject)>> = BTreeMap::new();
        for (row, id) in (first..first + most.min(ROWS_PER_PARCEL)).zip(ids.iter().skip(first as usize - 1)) {
            if bytes > BYTES_PER_PARCEL {
                break;
            }
            let StoredReject { state, mut reject, .. } = stored(&self.store, *run, *id)?;
            (reject.row, reject.stage, bytes) =
                (row, self.positions[reject.stage].unwrap_or_default(), bytes + reject.origin.record.len());
            origins.insert(row, reject.origin.clone());
            parcel.enter(reject.stage, Event::Read, [row].into());
            let as_it_is = || {
                reject.values.clone().map(|values| (reject.operation, values)).ok_or_else(|| reject.faults[0].clone())
            };
            match corrected.get(id).cloned().unwrap_or_else(as_it_is) {
                Ok(values) if state == RejectState::Open => {
                    entering.entry(reject.stage).or_default().push((row, values, reject))
                }
                outcome => {
                    parcel.enter(reject.stage, Event::Received, [row].into());
                    match outcome.err().filter(|_| state == RejectState::Open) {
                        Some(fault) => parcel.rejects.push(Reject { faults: vec![fault], ..reject }.into()),
                        None => parcel.enter(reject.stage, Event::Filtered, [row].into()),
                    }
                }
            }
        }
        for (stage, rows) in entering {
            let (batch, mut faults) = typed_batch(
                &self.fields[stage],
                rows.iter().map(|(row, (operation, values), _)| (*row, *operation, &values[..])),
            );
            parcel
                .entering
                .push((stage, faults.survivors(batch.len()).map_or(Ok(batch.clone()), |alive| batch.filter(&alive))?));
            faults.misfits.sort_by_key(|misfit| misfit.position);
            for same_row in faults.misfits.chunk_by(|one, other| one.position == other.position) {
                let (row, (_, values), reject) = rows[same_row[0].position].clone();
                parcel.enter(stage, Event::Received, [row].into());
                parcel.rejects.push(
                    Reject {
                        values: Some(values),
                        faults: same_row.iter().map(|it| it.fault.clone()).collect(),
                        ..reject
                    }
                    .into(),
                );
            }
        }
        let last = first + origins.len() as u64 - 1;
        (parcel.rows, parcel.progress) = (first..=last, Some(last as f64 / ids.len().max(1) as f64));
        Ok((last >= first).then(|| Parcel { origins: Origins::Listed(Arc::new(origins)), ..parcel }))
    }
}
