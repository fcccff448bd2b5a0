//! Finds the rejects that a later record has *overtaken*: it had the same key, and has updated or deleted that row.
//! Loading such a reject now would undo the later record. The input is read again to tell, so a run pays nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::ArrayRef;
use rowkeep_core::fit::Fitter;
use rowkeep_core::{Chunk, Operation, Result, Source, Values};
use rowkeep_plan::{Entry, Handling, Plan, Purpose};
use rowkeep_store::{Case, Casebook, Member, RejectFilter, RejectKey, Treatment};

use super::Replayed;
use super::entry::{self, Context};
use super::notes::Notes;
use crate::Engine;
use crate::flow::typed_batch;
use crate::recipe::Recipe;

/// A record's file and line.
type Place = (Option<Arc<str>>, u64);
/// The values of a row's key, as its table gets them.
type Key = Vec<String>;

/// A column of the target's key.
struct KeyColumn<'a> {
    /// Its position among the source's fields, and among the columns that the target receives.
    read: usize,
    received: usize,
    of_source: Option<&'a Fitter>,
    of_target: &'a Fitter,
}

/// What has become of a record that was rejected.
enum Fate {
    /// This member of the replay is to load it.
    Replayed(usize, Key),
    Loaded(Key),
    NotLoaded,
}

impl Fate {
    fn member(&self) -> Option<usize> {
        if let Fate::Replayed(member, _) = self { Some(*member) } else { None }
    }
}

/// What it takes to read the first run's input again.
pub(super) struct Input<'a> {
    pub engine: &'a Engine<'a>,
    pub first_run: u64,
    pub of_first: &'a Recipe,
    pub of_replay: &'a Recipe,
}

fn loads(member: &Member) -> bool {
    member.treatment == Treatment::Load
}

/// Marks the members that were overtaken, and warns of those of which it can't be told.
pub(super) fn mark(
    context: &Context,
    book: &Casebook,
    input: &Input,
    replayed: &Replayed,
    members: &mut [Member],
) -> Result<Vec<String>> {
    let Some((_, target)) = context.plan.targets().find(|(_, target)| target.changes_rows()) else {
        return Ok(Vec::new());
    };
    // Where rows have different operations, a later one doesn't simply take the place of an earlier one.
    let is_uniform = matches!(target.handling[0], Handling::Apply(Operation::Update | Operation::Delete));
    // A later row that leaves some columns alone doesn't replace all of an earlier one.
    let is_whole = target.partial_rows.is_none();
    let columns = key_columns(context.plan).filter(|_| is_uniform && is_whole && members.iter().any(loads));
    let mut findings = Findings { unsure: (0..members.len()).collect(), ..Findings::default() };
    if let Some(columns) = &columns
        && let Some(mut source) = input.open_again()
    {
        let mut fates = fates(context, book, (input.first_run, replayed), members, columns)?;
        let keyed: HashSet<usize> = fates.values().filter_map(Fate::member).collect();
        // A member without a key will be refused again.
        findings.unsure.retain(|member| keyed.contains(member));
        while input.engine.control.halt().is_none()
            && let Some(chunk) = source.read()?
        {
            findings.read(&chunk, columns, &mut fates);
        }
    }

    let mut notes = Notes::default();
    for (at, member) in members.iter_mut().enumerate().filter(|(_, member)| loads(member)) {
        if findings.overtaken.contains(&at) {
            member.treatment = Treatment::Overtaken;
            notes.add("filtered ", member.reject, ", since a later record with the same key has been loaded");
        } else if findings.unsure.contains(&at) {
            let stage = context
                .stage_of(book, &book.case(member.reject.run, book.stored(member.reject)?, replayed.as_of())?)?;
            if let Some(target) = context.plan.keyed_target(stage) {
                let after = format!(" came to {target} last; if a later row had the same key, it is overwritten");
                notes.add("", member.reject, after);
            }
        }
    }
    Ok(notes.into_warnings())
}

/// The fate of each record that the first run rejected.
fn fates(
    context: &Context,
    book: &Casebook,
    (first_run, replayed): (u64, &Replayed),
    members: &[Member],
    columns: &[KeyColumn],
) -> Result<HashMap<Place, Fate>> {
    let to_load = members.iter().enumerate().filter(|(_, member)| loads(member));
    let to_load: HashMap<RejectKey, usize> = to_load.map(|(at, member)| (member.reject, at)).collect();
    let mut fates = HashMap::new();
    book.store.each_reject(first_run, &RejectFilter::default(), |stored| {
        let case = book.case(first_run, stored, replayed.as_of())?;
        let member = to_load.get(&case.original).copied();
        let now = case.now();
        let is_loaded = now.resolved_in.is_some() && !now.was_filtered;
        let key = if member.is_some() || is_loaded { key_of(context, book, &case, columns, replayed)? } else { None };
        let fate = match (key, member) {
            (Some(key), Some(member)) => Fate::Replayed(member, key),
            (Some(key), None) => Fate::Loaded(key),
            (None, _) => Fate::NotLoaded,
        };
        fates.insert((now.reject.origin.file, now.reject.origin.line.unwrap_or_default()), fate);
        Ok(())
    })?;
    Ok(fates)
}

