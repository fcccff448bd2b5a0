//! What databases said about rows that are committed, for a resume that passes those rows through the steps again.

use std::collections::HashMap;

use rowkeep_core::{Cause, Fault, Refusal, Reject, Result};
use rowkeep_plan::Plan;
use rowkeep_store::{RejectFilter, Store, StoredReject};

use crate::origins::Origins;
use crate::parcel::{Delivery, Received};

const PAGE: u64 = 1_000;

#[derive(Default)]
pub(crate) struct Verdicts {
    /// The id of the last reject that has been looked at. Ids begin above 1 if another home began the load.
    seen: u64,
    /// By stage and row.
    refused: HashMap<(usize, u64), Vec<Reject>>,
}

impl Verdicts {
    /// Gets ready for the next rows, up to `last_row`.
    pub fn advance(&mut self, store: &Store, run: u64, last_row: u64) -> Result<()> {
        self.refused.clear();
        let mut page = 8;
        loop {
            let filter =
                RejectFilter { ids: Some(self.seen + 1..=u64::MAX), limit: Some(page), ..RejectFilter::default() };
            let mut taken = 0;
            for StoredReject { id, reject, .. } in store.rejects(run, &filter)? {
                if reject.row > last_row {
                    return Ok(());
                }
                self.seen = id;
                taken += 1;
                if reject.faults[0].code.is_some()
                    || matches!(reject.cause(), Cause::RowNotUpdated | Cause::RowNotDeleted)
                {
                    self.refused.entry((reject.stage, reject.row)).or_default().push(reject);
                }
            }
            if taken < page {
                return Ok(());
            }
            page = PAGE.min(page * 8);
        }
    }

    pub fn of_call(&mut self, stage: usize, row: u64) -> Option<Fault> {
        Some(self.refused.get_mut(&(stage, row))?.pop()?.faults.remove(0))
    }

    pub(super) fn of_delivery(&mut self, plan: &Plan, delivery: &Delivery, origins: &Origins) -> Vec<Refusal> {
        let view = Received::new(plan, delivery.stage, &delivery.received);
        let refusal = |(position, row): (usize, &u64)| {
            let stored = self.refused.get_mut(&(delivery.stage, *row))?;
            // Copies of one row share its number, and only their values tell them apart.
            let values =
                view.rejected(delivery.received_position(position), origins, Vec::new(), Vec::new()).reject.values;
            let fault = stored.remove(stored.iter().position(|reject| reject.values == values)?).faults.remove(0);
            Some(Refusal { position, fault, awaits_parent: false })
        };
        delivery.fitted.rows().iter().enumerate().filter_map(refusal).collect()
    }
}

/// How far an attempt has come.
pub(crate) enum Phase {
    /// Rows pass that some connection has committed. The databases' verdicts on them come from the store.
    Retracing(Verdicts),
    Live,
}

impl Phase {
    pub fn is_retracing(&self) -> bool {
        matches!(self, Phase::Retracing(_))
    }

    pub fn stored_verdicts(&mut self) -> Option<&mut Verdicts> {
        if let Phase::Retracing(verdicts) = self { Some(verdicts) } else { None }
    }
}
