//! Loads that are safe to repeat, because their database knows them by name.

use rowkeep_core::{Error, Result, bail};
use rowkeep_job::Split;
use rowkeep_plan::{Destination, Edition, Plan, Purpose, Stage, Step, Target};
use rowkeep_probe::Prepared;
use rowkeep_store::{Durability, Run, Status, Store};

use crate::Engine;
use crate::checkpoint::{Checkpoint, Start};
use crate::digest::JobDigest;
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
    if let Some(job) = &checkpoint.job {
        check_same_job(name, job, recipe)?;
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

fn check_same_job(run_key: &str, earlier: &JobDigest, recipe: &Recipe) -> Result<()> {
    match JobDigest::of(&recipe.request)?.changes_since(earlier) {
        Some(changes) => Err(other_job(run_key, &changes)),
        None => Ok(()),
    }
}

fn other_job(run_key: &str, changes: &str) -> Error {
    Error::new(format!(
        "the run key '{run_key}' was used for another job: {changes}.\n\
         Repeat the job as it was. To load this one, take a new key, and first take out of the tables any committed \
         rows that it would repeat."
    ))
}

/// Whether what the plan does with a row can depend on the rows before it, or on when it began.
fn has_memory(plan: &Plan) -> bool {
    let remembers = |step: &Step| step.holds || step.relates_rows || step.draws_numbers;
    let is_late_file = |(stage, target): (usize, &Target)| {
        target.table().is_none() && (plan.stages[stage].late || plan.may_roll_back())
    };
    plan.stages.iter().filter_map(Stage::step).any(remembers) || plan.targets().any(is_late_file)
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
        // A load that is done needs no launcher.
        beginning.recipe.is_gathered &= !checkpoint.finished;
        if let Some(number) = unfinished {
            let mut session = Session::reopen(self, number)?;
            if checkpoint.commits > 0 && checkpoint.job.is_none() {
                check_same_job(&name, &JobDigest::of(&session.recipe.request)?, &beginning.recipe)?;
            }
            // The files may have moved and the limits changed; the checkpoint's place is the same.
            session.recipe = Recipe { pins: session.recipe.pins, ..beginning.recipe };
            drop(beginning.prepared);
            return session.resume();
        }
        if checkpoint.finished {
            self.catch_up_sequences(&name, &beginning.recipe, &checkpoint)?;
            self.catch_up_variables(&name, &beginning.recipe, &checkpoint)?;
        } else if checkpoint.commits > 0 {
            self.adopt_start(&name, &mut beginning, &checkpoint)?;
        }
        Session::begin(self, beginning)
    }

    /// Plans again with what the load began with in another home.
    fn adopt_start(&self, name: &str, beginning: &mut Beginning, checkpoint: &Checkpoint) -> Result<()> {
        let Beginning { run, recipe, prepared, .. } = beginning;
        match &checkpoint.start {
            Some(start) => {
                self.check_unused_sequences(name, recipe, start)?;
                start.apply(&mut recipe.pins);
            }
            None if has_memory(&prepared.plan) => bail!(
                "an earlier release began the load with the run key '{name}', and its checkpoint can't show that \
                 this mapping gives the same rows again; go on with it from the home in which it began"
            ),
            None => {
                recipe.pins.edition = Edition::First { memory: None };
                recipe.pins.parents.clear();
                run.details.warnings.push(
                    "an earlier release began this load, so the rows that it committed could not be verified".into(),
                );
            }
        }
        let Prepared { plan, readers, formats, .. } = self.prepare(&recipe.request, Purpose::Resume(&recipe.pins))?;
        if !checkpoint.fits(&plan) {
            return Err(other_job(name, "it had other stages"));
        }
        // The first connection stays, since it has reserved the key.
        prepared.plan = plan;
        prepared.readers = readers;
        prepared.formats = formats;
        run.details.warnings.extend(recipe.sequences.iter().map(|sequence| {
            format!(
                "the sequence {sequence} is saved in this home now; once the load has succeeded, repeat this command \
                 in the home that began it, or that home will give the same numbers again"
            )
        }));
        run.details.warnings.extend(recipe.request.mapping().variables.keys().map(|variable| {
            format!(
                "the variable {variable} will be saved in this home; once the load has succeeded, repeat this command \
                 in the home that began it, or that home will keep the old value"
            )
        }));
        Ok(())
    }

    /// The load goes on with the numbers that it began with, which this home must not have given to another.
    fn check_unused_sequences(&self, name: &str, recipe: &Recipe, start: &Start) -> Result<()> {
        let Some(store) = Store::open_existing(&self.home)? else { return Ok(()) };
        for (sequence, saved) in store.saved_values(&recipe.request.key())? {
            let has_moved = recipe.sequences.contains(&sequence) && start.values.get(&sequence) != Some(&saved);
            if has_moved && saving_run(&store, name, recipe, &sequence)?.is_none() {
                bail!(
                    "the load with the run key '{name}' began in another home, and this one has used or set the \
                     sequence {sequence}, so its numbers could be given twice; go on from the home in which it began"
                );
            }
        }
        Ok(())
    }

    /// Moves the sequences that this home left half-way to where the finished load has taken them.
    fn catch_up_sequences(&self, name: &str, recipe: &Recipe, checkpoint: &Checkpoint) -> Result<()> {
        let Some(store) = Store::open_existing(&self.home)? else { return Ok(()) };
        for (sequence, next) in &checkpoint.sequences {
            if let Some(run) = saving_run(&store, name, recipe, sequence)? {
                let job = recipe.request.key();
                store.atomically(Durability::Power, || store.save_value(&job, sequence, next, Some(run)))?;
            }
        }
        Ok(())
    }

    /// Saves what the finished load has saved elsewhere, if this home began it and still has the values of then.
    fn catch_up_variables(&self, name: &str, recipe: &Recipe, checkpoint: &Checkpoint) -> Result<()> {
        let Some(store) = Store::open_existing(&self.home)? else { return Ok(()) };
        let runs = store.runs_with_key(name)?;
        let has_finished_it = runs.iter().any(|run| run.recovery.id == checkpoint.run);
        let began_it = runs.iter().find(|run| run.status != Status::Succeeded && !has_finished_it);
        let Some((run, start)) = began_it.zip(checkpoint.start.as_ref()) else { return Ok(()) };
        let job = recipe.request.key();
        let saved = store.saved_values(&job)?;
        let mut behind = checkpoint.variables.iter().filter(|(name, _)| saved.get(name) == start.values.get(name));
        store.atomically(Durability::Power, || {
            behind.try_for_each(|(name, value)| store.save_value(&job, name, value, Some(run.number)))
        })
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

/// The unfinished run with this key that saved the sequence last, if one did.
fn saving_run(store: &Store, run_key: &str, recipe: &Recipe, sequence: &str) -> Result<Option<u64>> {
    for run in store.runs_with_key(run_key)?.into_iter().filter(|run| run.status != Status::Succeeded) {
        if store.was_saved_by(&recipe.request.key(), sequence, run.number)? {
            return Ok(Some(run.number));
        }
    }
    Ok(None)
}