/// `None` unless it is a plain load whose key comes straight from its source.
fn key_columns(plan: &Plan) -> Option<Vec<KeyColumn<'_>>> {
    let (stage, target) = plan.targets().next().filter(|_| plan.is_plain_load())?;
    let keys = target.columns.iter().filter(|conversion| conversion.is_key).map(|conversion| {
        let received = conversion.field?;
        let id = plan.stages[stage].facts.received.get(received)?;
        let of_source = plan.stages[id.stage].facts.conversions.get(id.column).and_then(Option::as_ref);
        Some(KeyColumn { read: id.column, received, of_source, of_target: &conversion.fitter })
    });
    keys.collect()
}

impl Input<'_> {
    /// The files of the first run, if they are still what it read.
    fn open_again(&self) -> Option<Box<dyn Source>> {
        let Recipe { request, pins, .. } = self.of_replay;
        let reads_files = request.mapping().sources.values().all(|it| !it.file.is_empty() || it.file_list.is_some());
        let files = self.of_first.inputs.as_ref().filter(|_| reads_files)?;
        files.iter().try_for_each(|file| file.check(self.engine.storage())).ok()?;
        let mut prepared = self.engine.prepare(request, Purpose::Part(pins)).ok()?;
        prepared.readers.pop_last().map(|(_, reader)| reader)
    }
}

/// The key that a reject has with its corrections, if that fits the table.
fn key_of(
    context: &Context,
    book: &Casebook,
    case: &Case,
    columns: &[KeyColumn],
    replayed: &Replayed,
) -> Result<Option<Key>> {
    let Ok(row) = context.entering(case, context.stage_of(book, case)?, replayed)? else { return Ok(None) };
    let fields: Vec<_> = entry::columns(context.plan, row.entry).into_iter().map(|(_, field)| field).collect();
    let (batch, _) = typed_batch(context.plan, &fields, [(1, row.operation, &row.values[..])].into_iter());
    let is_as_read = matches!(row.entry, Entry::Before(stage) if context.plan.stages[stage].is_source());
    let fitted = columns.iter().map(|column| match is_as_read {
        true => column.fit_read(batch.columns()),
        false => Some(column.of_target.fit(batch.columns().get(column.received)?).array),
    });
    Ok(fitted.collect::<Option<Vec<_>>>().and_then(|fitted| key_at(&fitted, 0)))
}

impl KeyColumn<'_> {
    fn fit_read(&self, fields: &[ArrayRef]) -> Option<ArrayRef> {
        let read = fields.get(self.read)?;
        let converted = self.of_source.map_or(read.clone(), |fitter| fitter.fit(read).array);
        Some(self.of_target.fit(&converted).array)
    }
}

/// A key with a NULL finds no row.
fn key_at(fitted: &[ArrayRef], row: usize) -> Option<Key> {
    fitted.iter().map(|column| Values::new(column).get(row).to_text()).collect()
}

/// A database may take keys for equal that differ in case or in trailing blanks.
fn blurred(key: &Key) -> Key {
    key.iter().map(|value| value.trim_end().to_lowercase()).collect()
}

/// Members go by their positions.
#[derive(Default)]
struct Findings {
    /// Those whose records have been passed, by their blurred keys.
    passed: HashMap<Key, Vec<(usize, Key)>>,
    overtaken: HashSet<usize>,
    unsure: HashSet<usize>,
}

impl Findings {
    fn read(&mut self, chunk: &Chunk, columns: &[KeyColumn], fates: &mut HashMap<Place, Fate>) {
        let fitted: Option<Vec<_>> = columns.iter().map(|column| column.fit_read(&chunk.columns)).collect();
        let Some(fitted) = fitted.filter(|_| chunk.operations.is_none()) else { return };
        let mut skipped = chunk.skipped.iter().map(|(position, _)| *position).peekable();
        let mut rows = 0..;
        for (position, line) in chunk.records.lines.iter().enumerate() {
            let row = skipped.next_if_eq(&position).is_none().then(|| rows.next()).flatten();
            match fates.remove(&(chunk.records.file.clone(), *line)) {
                Some(Fate::Replayed(member, key)) => {
                    self.unsure.remove(&member);
                    self.passed.entry(blurred(&key)).or_default().push((member, key));
                }
                Some(Fate::Loaded(key)) => self.overtake(&key),
                Some(Fate::NotLoaded) => {}
                None if self.passed.is_empty() => {}
                None => row.and_then(|row| key_at(&fitted, row)).iter().for_each(|key| self.overtake(key)),
            }
        }
    }

    fn overtake(&mut self, key: &Key) {
        for (member, own) in self.passed.remove(&blurred(key)).into_iter().flatten() {
            if own == *key { &mut self.overtaken } else { &mut self.unsure }.insert(member);
        }
    }
}
