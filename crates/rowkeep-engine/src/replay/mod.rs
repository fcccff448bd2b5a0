//! Loads a run's rejects again, as a run of its own.
//!
//! A replay is one transaction, and the store notes beforehand which rejects its rows are. Its checkpoint so
//! tells, even after a crash, which of them are resolved; and no replay begins before the earlier ones are settled.

mod dealer;
mod fractions;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rowkeep_core::fix::{Cell, Correction};
use rowkeep_core::names::{self, excerpt};
use rowkeep_core::{Cause, Error, Fault, Operation, Reject, Result, StageRows, bail};
use rowkeep_job::Errors;
use rowkeep_plan::{Plan, Purpose};
use rowkeep_store::fixes::{Layout, corrected, is_foreign};
use rowkeep_store::{RejectFilter, RejectState, Run, Status, Store, StoredReject};
use serde::{Deserialize, Serialize};

use crate::recipe::Recipe;
use crate::session::{Beginning, Session};
use crate::{Changes, Engine};
use fractions::Fractions;

/// The rejects to load, and what they were corrected to. It is stored with the replay.
#[derive(Serialize, Deserialize)]
pub(crate) struct Replayed {
    pub run: u64,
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
            session.change(&Changes { errors: Errors::default(), ..changes.clone() })?;
            session
                .settle()
                .map_err(|error| error.within(format_args!("can't tell what replay {} did", earlier.number)))?;
        }

        let mut recipe: Recipe = store.recipe(number)?;
        let request = &mut recipe.request;
        (request.title, request.run_key, request.dry_run) =
            (format!("replay the rejects of run {number}"), None, dry_run);
        (request.within, request.warnings) = (None, Vec::new());
        let mapping = request.mapping_mut();
        let own_errors = mapping.sources.values_mut().map(|it| (&mut it.errors, &mut it.reject_link));
        let own_errors = own_errors.chain(mapping.steps.values_mut().map(|it| (&mut it.errors, &mut it.reject_link)));
        let unlimited = |errors: &mut Errors| {
            (errors.abort_after, errors.abort_percent, errors.abort_percent_from) = (None, None, None)
        };
        for (errors, link) in
            own_errors.chain(mapping.targets.values_mut().map(|it| (&mut it.errors, &mut it.reject_link)))
        {
            errors.iter_mut().for_each(unlimited);
            link.iter_mut()
                .for_each(|link| (link.abort_after, link.abort_percent, link.abort_percent_from) = (None, None, None));
        }
        unlimited(&mut mapping.errors);
        mapping.parallel = Default::default();
        (mapping.commit.every, mapping.commit.at_end, mapping.commit.rollback_on_errors) = (None, None, false);
        let load_order = std::mem::take(&mut mapping.load_order);
        let reads_tables = mapping.steps.values().any(|step| {
            step.sql.is_some() || step.lookup.as_ref().is_some_and(|lookup| lookup.source.connection.is_some())
        });
        for target in mapping.targets.values_mut() {
            (target.truncate, target.min_rows, target.pre_sql, target.post_sql) =
                (Default::default(), None, None, None);
            target.create = false;
        }
        request.restore_passwords(self.connectors);
        request.change(changes, self.connectors)?;
        let _turn = self.take_turn(request)?;
        recipe.pins.sources.values_mut().for_each(|source| source.share = None);
        // Its sequences go on from where they are now.
        recipe.pins.start_values.retain(|name, _| {
            recipe
                .request
                .mapping()
                .variables
                .keys()
                .any(|own| name.ends_with(&format!(".{}", own.trim_start_matches('$'))))
        });

        let mut prepared = self.prepare(&recipe.request, Purpose::Replay(&recipe.pins))?;
        let replayed = match fixed {
            Some(path) => self.corrections(&store, &run, &recipe, &prepared.plan, path)?,
            None => {
                let mut ids = Vec::new();
                store.each_reject(number, &RejectFilter { only_open: true, ..RejectFilter::default() }, |stored| {
                    ids.push(stored.id);
                    Ok(())
                })?;
                Replayed { run: number, ids, corrected: BTreeMap::new() }
            }
        };
        check_replayable(&store, &run, &replayed.ids, &prepared.plan, if reads_tables { &load_order } else { &[] })?;
        prepared.plan.inputs = None;
        let mut beginning = Beginning::new(&recipe.request, prepared)?;
        (beginning.run.replay_of, beginning.recipe.replayed) = (Some(first), Some(Arc::new(replayed)));
        Session::begin(self, beginning)
    }

    fn corrections(&self, store: &Store, run: &Run, recipe: &Recipe, plan: &Plan, path: &Path) -> Result<Replayed> {
        let layout = Layout::new(run);
        let (mut corrected, fractions) = (BTreeMap::new(), Fractions::of(plan, &recipe.pins));
        for Correction { place, id, reason, cells, record } in self.connectors.read_fixes(path, &layout.columns)? {
            let stored = find(store, run, &id).map_err(|error| error.within(&place))?;
            if is_foreign(&reason, run) {
                bail!("{place}: the reject {id} was exported from a run {} in another home", run.number);
            }
            let cells = layout.cells_of(stored.reject.stage, &cells);
            let row = self.correct(recipe, run, stored.reject.clone(), &cells, &record).and_then(|row| {
                fractions.check(&stored.reject, &run.details.columns[stored.reject.stage], &row.1).map(|()| row)
            });
            if corrected.insert(stored.id, row).is_some() {
                bail!("{place}: the reject {id} stands in the file twice");
            }
        }
        Ok(Replayed { run: run.number, ids: corrected.keys().copied().collect(), corrected })
    }

    fn correct(&self, recipe: &Recipe, run: &Run, reject: Reject, cells: &[Cell], record: &Cell) -> Result<Row, Fault> {
        let (stage, columns) = (&run.ledger.stages[reject.stage].name, &run.details.columns[reject.stage]);
        let fields = || recipe.pins.sources.values().flat_map(|pins| pins.fields.iter().zip(&pins.spellings));
        let marks = columns.iter().map(|name| {
            fields().find(|(field, _)| names::alike(&field.name, name)).map(|(_, it)| it.mark()).unwrap_or_default()
        });
        let (is_split, had_values) = (reject.values.is_some(), reject.values.iter().flatten().any(Option::is_some));
        let stored = reject.values.unwrap_or_else(|| vec![None; cells.len()]).into_iter().zip(cells).zip(marks);
        let values: Vec<_> = stored.map(|((stored, cell), mark)| corrected(stored, cell, mark)).collect();
        let has_values = values.iter().any(Option::is_some);
        if had_values && !has_values {
            return Err(Fault::new(Cause::MalformedRecord, "every cell was emptied; --dismiss gives up on a reject"));
        }
        if is_split {
            return Ok((reject.operation, values));
        }
        // What was exported may be only the start of the record, or may stand for bytes that are no text.
        let exported = Some(String::from_utf8_lossy(&reject.origin.record).into_owned());
        match corrected(exported.clone(), record, Default::default()).filter(|text| Some(text) != exported.as_ref()) {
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
                let Some((spec, pins)) =
                    recipe.request.mapping().sources.get(stage).zip(recipe.pins.sources.get(stage))
                else {
                    return Err(reject.faults[0].clone());
                };
                let file = reject.origin.file.as_deref().unwrap_or_default();
                let (operation, mut values) = self.connectors.split_record(spec, pins, file, &text)?;
                values.extend(spec.file_name_column.as_ref().map(|_| Some(file.into())));
                Ok((operation, values))
            }
        }
    }
}

