//! Takes indexes and foreign keys off an empty table, and puts them back after its last row.
//!
//! Meanwhile the screen finds the rows that they would refuse, batch by batch, so that rejects come in their order
//! as in any load. Putting them back has the server check every stored row. All of it is in the load's transaction,
//! so a rollback or a kill leaves the table as it was.

mod definitions;
mod prospect;

use rowkeep_core::{DataType, Result, TableName, Value, bail};

use self::definitions::{Kind, Removable};
pub use self::prospect::prospect;
use super::errors::full_message;
use super::screen::{self, Screen};
use super::target::{Facts, Target};
use super::{DIALECT, Postgres, logged};
use crate::driver::{Driver, Rows};
use crate::screening::{Screening, Test};

/// The stored keys may take about 30 MB. Then the indexes are put back, and take over.
const MOST_STORED_WORDS: usize = 850_000;
/// An entry of a B-tree takes at most 2,704 bytes, and only the server can tell whether a longer one compresses.
const LONGEST_ENTRY: usize = 2_000;

/// What the table lacks.
pub struct TakenOff(Vec<Removable>);

pub fn take_off(db: &mut Postgres, target: &mut Target) -> Result<bool> {
    let facts = &target.facts;
    let table = &facts.shape.table;
    db.run_script(&format!("LOCK TABLE ONLY {} IN ACCESS EXCLUSIVE MODE", DIALECT.quote_table(table)))?;
    // Another connection may have filled or changed the table while this one waited for the lock.
    if let Some(why) = prospect(db, table)?.obstacle() {
        bail!("{why}");
    }
    let mut screen = Screen::new(db, facts)?;
    let mut removed = Vec::new();
    let mut definitions = Vec::new();
    for definition in definitions::read(db, table)?.into_iter().rev() {
        let name = &definition.name;
        let can_go = match definition.kind {
            Kind::Index => !may_have_unseen_length(facts, &definition),
            Kind::UniqueIndex => screen.stand_in_for_key(facts, name, &removed),
            Kind::ForeignKey => screen.stand_in_for_reference(facts, name, &removed),
        };
        if can_go {
            removed.push(name.clone());
            definitions.insert(0, definition);
        }
    }
    if definitions.is_empty() {
        return Ok(false);
    }
    let removal: String = definitions.iter().map(|definition| definition.removal.as_str()).collect();
    let restoration: String = definitions.iter().map(|definition| definition.restoration.as_str()).collect();
    // On the empty table it costs nothing to find out now what would otherwise fail after the last row.
    let rehearsal = format!("{removal}{restoration}");
    if let Err(error) = db.enquire(async |client| client.batch_execute(logged(&rehearsal)).await)? {
        bail!("its indexes and foreign keys could not be put back: {}", full_message(&error));
    }
    db.run_script(&removal)?;
    target.screen = Some(screen);
    target.taken_off = Some(TakenOff(definitions));
    Ok(true)
}

/// `None` if the rows can be judged only once everything is back.
pub fn screen(db: &mut Postgres, target: &mut Target, rows: Rows) -> Result<Option<Screening>> {
    if let (Some(TakenOff(definitions)), Some(screen)) = (&mut target.taken_off, &mut target.screen) {
        let is_index = |definition: &Removable| definition.kind != Kind::ForeignKey;
        let may_refuse = |index: &Removable| is_index(index) && has_long_entry(&target.facts, index, rows);
        if screen.stored_words() > MOST_STORED_WORDS || definitions.iter().any(may_refuse) {
            let indexes: Vec<_> = definitions.extract_if(.., |definition| is_index(definition)).collect();
            restore(db, &target.facts.shape.table, &indexes)?;
            screen.stand_down_for_keys();
        }
    }
    // Something that the screen can't see might refuse such a row first, and give it another cause.
    let is_in_doubt = |test: &Test| test.verdict.is_some() && !test.conclusive && !test.marks.is_empty();
    Ok(screen::screen(db, target, rows)?.filter(|screening| !screening.tests.iter().any(is_in_doubt)))
}

/// Whether the server fills one of the index's columns with values that may be too long for it.
fn may_have_unseen_length(facts: &Facts, index: &Removable) -> bool {
    use DataType::{Binary, Numeric, Text};
    let unsent = facts.unsent.iter().filter(|attribute| index.columns.contains(&attribute.number));
    let mut filled = unsent.map(|attribute| &attribute.column).filter(|column| column.generated || column.has_default);
    filled.any(|column| {
        column.data_type.is_structured() || matches!(column.data_type, Text { .. } | Binary | Numeric { .. })
    })
}

fn has_long_entry(facts: &Facts, index: &Removable, rows: Rows) -> bool {
    let places = (0..facts.sent.len()).filter(|place| index.columns.contains(&facts.sent[*place].number));
    let places: Vec<usize> = places.collect();
    let bytes = |place: usize, position: usize| match rows.columns[place].get(position) {
        // An array's `1,` may be stored in eight bytes, and a number in JSON in more.
        Value::Text(text) if facts.sent[place].column.data_type.is_structured() => 8 * text.len(),
        Value::Text(text) => text.len(),
        Value::Binary(bytes) => bytes.len(),
        _ => 0,
    };
    let entry_bytes = |position: &usize| places.iter().map(|place| bytes(*place, *position)).sum::<usize>();
    rows.positions.iter().any(|position| entry_bytes(position) > LONGEST_ENTRY)
}

pub fn put_back(db: &mut Postgres, target: &mut Target) -> Result<()> {
    if let (Some(TakenOff(definitions)), Some(screen)) = (target.taken_off.take(), &mut target.screen) {
        restore(db, &target.facts.shape.table, &definitions)?;
        screen.stand_down();
    }
    Ok(())
}

fn restore(db: &mut Postgres, table: &TableName, definitions: &[Removable]) -> Result<()> {
    let tablespace = db.query("SELECT current_setting('default_tablespace')", &[])?;
    for definition in definitions {
        db.run_script(&definition.restoration)?;
    }
    let tablespace = Value::Text(tablespace.first().map_or("", |row| row.text(0)));
    db.query("SELECT set_config('default_tablespace', $1, true)", &[tablespace])?;
    let restored = definitions::read(db, table)?;
    match definitions.iter().find(|definition| !restored.contains(definition)) {
        Some(changed) => bail!("{} did not come back as it was", changed.name),
        None => Ok(()),
    }
}
