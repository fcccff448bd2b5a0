//! Opens what a group of targets reads, before its transaction begins.
//!
//! Lookups are copied into the home, and so are queries that a commit in between or the mapping's own writes could
//! change. A resume reads the copies, so it sees what the run saw.

use std::fs::File;
use std::path::Path;

use rowkeep_core::{Batch, Chunk, Context, Field, ReadOptions, Result, Skip, Source, bail};
use rowkeep_plan::{Input, Plan, SourceQuery};
use rowkeep_probe::Readers;
use rowkeep_steps::spill::{self, Reader, Writer};
use rowkeep_store::Halt;

use crate::flow::{Feed, Operators, ParcelReader, ReadAhead};
use crate::session::Session;

/// Whether the run reads the input from a copy of its own.
pub(crate) fn is_copied(plan: &Plan, input: &Input) -> bool {
    input.lookup.is_some() || input.query().is_some_and(|query| query.is_written || plan.commits_in_parts())
}

/// Loads the group's lookups, and gives its sources.
pub(crate) fn open(
    session: &Session,
    operators: &Operators,
    files: &mut Readers,
    group: usize,
) -> Result<Vec<Box<dyn ParcelReader>>> {
    let plan = &*operators.plan;
    let is_new = group >= session.checkpoint.groups_opened;
    if is_new {
        run_pre_sql(session, plan, group)?;
    }
    let outlive_records =
        plan.may_undo() || plan.stages.iter().any(|stage| stage.step().is_some_and(|step| step.holds));
    let mut readers: Vec<Box<dyn ParcelReader>> = Vec::new();
    for input in plan.inputs.iter().filter(|input| plan.stages[input.stage].group == group) {
        let name = &plan.stages[input.stage].name;
        let copy = session.cache().join(format!("{}.arrows", input.stage));
        let needs_copy = is_new || input.lookup.is_some() && session.began_elsewhere;
        let source = match is_copied(plan, input) {
            false => start(session, operators, input, files)?,
            true if !needs_copy => {
                read_copy(&copy).context(|| format!("the copy of {name} that the run began with is gone"))?
            }
            true => make_copy(session, start(session, operators, input, files)?, &copy, plan)
                .and_then(|()| read_copy(&copy))
                .context(|| name)?,
        };
        if let Some(lookup) = input.lookup {
            load_lookup(operators, lookup, name, source)?;
            continue;
        }
        // Reading ahead costs memory, so a plain load into a database, which shares its work, does without.
        let is_busy = plan.connections.is_empty() || plan.stages.iter().any(|stage| stage.step().is_some());
        // What has been taken from a pipe must reach the targets after a stop, so a pipe is never read ahead.
        let overlaps = is_busy && plan.files.is_some();
        let source = if overlaps { Box::new(ReadAhead::new(source)) } else { source };
        readers.push(Box::new(Feed::new(input.stage, source, outlive_records.then(|| operators.places.clone()))));
    }
    Ok(readers)
}

fn load_lookup(
    Operators { plan, state, .. }: &Operators,
    lookup: usize,
    name: &str,
    mut source: Box<dyn Source>,
) -> Result<()> {
    state.tables[lookup].load(std::iter::from_fn(|| source.read().transpose()).map(|chunk| {
        let Chunk { columns, records, .. } = chunk?;
        let (typed, faults) = plan.lookups[lookup].convert.columns(&Batch::of_inserts(columns));
        if let Some(misfit) = faults.misfits.first() {
            let message = plan.redaction.fault(&misfit.fault, &[]).message;
            bail!("row {} of the lookup {name}: {message}", records.lines[misfit.position]);
        }
        Ok(typed.columns().to_vec())
    }))
}

/// Runs the `pre_sql` of the group's sources.
pub(crate) fn run_pre_sql(session: &Session, plan: &Plan, group: usize) -> Result<()> {
    for input in &plan.inputs {
        let stage = &plan.stages[input.stage];
        if let Some((query, script)) = input.query().zip(stage.once.pre_sql.as_ref()).filter(|_| stage.group == group) {
            run_script(session, query, script).context(|| format!("the pre_sql of {}", stage.name))?;
        }
    }
    Ok(())
}

fn run_script(session: &Session, query: &SourceQuery, script: &str) -> Result<()> {
    let mut database = session.recipe.request.connect(&query.connection, session.engine.connectors)?;
    session.engine.control.cancel_with(vec![database.canceller()]);
    database.begin()?;
    database.execute(script)?;
    database.commit()?;
    let fields = database.describe(&query.sql)?;
    if !fields.iter().map(|field| &field.name).eq(query.fields.iter().map(|field| &field.name)) {
        bail!("it has changed the columns that the run was planned with; start the run anew");
    }
    Ok(())
}

fn start(session: &Session, operators: &Operators, input: &Input, files: &mut Readers) -> Result<Box<dyn Source>> {
    if let Some(query) = input.query() {
        let database = session.recipe.request.connect(&query.connection, session.engine.connectors)?;
        return database.read_typed(&query.sql, &input.types);
    }
    let Some(mut source) = files.remove(&input.stage) else { bail!("the files of a source have not been opened") };
    source.set_options(&ReadOptions { threads: operators.reading_threads().clone(), types: input.types.clone() });
    Ok(source)
}

fn make_copy(session: &Session, mut source: Box<dyn Source>, path: &Path, plan: &Plan) -> Result<()> {
    spill::make_private(&session.cache())?;
    let mut writer = Writer::to(session.engine.home.create_private(path)?);
    while let Some(chunk) = source.read()? {
        if session.engine.control.halt() == Some(Halt::Abort) {
            bail!("the run was aborted");
        }
        // A lookup that lacks a row would give wrong values without a word.
        if let Some((record, Skip::Rejected(fault))) = chunk.skipped.iter().find(|(_, skip)| *skip != Skip::Filtered) {
            bail!(
                "{}:{}: {}",
                chunk.records.file.as_deref().unwrap_or_default(),
                chunk.records.lines[*record],
                fault.message
            );
        }
        writer.write(&chunk.columns)?;
    }
    let file = writer.finish()?;
    if plan.commits_in_parts() {
        file.sync_all()?;
    }
    Ok(())
}

fn read_copy(path: &Path) -> Result<Box<dyn Source>> {
    Ok(Box::new(Copied { parts: spill::read(File::open(path)?)?, rows: 0 }))
}

struct Copied {
    parts: Reader,
    rows: u64,
}

impl Source for Copied {
    fn fields(&self) -> &[Field] {
        &[]
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        let chunk = self.parts.next().transpose()?.map(|columns| Chunk::of_rows(columns, self.rows));
        self.rows += chunk.as_ref().map_or(0, |chunk| chunk.records.len() as u64);
        Ok(chunk)
    }

    fn progress(&self) -> Option<f64> {
        None
    }
}
