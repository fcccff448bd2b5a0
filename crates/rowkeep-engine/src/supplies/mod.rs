//! Opens what a group of targets reads, before its transaction begins.
//!
//! Lookups are copied into the home, and so are queries that a commit in between or the mapping's own writes could
//! change. A resume reads the copies, so it sees what the run saw.

mod copy;
mod named;

use rowkeep_core::{Batch, Chunk, Context, ReadOptions, Result, Source, SqlDialect, bail};
use rowkeep_plan::{Input, Plan, SourceQuery, Stage};
use rowkeep_probe::Readers;

pub(crate) use self::copy::Copying;
use crate::flow::{Feed, Operators, ParcelReader, ReadAhead};
use crate::session::Session;
use named::Named;

pub(crate) struct Supplies {
    pub readers: Vec<Box<dyn ParcelReader>>,
    /// The copies that are made as the rows are read. They must be completed before a commit in between.
    pub open_copies: Vec<Copying>,
}

/// Whether the run reads the input from a copy of its own.
pub(crate) fn is_copied(plan: &Plan, input: &Input) -> bool {
    // A rebuild waits for the readers of its parent tables, and a query may read them under another address.
    let may_block = |query: &SourceQuery| query.dialect == SqlDialect::Postgres && plan.rebuilds();
    let is_at_risk = |query: &SourceQuery| query.is_written || plan.commits_in_parts() || may_block(query);
    input.lookup.is_some() || input.query().is_some_and(is_at_risk)
}

/// Whether the load can begin before the query has ended. On PostgreSQL neither sees nor waits for the other, unless
/// the load locks whole tables. A resume needs all of the copy, so nothing may be committed meanwhile.
fn overlaps_load(plan: &Plan, input: &Input) -> bool {
    let may_lock = |Stage { once, .. }: &Stage| once.truncate.is_some() || once.pre_sql.is_some();
    input.lookup.is_none()
        && input.query().is_some_and(|query| query.dialect == SqlDialect::Postgres)
        && !plan.commits_in_parts()
        && !plan.rebuilds()
        && !plan.stages.iter().any(|stage| may_lock(stage) || stage.calls_database())
}

/// Loads the group's lookups, and gives its sources.
pub(crate) fn open(session: &Session, operators: &Operators, files: &mut Readers, group: usize) -> Result<Supplies> {
    let plan = &*operators.plan;
    let is_new = group >= session.checkpoint.groups_opened;
    if is_new {
        run_pre_sql(session, plan, group)?;
    }
    let outlive_records =
        plan.may_undo() || plan.stages.iter().any(|stage| stage.step().is_some_and(|step| step.holds));
    let mut readers: Vec<Box<dyn ParcelReader>> = Vec::new();
    let mut open_copies = Vec::new();
    for input in plan.inputs.iter().filter(|input| plan.stages[input.stage].group == group) {
        let name = &plan.stages[input.stage].name;
        let path = session.cache().join(format!("{}.arrows", input.stage));
        let needs_copy = is_new || input.lookup.is_some() && session.began_elsewhere;
        let source = if !is_copied(plan, input) {
            start(session, operators, input, files)?
        } else if needs_copy {
            let copying = Copying::start(session, start(session, operators, input, files)?, &path).context(|| name)?;
            if overlaps_load(plan, input) {
                open_copies.push(copying.clone());
                Box::new(copying)
            } else {
                copying.complete(&session.engine.control, plan.commits_in_parts()).context(|| name)?;
                copy::read(&path).context(|| name)?
            }
        } else {
            copy::read(&path).context(|| format!("the copy of {name} that the run began with is gone"))?
        };
        let source = if input.query().is_some() { Box::new(Named { name: name.clone(), source }) } else { source };
        if let Some(lookup) = input.lookup {
            load_lookup(operators, lookup, name, source)?;
            continue;
        }
        // Reading ahead costs memory, so a plain load into a database, which shares its work, does without.
        let is_busy = plan.connections.is_empty() || plan.stages.iter().any(|stage| stage.step().is_some());
        // What has been taken from a pipe must reach the targets after a stop, so a pipe is never read ahead.
        let overlaps = is_busy && plan.files.is_some();
        let source = if overlaps { Box::new(ReadAhead::new(source)) } else { source };
        let mut feed = Feed::new(input.stage, source, outlive_records.then(|| operators.places.clone()));
        feed.most_records = session.recipe.request.mapping().test_load.unwrap_or(u64::MAX);
        readers.push(Box::new(feed));
    }
    Ok(Supplies { readers, open_copies })
}

pub(crate) fn load_lookup(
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
        let name = &operators.plan.stages[input.stage].name;
        if let Some(supplier) = session.recipe.request.hosting.suppliers.get(name) {
            return supplier.read(&query.sql, &input.types);
        }
        let mut database = session.recipe.request.connect(&query.connection, session.engine.connectors)?;
        // Only files take rows faster than one connection gives them.
        let writes_only_files = operators.plan.connections.is_empty();
        // Further readers might take the last connections that another query needs.
        let is_only_query = operators.plan.inputs.iter().filter_map(Input::query).count() == 1;
        if writes_only_files && is_only_query && operators.reading_threads().count() > 1 && session.part.is_none() {
            database.allow_more_readers();
        }
        let name = format!("in `{}`", rowkeep_sql::brief(&query.sql, query.dialect));
        return Ok(Box::new(Named { name, source: database.read_typed(&query.sql, &input.types)? }));
    }
    let Some(mut source) = files.remove(&input.stage) else { bail!("the files of a source have not been opened") };
    source.set_options(&ReadOptions { threads: operators.reading_threads().clone(), types: input.types.clone() });
    Ok(source)
}
