//! Loads that are safe to repeat, because their database knows them by name.

use rowkeep_core::{Result, bail};
use rowkeep_job::Split;
use rowkeep_plan::{Destination, Plan};
use rowkeep_store::{Run, Status, Store};

use crate::Engine;
use crate::checkpoint::Checkpoint;
use crate::parts::Division;
use crate::recipe::Recipe;
use crate::session::{Beginning, Session};

/// The checkpoint's key. It includes the tables, so that one key, such as a date, can serve a night's loads.
pub(crate) fn scoped(run_key: &str, plan: &Plan) -> String {
    const LONGEST: usize = 200;
    let tables = plan.targets().filter_map(|(_, target)| match &target.destination {
        Destination::Table(target) => Some(target.table.name.to_string()),
        Destination::File { .. } => None,
    });
    let key = format!("key:{}:{run_key}", tables.collect::<Vec<_>>().join(","));
    if key.len() <= LONGEST { key } else { format!("key:{:032x}", xxhash_rust::xxh3::xxh3_128(key.as_bytes())) }
}

/// Refuses a run key that stands for another load. With a `split`, the checkpoint is that of all its parts.
pub(crate) fn check_same_load(checkpoint: &Checkpoint, recipe: &Recipe, split: Option<Split>) -> Result<()> {
    let Some(name) = &recipe.request.run_key else { return Ok(()) };
    if name.trim().is_empty() {
        bail!("--run-key is empty");
    }
    if checkpoint.commits == 0 {
        return Ok(());
    }
    if checkpoint.input != recipe.input_digest() {
        bail!("the run key '{name}' was used for other input, or other ways of reading it; those need a new key");
    }
    let (is_same, used) = match &checkpoint.division {
        Some(Division { parts, gathering: None, .. }) => {
            (split.is_some_and(|split| split.parts == *parts), format!("with --split K/{parts}"))
        }
        _ if split.is_some() => (false, "without --split".into()),
        Some(_) => (recipe.is_gathered || checkpoint.finished, "with --jobs or --engine spark".into()),
        None => (!recipe.is_gathered || checkpoint.finished, "without --jobs and --engine".into()),
    };
    if !is_same {
        bail!("the run key '{name}' was used {used}; repeat it so, or take a new key");
    }
    Ok(())
}

impl Engine<'_> {
    pub(crate) fn run_under_key(&self, mut beginning: Beginning<'_>) -> Result<Run> {
        let recipe = &beginning.recipe;
        let name = recipe.request.run_key.clone().unwrap_or_default();
        let (Some(place), Some(_)) = (recipe.checkpoints.first(), recipe.input_digest()) else {
            bail!("--run-key needs a database to keep it in and files to recognise; not a pipe, nor --dry-run");
        };
        let database = &mut beginning.prepared.databases[0];
        if !database.reserve(&place.key)? {
            bail!("a load with the run key '{name}' is running now");
        }
        let checkpoint = Checkpoint::parse(database.read_checkpoint(&place.key())?.as_deref())?;
        check_same_load(&checkpoint, recipe, None)?;
        let unfinished = self.unfinished_run(&name, recipe, &checkpoint)?;
        // A load that is done needs no crew.
        beginning.recipe.is_gathered &= !checkpoint.finished;
        match unfinished {
            Some(number) => {
                let mut session = Session::reopen(self, number)?;
                // The files may have moved and the limits changed; the checkpoint's place is the same.
                session.recipe = Recipe { pins: session.recipe.pins, ..beginning.recipe };
                drop(beginning.prepared);
                session.resume()
            }
            None => Session::begin(self, beginning),
        }
    }

    /// The run in this home that the repeated command goes on with.
    fn unfinished_run(&self, name: &str, recipe: &Recipe, checkpoint: &Checkpoint) -> Result<Option<u64>> {
        let Some(store) = Store::open_existing(&self.home)? else { return Ok(None) };
        let ours = recipe.without_passwords(self.connectors);
        let key = |recipe: &Recipe| recipe.checkpoints.first().map(|place| place.key());
        for run in store.runs_with_key(name)?.into_iter().filter(|run| run.status != Status::Succeeded) {
            let theirs: Recipe = store.recipe(run.number)?;
            let is_same = if checkpoint.commits > 0 {
                run.recovery.id == checkpoint.run
            } else {
                run.recovery.commits == 0
                    && (&theirs.request.job, key(&theirs), &theirs.inputs)
                        == (&ours.request.job, key(&ours), &ours.inputs)
            };
            if is_same {
                return Ok(Some(run.number));
            }
        }
        Ok(None)
    }
}
