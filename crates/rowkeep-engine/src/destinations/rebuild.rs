//! Tables that are loaded without their indexes and foreign keys.

use rowkeep_core::{Ledger, Prospect, Result, bail};
use rowkeep_plan::Rebuild;
use rowkeep_probe::Prepared;

use super::{Destinations, Writer};

/// Fewer rows load in a moment either way.
const FEWEST_ROWS_FOR_HINT: u64 = 50_000;

/// Says before a run begins what it would find once it has the table's lock. A run under a key may turn out to have
/// been done, so `has_key` leaves it to the run whether the table is empty.
pub(crate) fn refuse_impossible_rebuilds(prepared: &mut Prepared, has_key: bool) -> Result<()> {
    let plan = &prepared.plan;
    // A script may mend anything.
    if plan.stages.iter().any(|stage| stage.once.pre_sql.is_some()) {
        return Ok(());
    }
    for (stage, target) in plan.tables().filter(|(stage, _)| stage.once.rebuild == Rebuild::Yes && !stage.once.create) {
        let prospect = prepared.databases[target.connection].prospect(&target.table)?;
        if prospect == Prospect::HasRows && (has_key || stage.once.truncate.is_some()) {
            continue;
        }
        if let Some(why) = prospect.obstacle() {
            bail!("can't rebuild {}: {why}", target.table.name);
        }
    }
    Ok(())
}

impl Destinations<'_> {
    /// Makes the rebuilt tables whole again. It gives hints on where a rebuild gained little, or would have gained.
    pub fn end_rebuilds(&mut self, ledger: &Ledger, is_job: bool) -> Result<Vec<String>> {
        let mut hints = Vec::new();
        for (at, stage) in self.plan.stages.iter().enumerate() {
            let name = &stage.name;
            if let (Rebuild::Yes, Some(Writer::Table { connection, writer })) = (stage.once.rebuild, &self.writers[at])
                && !self.databases[*connection].put_back(*writer)?
            {
                hints
                    .push(format!("the rebuild of {name} ended early, at a row that only the whole table could judge"));
            }
            if self.rebuildable.contains(&at) && ledger.stages[at].out >= FEWEST_ROWS_FOR_HINT {
                let setting = if is_job { "`rebuild: true`" } else { "--rebuild" };
                hints.push(format!(
                    "{name} began empty, so {setting} would load it faster, by building its indexes and checking its \
                     foreign keys once at the end"
                ));
            }
        }
        Ok(hints)
    }
}
