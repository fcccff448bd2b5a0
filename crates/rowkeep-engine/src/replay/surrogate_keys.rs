//! Keeps a replay from loading a surrogate key that another row has got since.
//!
//! A `max_of` sequence and a dynamic lookup count on from the greatest key in a table. So the key of a rejected row
//! goes to another row in the next run. The reject can't always draw a new one, since other tables may hold the old.

use rowkeep_core::{Database, Result, bail};
use rowkeep_plan::{Plan, TableTarget};

/// For each of the plan's surrogate keys, how many rows shared their key with an earlier row when the replay began.
pub(crate) struct SharedKeys {
    before: Vec<u64>,
    keeps_stale: bool,
}

impl SharedKeys {
    pub fn count(plan: &Plan, databases: &mut [Box<dyn Database>], keeps_stale: bool) -> Result<SharedKeys> {
        let counts = plan.surrogate_keys().into_iter().map(|(target, column)| shared(databases, target, column));
        Ok(SharedKeys { before: counts.collect::<Result<_>>()?, keeps_stale })
    }

    /// Counts again, before the commit. It gives warnings where it lets the rows in all the same.
    pub fn check(&self, plan: &Plan, databases: &mut [Box<dyn Database>]) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for ((target, column), before) in plan.surrogate_keys().into_iter().zip(&self.before) {
            if shared(databases, target, column)? <= *before {
                continue;
            }
            let news = format!("a replayed row has a {column} that another row of {} has too", target.table.name);
            // Where rows shared their numbers already, the column need not be a key.
            if *before == 0 && !self.keeps_stale {
                bail!(
                    "{news}, since the number was given out again after the row was rejected. Nothing was loaded.\n\
                     Dismiss the reject and run the mapping again on its corrected row; --keep-stale loads it all the same."
                );
            }
            warnings.push(news);
        }
        Ok(warnings)
    }
}

fn shared(databases: &mut [Box<dyn Database>], target: &TableTarget, column: &str) -> Result<u64> {
    let database = &mut databases[target.connection];
    let key = database.kind().quotes.name(column);
    let query = format!(
        "SELECT count({key}) - count(DISTINCT {key}) FROM {}",
        database.kind().quotes.table(&target.table.name)
    );
    let rows = match database.call(&[query], &[])? {
        Ok(rows) => rows,
        Err(fault) => bail!("can't count the keys of {}: {}", target.table.name, fault.message),
    };
    let count = rows.into_iter().flatten().flatten().next().and_then(|count| count.parse().ok());
    let Some(count) = count else { bail!("can't count the keys of {}", target.table.name) };
    Ok(count)
}
