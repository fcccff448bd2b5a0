//! Keeps two loads that empty one table from adding up.
//!
//! The table's lock ends with the first commit. So each such load claims a row of the checkpoint table in the
//! table's name, and one that commits in parts can commit only while that claim is its own.

use rowkeep_core::{CheckpointKey, CheckpointStore, Error, Result};
use rowkeep_plan::Plan;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::recipe::CheckpointPlace;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Refill {
    /// The position among the plan's connections.
    pub connection: usize,
    table: String,
    /// The same for all processes that go on with the load.
    owner: String,
}

impl Refill {
    pub fn all(plan: &Plan, checkpoints: &[CheckpointPlace]) -> Vec<Refill> {
        let emptied = plan.tables().filter(|(stage, _)| stage.once.truncate.is_some());
        let refills = emptied.filter_map(|(_, target)| {
            let owner = format!("{:032x}", xxh3_128(checkpoints.get(target.connection)?.key.as_bytes()));
            Some(Refill { connection: target.connection, table: target.table.name.to_string(), owner })
        });
        refills.collect()
    }

    fn key(&self, place: &CheckpointPlace) -> CheckpointKey {
        CheckpointKey { table: place.table.clone(), key: format!("refill:{:032x}", xxh3_128(self.table.as_bytes())) }
    }

    pub fn claim(&self, database: &mut dyn CheckpointStore, place: &CheckpointPlace) -> Result<()> {
        database.claim_checkpoint(&self.key(place), &self.owner).map(drop)
    }

    /// What the row holds once this load has committed. Before version 2 of checkpoints, it was only the table's name.
    fn state(&self) -> String {
        format!("{} {}", self.table, self.owner)
    }

    /// The table's name, if another load has emptied it since this one committed.
    pub fn replaced_table(&self, database: &mut dyn CheckpointStore, place: &CheckpointPlace) -> Result<Option<&str>> {
        let state = database.read_checkpoint(&self.key(place))?;
        Ok(state.filter(|state| *state != self.table && *state != self.state()).map(|_| self.table.as_str()))
    }

    /// Notes, inside the load's only transaction, that it has filled the table. A later load may have the claim by now.
    pub fn note(&self, database: &mut dyn CheckpointStore, place: &CheckpointPlace) -> Result<()> {
        database.save_note(&self.key(place), &self.state())
    }

    /// Inside the transaction, which then keeps others from claiming until it ends.
    pub fn confirm(&self, database: &mut dyn CheckpointStore, place: &CheckpointPlace) -> Result<()> {
        database.save_checkpoint(&self.key(place), &self.owner, &self.state()).map_err(|error| match error.is_transient() {
            true => error,
            false => Error::new(format!(
                "a later load has begun to empty {}, so this one can't go on; start it anew if it is still needed ({error})",
                self.table
            )),
        })
    }
}