/// Where a stage of an earlier run stands in the plan.
fn position(plan: &Plan, stage: &StageRows) -> Option<usize> {
    plan.stages.iter().position(|own| own.name == stage.name && own.kind.name() == stage.kind)
}

/// `groups` are those of the load order, where a later one may read what an earlier one wrote.
fn check_replayable(store: &Store, run: &Run, ids: &[u64], plan: &Plan, groups: &[Vec<String>]) -> Result<()> {
    let obstacle = |stage: &StageRows| {
        let reached = plan.stages.iter().zip(plan.downstream_of(position(plan, stage)?));
        let reached: Vec<_> = reached.filter_map(|(own, is_reached)| is_reached.then_some(own)).collect();
        let relating =
            reached.iter().find(|own| own.step().is_some_and(|step| step.relates_rows || step.controls_transactions));
        let is_reached =
            |name: &String| reached.iter().any(|own| own.target().is_some() && names::alike(&own.name, name));
        let later = groups.iter().filter_map(|group| group.iter().find(|name| is_reached(name))).nth(1);
        relating
            .map(|step| format!("what {} does with a row depends on the other rows", step.name))
            .or(later.map(|target| format!("{target} may need what an earlier group of the load order commits")))
    };
    for (at, stage) in run.ledger.stages.iter().enumerate().filter(|(_, stage)| stage.rejected > 0) {
        let Some(why) = obstacle(stage) else { continue };
        store.each_reject(run.number, &RejectFilter { stage: Some(at), ..RejectFilter::default() }, |stored| {
            if stored.state == RejectState::Open && ids.binary_search(&stored.id).is_ok() {
                bail!(
                    "reject {} can't be replayed, since {why}; run the mapping \
                     again on corrected input, and dismiss the rejects of {} or leave them out of the fix file",
                    stored.id,
                    stage.name
                );
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn stored(store: &Store, run: u64, id: u64) -> Result<StoredReject> {
    let found = store.rejects(run, &RejectFilter { ids: Some(id..=id), ..RejectFilter::default() })?;
    found.into_iter().next().ok_or_else(|| Error::new(format!("run {run} has no reject {id}")))
}

fn find(store: &Store, run: &Run, id: &str) -> Result<StoredReject> {
    let numbers = id.trim().split_once('-').and_then(|(run, id)| run.parse::<u64>().ok().zip(id.parse::<u64>().ok()));
    let Some((number, own)) = numbers else {
        bail!("'{}' is not a reject_id, which looks like {}-7", excerpt(id), run.number)
    };
    if number != run.number {
        bail!("the reject {id} is one of run {number}, not of run {}", run.number);
    }
    stored(store, number, own)
}
