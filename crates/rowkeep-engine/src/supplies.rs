//! Opens what a group of targets reads, before its transaction begins.
//!
//! Lookups are copied into the home, and so are queries that a commit in between or the mapping's own writes could
//! change. A resume reads the copies, so it sees what the run saw.

use std::fs::File;
use std::path::Path;

use rowkeep_core::{Batch, Chunk, Context, Field, Result, Skip, Source, bail};
use rowkeep_plan::{Input, Plan, Supply};
use rowkeep_steps::spill::{self, Reader, Writer};
use rowkeep_store::Halt;

use crate::flow::{Feed, ParcelReader, ReadAhead};
use crate::origins::Places;
use crate::session::Session;

/// Loads the lookups among `inputs`, and gives the sources.
pub(crate) fn open(
    session: &Session,
    plan: &Plan,
    inputs: Vec<Input>,
    group: usize,
    places: &Places,
) -> Result<Vec<Box<dyn ParcelReader>>> {
    if !session.run.details.dry_run && group >= session.checkpoint.groups_opened {
        run_pre_sql(session, plan, &inputs)?;
    }
    let outlive_records =
        plan.may_undo() || plan.stages.iter().any(|stage| stage.step().is_some_and(|step| step.holds));
    let mut readers: Vec<Box<dyn ParcelReader>> = Vec::new();
    for Input { stage, supply, lookup } in inputs {
        let name = &plan.stages[stage].name;
        if lookup.is_none() && session.recipe.replayed.is_some() {
            continue;
        }
        let is_copied = lookup.is_some()
            || matches!(supply, Supply::Query { is_written, .. } if is_written || plan.commits_in_parts());
        let copy = session.cache().join(format!("{stage}.arrows"));
        let source = match is_copied {
            false => start(session, supply)?,
            true if group < session.checkpoint.groups_opened && !(lookup.is_some() && session.began_elsewhere) => {
                read_copy(&copy).context(|| format!("the copy of {name} that the run began with is gone"))?
            }
            true => make_copy(session, start(session, supply)?, &copy, plan)
                .and_then(|()| read_copy(&copy))
                .context(|| name)?,
        };
        let Some((table, convert)) = lookup else {
            // Reading ahead costs memory, so a plain load into a database, which shares its work, does without.
            let is_busy = plan.connections.is_empty() || plan.stages.iter().any(|stage| stage.step().is_some());
            // What has been taken from a pipe must reach the targets after a stop, so a pipe is never read ahead.
            let overlaps = is_busy && plan.inputs.is_some();
            let source = if overlaps { Box::new(ReadAhead::new(source)) } else { source };
            readers.push(Box::new(Feed::new(stage, source, outlive_records.then(|| places.clone()))));
            continue;
        };
        let mut source = source;
        table.load(std::iter::from_fn(|| source.read().transpose()).map(|chunk| {
            let Chunk { columns, records, .. } = chunk?;
            let (typed, faults) = convert.columns(&Batch::of_inserts(columns));
            if let Some(misfit) = faults.misfits.first() {
                bail!(
                    "row {} of the lookup {name}: {}",
                    records.lines[misfit.position],
                    plan.redaction.fault(&misfit.fault, &[]).message
                );
            }
            Ok(typed.columns().to_vec())
        }))?;
    }
    Ok(readers)
}

pub(crate) fn run_pre_sql(session: &Session, plan: &Plan, inputs: &[Input]) -> Result<()> {
    inputs.iter().try_for_each(|Input { stage, supply, .. }| {
        run_script(session, supply).context(|| format!("the pre_sql of {}", plan.stages[*stage].name))
    })
}

fn run_script(session: &Session, supply: &Supply) -> Result<()> {
    let Supply::Query { connection, sql, pre_sql: Some((script, planned)), .. } = supply else { return Ok(()) };
    let mut database = session.recipe.request.connect(connection, session.engine.connectors)?;
    session.engine.control.cancel_with(vec![database.canceller()]);
    database.begin()?;
    database.execute(script)?;
    database.commit()?;
    if !database.describe(sql)?.iter().map(|field| &field.name).eq(planned.iter().map(|field| &field.name)) {
        bail!("it has changed the columns that the run was planned with; start the run anew");
    }
    Ok(())
}

fn start(session: &Session, supply: Supply) -> Result<Box<dyn Source>> {
    match supply {
        Supply::Files(source) => Ok(source),
        Supply::Query { connection, sql, .. } => {
            session.recipe.request.connect(&connection, session.engine.connectors)?.read(&sql)
        }
    }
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
