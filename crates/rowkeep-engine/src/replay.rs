//! Loads a run's rejects again, as a run of its own.
//!
//! A replay is one transaction, and the store notes beforehand which rejects its rows are. Its checkpoint so
//! tells, even after a crash, which of them are resolved; and no replay begins before the earlier ones are settled.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::builder::StringViewBuilder;
use rowkeep_core::fix::{Cell, Correction};
use rowkeep_core::names::excerpt;
use rowkeep_core::{Cause, Chunk, Error, Fault, Field, Operation, Records, Reject, Result, Skip, Source, bail};
use rowkeep_job::Errors;
use rowkeep_plan::{Plan, Purpose};
use rowkeep_store::{RejectFilter, RejectState, Run, Status, Store, StoredReject};

use crate::fixes::{Layout, corrected, is_foreign};
use crate::recipe::Recipe;
use crate::session::{Beginning, Session};
use crate::{Changes, Engine};

const ROWS_PER_CHUNK: usize = 2_000;
const BYTES_PER_CHUNK: usize = 1 << 20;

/// The rejects to load, and what they were corrected to.
pub(crate) struct Replayed {
    pub run: Run,
    /// Ascending.
    pub ids: Vec<u64>,
    corrected: BTreeMap<u64, Result<Row, Fault>>,
}

type Row = (Operation, Vec<Option<String>>);

impl Engine<'_> {
    /// Replays the run's open rejects as they are, or those in a fix file as they are there.
    pub fn replay(&self, number: u64, fixed: Option<&Path>, changes: &Changes, dry_run: bool) -> Result<Run> {
        let (store, run) = Store::open_run(&self.home, number)?;
        let first = run.replay_of.unwrap_or(number);
        let Some(_lock) = self.home.lock_run(first)? else { bail!("run {first} is still running, or being replayed") };
        if run.details.dry_run {
            bail!("run {number} was a dry run; load the file itself instead");
        }
        if run.status != Status::Succeeded {
            bail!(
                "only a run that has succeeded can be replayed, and run {number} is {}; `rowkeep resume {number}` goes on with it",
                run.status
            );
        }
        for earlier in
            store.replays_of(first)?.iter().filter(|earlier| !earlier.recovery.settled && !earlier.details.dry_run)
        {
            let mut session = Session::reopen(self, earlier.number)?;
            session.change(changes)?;
            session
                .settle()
                .map_err(|error| error.within(format_args!("can't tell what replay {} did", earlier.number)))?;
        }

        let mut recipe: Recipe = store.recipe(number)?;
        let request = &mut recipe.request;
        (request.title, request.run_key, request.dry_run) =
            (format!("replay the rejects of run {number}"), None, dry_run);
        let mapping = request.mapping_mut();
        mapping.errors =
            Errors { abort_after: None, abort_percent: None, abort_percent_from: None, ..mapping.errors.clone() };
        mapping.commit.every = None;
        for target in mapping.targets.values_mut() {
            (target.truncate, target.min_rows, target.pre_sql, target.post_sql) = (None, None, None, None);
            target.create = false;
        }
        request.change(changes)?;

        let replayed = match fixed {
            Some(path) => self.corrections(&store, run, &recipe, path)?,
            None => {
                let mut ids = Vec::new();
                store.each_reject(number, &RejectFilter { only_open: true, ..RejectFilter::default() }, |stored| {
                    ids.push(stored.id);
                    Ok(())
                })?;
                Replayed { run, ids, corrected: BTreeMap::new() }
            }
        };
        let mut prepared = self.prepare(&recipe.request, Purpose::Replay(&recipe.pins))?;
        prepared.plan.inputs = None;
        let mut beginning = Beginning::new(&recipe.request, prepared)?;
        beginning.run.replay_of = Some(first);
        Session::begin(self, beginning, Some(replayed))
    }

    fn corrections(&self, store: &Store, run: Run, recipe: &Recipe, path: &Path) -> Result<Replayed> {
        let layout = Layout::new(&run);
        let mut corrected = BTreeMap::new();
        for Correction { place, id, reason, cells, record } in self.connectors.read_fixes(path, &layout.columns)? {
            let stored = find(store, &run, &id).map_err(|error| error.within(&place))?;
            if is_foreign(&reason, &run) {
                bail!("{place}: the reject {id} was exported from a run {} in another home", run.number);
            }
            let cells = layout.cells_of(stored.reject.stage, &cells);
            if corrected.insert(stored.id, self.correct(recipe, stored.reject, &cells, &record)).is_some() {
                bail!("{place}: the reject {id} stands in the file twice");
            }
        }
        Ok(Replayed { run, ids: corrected.keys().copied().collect(), corrected })
    }

    fn correct(&self, recipe: &Recipe, reject: Reject, cells: &[Cell], record: &Cell) -> Result<Row, Fault> {
        let (name, spec) = recipe.request.mapping().sources.first().expect("a mapping has a source");
        let pins = &recipe.pins.sources[name];
        let (is_split, had_values) = (reject.values.is_some(), reject.values.iter().flatten().any(Option::is_some));
        let stored =
            reject.values.unwrap_or_else(|| vec![None; cells.len()]).into_iter().zip(cells).zip(&pins.spellings);
        let values: Vec<_> = stored.map(|((stored, cell), spelling)| corrected(stored, cell, spelling)).collect();
        let has_values = values.iter().any(Option::is_some);
        if had_values && !has_values {
            return Err(Fault::new(Cause::MalformedRecord, "every cell was emptied; --dismiss gives up on a reject"));
        }
        if is_split {
            return Ok((reject.operation, values));
        }
        // What was exported may be only the start of the record, or may stand for bytes that are no text.
        let exported = Some(String::from_utf8_lossy(&reject.origin.record).into_owned());
        match corrected(exported.clone(), record, &Default::default()).filter(|text| Some(text) != exported.as_ref()) {
            None if has_values => Ok((reject.operation, values)),
            None => Err(reject.faults[0].clone()),
            Some(_) if has_values => Err(Fault::new(
                Cause::MalformedRecord,
                "both its cells and its reject_record were changed; change only one",
            )),
            Some(text)
                if text.contains(char::REPLACEMENT_CHARACTER) && reject.faults[0].cause == Cause::BadEncoding =>
            {
                Err(Fault::new(
                    Cause::BadEncoding,
                    "the record still has a \u{fffd} where a character could not be read",
                ))
            }
            Some(text) => {
                self.connectors.split_record(spec, pins, reject.origin.file.as_deref().unwrap_or_default(), &text)
            }
        }
    }
}

