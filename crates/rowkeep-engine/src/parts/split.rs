//! `--split`: one part as a run of its own.

use rowkeep_core::schema::Definition;
use rowkeep_core::{Claim, Database, Result, bail};
use rowkeep_job::Split;
use rowkeep_plan::{Destination, Plan, Purpose, SplitPoints, Target};
use rowkeep_probe::Prepared;
use rowkeep_store::random_id;

use super::Division;
use crate::Engine;
use crate::checkpoint::Checkpoint;
use crate::recipe::{CheckpointPlace, Recipe};
use crate::session::Beginning;

/// Parts that start together take the key from each other until one has saved its division.
const MOST_TRIES: u32 = 50;

impl Engine<'_> {
    /// Makes a run of the whole load one of just this part.
    pub(crate) fn narrow<'b>(&self, beginning: Beginning<'b>, Split { part, parts }: Split) -> Result<Beginning<'b>> {
        let Beginning { mut run, mut recipe, prepared, .. } = beginning;
        let Prepared { plan, readers, mut databases, spool, .. } = prepared;
        let request = &recipe.request;
        let divide = || Division::of(&plan, readers, parts, request, self.connectors);
        let division = match (recipe.checkpoints.first(), &request.run_key) {
            (Some(place), Some(_)) => agreed(databases[0].as_mut(), place, &recipe, &plan, divide)?,
            (Some(_), None) => bail!("--split needs --run-key, the name under which the parts agree on their rows"),
            (None, _) => divide()?,
        };
        let has_ranges = division.cuts.values().any(|cuts| matches!(cuts, SplitPoints::Keys { .. }));
        if has_ranges && recipe.checkpoints.is_empty() && !request.dry_run {
            bail!("--split of a table needs a database to load, which keeps the parts' key ranges; --jobs needs none");
        }
        if let Some(database) = databases.first_mut().filter(|_| parts > 1) {
            run.details.warnings.extend(warnings_of_order(database.as_mut(), &plan));
        }
        drop(databases);
        recipe.pins = division.pins_of(part, &recipe.pins)?;
        recipe.checkpoints.iter_mut().for_each(|place| place.key = format!("part:{part}/{parts}:{}", place.key));
        // Replacing a file is safe to repeat as it is.
        let only_replaces = plan.targets().all(|(_, target)| is_safe_to_repeat(target));
        recipe.request.run_key.take_if(|_| only_replaces);
        let prepared = Prepared { spool, ..self.prepare(&recipe.request, Purpose::Resume(&recipe.pins))? };
        Ok(Beginning { run, recipe, prepared, part: None, members: Vec::new() })
    }
}

/// These parts exchange no rows, so nothing can give a table its rows in the order of the input.
fn warnings_of_order(database: &mut dyn Database, plan: &Plan) -> Vec<String> {
    let reasons = match database.schema() {
        Ok(schema) => plan.targets_among(&schema.tables).filter_map(Definition::order_dependence).collect(),
        Err(error) => vec![format!("the tables' triggers could not be read: {error}")],
    };
    reasons.iter().map(|why| format!("the parts of --split write in no set order, and {why}")).collect()
}

fn is_safe_to_repeat(target: &Target) -> bool {
    matches!(&target.destination, Destination::File(file) if file.is_replaced() || file.is_discarded())
}

/// The division that the first part to come has saved under the run key.
fn agreed(
    database: &mut dyn Database,
    place: &CheckpointPlace,
    recipe: &Recipe,
    plan: &Plan,
    divide: impl FnOnce() -> Result<Division>,
) -> Result<Division> {
    let found = |stored: Option<String>| {
        let checkpoint = Checkpoint::parse(stored.as_deref())?;
        crate::run_key::check_same_load(&checkpoint, recipe, recipe.request.mapping().parallel.split)
            .map(|()| checkpoint.division)
    };
    if let Some(division) = found(database.read_checkpoint(&place.key())?)? {
        return Ok(division);
    }
    let division = divide()?;
    let owner = random_id();
    let mut tries = 0;
    let own = Checkpoint { commits: 1, ..Checkpoint::of_load(&owner, recipe)? };
    let own = Checkpoint { division: Some(division.clone()), ..own }.to_json()?;
    loop {
        match database.claim_checkpoint(&place.key(), &owner)? {
            Claim::Denied(why) => return Err(place.denial(&why)),
            Claim::Held(stored @ Some(_)) => return Ok(found(stored)?.unwrap_or(division)),
            Claim::Held(None) => {}
        }
        match database.begin().and_then(|()| database.save_checkpoint(&place.key(), &owner, &own)) {
            // Nobody can take the key between the save and the commit. So only one part creates the tables, and it
            // doesn't roll back and drop a table that the others have seen.
            Ok(()) => return create_tables(database, plan).and_then(|()| database.commit()).map(|()| division),
            Err(error) if tries == MOST_TRIES => return Err(error),
            Err(_) => database.rollback()?,
        }
        tries += 1;
        std::thread::sleep(std::time::Duration::from_millis(u64::from_str_radix(&random_id()[..2], 16)? / 4));
    }
}

/// No part could see a table that another has made and not yet committed.
fn create_tables(database: &mut dyn Database, plan: &Plan) -> Result<()> {
    let mut missing = plan.tables().filter(|(stage, _)| stage.once.create);
    missing.try_for_each(|(_, target)| database.create(&target.table))
}
