//! Keeps a replay from loading a surrogate key that another row has got since.
//!
//! A `max_of` sequence and a dynamic lookup count on from the greatest key in a table. So the key of a rejected row
//! goes to another row in the next run. The reject can't always draw a new one, since other tables may hold the old.
//!
//! Two guards watch for that. Each run notes the keys that it gave, so a replay knows those of its mapping's later
//! runs in this home. For other writers, it counts the repeated keys in the table before and after its own rows.
//! A replay's own new keys start past all that were noted.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rowkeep_core::{Batch, Database, Result, Value, bail};
use rowkeep_plan::{ColumnId, Plan, TableTarget};
use rowkeep_store::Store;

use super::rows::ReplayedRow;
use crate::parcel::Parcel;
use crate::recipe::Recipe;

const REMEDY: &str = "Nothing was loaded.\n\
    Dismiss the reject and run the mapping again on its corrected row; --keep-stale loads it all the same.";

/// Keys that one step gave in one later run.
pub(super) struct GivenAgain {
    run: u64,
    column: ColumnId,
    name: String,
    keys: RangeInclusive<i64>,
}

impl GivenAgain {
    pub fn since(store: &Store, first_run: u64, plan: &Plan) -> Result<Vec<GivenAgain>> {
        let counting = plan.stages.iter().enumerate().filter_map(|(stage, own)| {
            let key = own.step()?.numbers_above.as_ref()?;
            Some((&own.name, ColumnId { stage, column: key.output? }, &key.column))
        });
        let counting: Vec<_> = counting.collect();
        let mut given = Vec::new();
        if counting.is_empty() {
            return Ok(given);
        }
        for (run, drawn) in drawn_by(store, first_run, store.runs_with_later_rows(first_run)?)? {
            given.extend(counting.iter().filter_map(|(step, column, name)| {
                Some(GivenAgain { run, column: *column, name: name.to_string(), keys: drawn.get(*step)?.clone() })
            }));
        }
        Ok(given)
    }

    /// Has the replay fail at the first row that is about to enter with one of these keys. `rows` are the parcel's.
    pub fn refuse(&self, plan: &Plan, rows: &[Option<ReplayedRow>], parcel: &mut Parcel) {
        let first_row = *parcel.rows.start();
        let mut held: Vec<(u64, i64)> = Vec::new();
        for (number, row) in (first_row..).zip(rows) {
            let kept = row.iter().flat_map(|row| &row.numbers).filter(|(id, _)| *id == self.column);
            held.extend(kept.filter_map(|(_, key)| Some((number, key.as_ref()?.parse().ok()?))));
        }
        for (stage, batch) in &parcel.entering {
            held.extend(keys_in(batch, plan.stages[*stage].facts.received.iter().position(|id| *id == self.column)));
        }
        for (port, batch) in &parcel.passing {
            let mut outputs = plan.stages[port.stage].facts.outputs.iter();
            held.extend(keys_in(batch, outputs.position(|(id, _)| *id == self.column)));
        }
        for (number, key) in held.into_iter().filter(|(_, key)| self.keys.contains(key)) {
            let Some(row) = &rows[(number - first_row) as usize] else { continue };
            let why = format!("its {} {key} was given out again, to another row of run {}", self.name, self.run);
            parcel.abort_at(number, format!("{}. {REMEDY}", row.refusal(&why)));
        }
    }
}

/// Has the replay's steps pass over the keys that its run, that run's replays and later runs have given.
pub(super) fn skip_given_keys(store: &Store, first_run: u64, plan: &mut Plan) -> Result<()> {
    if !plan.stages.iter().any(|stage| stage.step().is_some_and(|step| step.numbers_above.is_some())) {
        return Ok(());
    }
    let replays = store.replays_of(first_run)?.into_iter().filter(|replay| !replay.details.dry_run);
    let mut runs = store.runs_with_later_rows(first_run)?;
    runs.extend(replays.map(|replay| replay.number).chain([first_run]));
    for (step, keys) in drawn_by(store, first_run, runs)?.into_iter().flat_map(|(_, drawn)| drawn) {
        if let Some(stage) = plan.stages.iter().position(|stage| stage.name == step) {
            plan.skip_keys(stage, &keys);
        }
    }
    Ok(())
}

type KeysByStep = BTreeMap<String, RangeInclusive<i64>>;

/// The keys that each of these runs gave, if it ran the same mapping as `first_run`.
fn drawn_by(store: &Store, first_run: u64, runs: Vec<u64>) -> Result<Vec<(u64, KeysByStep)>> {
    let job_of = |run: u64| store.recipe::<Recipe>(run).map(|recipe| (recipe.request.key(), recipe.request.mapping));
    let own_job = job_of(first_run)?;
    let mut given = Vec::new();
    for run in runs {
        let drawn = store.run(run)?.map(|run| run.details.drawn_keys).unwrap_or_default();
        if !drawn.is_empty() && job_of(run)? == own_job {
            given.push((run, drawn));
        }
    }
    Ok(given)
}

/// Each row's number, with its value in this column.
fn keys_in(batch: &Batch, column: Option<usize>) -> Vec<(u64, i64)> {
    let Some(values) = column.and_then(|column| batch.values().get(column).copied()) else { return Vec::new() };
    let key = |at: usize| if let Value::Integer(key) = values.get(at) { Some((batch.rows()[at], key)) } else { None };
    (0..batch.len()).filter_map(key).collect()
}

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
                bail!("{news}, since the number was given out again after the row was rejected. {REMEDY}");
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