fn find(store: &Store, run: &Run, id: &str) -> Result<StoredReject> {
    let numbers = id.trim().split_once('-').and_then(|(run, id)| run.parse::<u64>().ok().zip(id.parse::<u64>().ok()));
    let Some((number, own)) = numbers else {
        bail!("'{}' is not a reject_id, which looks like {}-7", excerpt(id), run.number)
    };
    if number != run.number {
        bail!("the reject {id} is one of run {number}, not of run {}", run.number);
    }
    let found = store.rejects(number, &RejectFilter { ids: Some(own..=own), ..RejectFilter::default() })?;
    found.into_iter().next().ok_or_else(|| Error::new(format!("run {number} has no reject {own}")))
}

impl Replayed {
    /// The rejects as if the mapping's source gave them.
    pub fn source(self: Arc<Self>, engine: &Engine, plan: &Plan) -> Result<Box<dyn Source>> {
        Ok(Box::new(Rejects {
            store: Store::open(&engine.home)?,
            fields: plan.stages[0].fields.clone(),
            replayed: self,
            read: 0,
        }))
    }
}

struct Rejects {
    store: Store,
    fields: Vec<Field>,
    replayed: Arc<Replayed>,
    read: usize,
}

impl Source for Rejects {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn read(&mut self) -> Result<Option<Chunk>> {
        let Replayed { run, ids, corrected } = &*self.replayed;
        let mut columns: Vec<_> = self.fields.iter().map(|_| StringViewBuilder::new()).collect();
        let (mut operations, mut skipped, mut lines, mut spans) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut text, mut file) = (Vec::new(), None);
        for id in ids[self.read..].iter().take(ROWS_PER_CHUNK) {
            let StoredReject { state, reject, .. } = find(&self.store, run, &format!("{}-{id}", run.number))?;
            if text.len() > BYTES_PER_CHUNK || *file.get_or_insert(reject.origin.file.clone()) != reject.origin.file {
                break;
            }
            let as_it_is =
                || reject.values.map(|values| (reject.operation, values)).ok_or_else(|| reject.faults[0].clone());
            match corrected.get(id).cloned().unwrap_or_else(as_it_is) {
                _ if state != RejectState::Open => skipped.push((lines.len(), Skip::Filtered)),
                Err(fault) => skipped.push((lines.len(), Skip::Rejected(fault))),
                Ok((operation, values)) => {
                    operations.push(operation);
                    columns.iter_mut().zip(values).for_each(|(column, value)| column.append_option(value));
                }
            }
            lines.push(reject.origin.line.unwrap_or(reject.row));
            spans.push(text.len() as u32..(text.len() + reject.origin.record.len()) as u32);
            text.extend(reject.origin.record);
        }
        self.read += lines.len();
        let columns = columns.iter_mut().map(|column| Arc::new(column.finish()) as _).collect();
        Ok(file.map(|file| Chunk {
            columns,
            operations: Some(operations),
            skipped,
            records: Records { file, lines, spans, text: text.into() },
        }))
    }

    fn progress(&self) -> Option<f64> {
        Some(self.read as f64 / self.replayed.ids.len().max(1) as f64)
    }
}
