//! Lets the screen judge rows by the constraints that a rebuild has taken off the table.
//!
//! A foreign key's probe searches only the parent, so it works as ever. A unique key's probe would search the index
//! that is gone, so the keys of the stored rows are kept here instead.

use std::collections::HashMap;

use rowkeep_core::{Cause, DataType, Fault};
use tokio_postgres::error::SqlState;

use super::constraints::{Constraint, Rule};
use super::{ConstraintProbe, Screen};
use crate::driver::Rows;
use crate::key_set::KeySet;
use crate::postgres::catalogue::Attribute;
use crate::postgres::target::Facts;
use crate::screening::Mark;

pub struct StandIn {
    /// What the server would have said of a row that fails the constraint.
    pub verdict: Fault,
    /// For a unique key, the keys of the rows that have been stored.
    stored: Option<KeySet>,
}

impl StandIn {
    /// `None` unless it stands in for a unique key.
    pub fn duplicates(&self, rows: Rows) -> Option<Vec<(usize, Mark)>> {
        let stored = self.stored.as_ref()?;
        let mut marks = Vec::new();
        let mut firsts = HashMap::with_capacity(rows.positions.len());
        for &position in rows.positions {
            let Some(key) = stored.key(rows, position) else { continue };
            if stored.contains(key) {
                marks.push((position, Mark::Fails));
                continue;
            }
            let first = *firsts.entry(key).or_insert(position);
            if first != position {
                marks.extend([first, position].map(|row| (row, Mark::Claims(first as u32))));
            }
        }
        Some(marks)
    }
}

/// Whether two of its values are equal only if rowkeep spells them the same.
fn is_told_by_spelling(attribute: &Attribute) -> bool {
    use DataType::{Double, Numeric, Real, Text};
    attribute.has_plain_equality
        && !matches!(attribute.column.data_type, Real | Double | Numeric { .. } | Text { padded: true, .. })
}

impl Screen {
    /// The probe of the constraint with this name and such a rule, if the constraint may be taken off.
    ///
    /// The server tries the oldest index first, and the oldest foreign key. One that is put back becomes the newest,
    /// so it keeps its turn only if all that came after it have been `removed` too.
    fn removable(&mut self, name: &str, is_its: fn(&Rule) -> bool, removed: &[String]) -> Option<&mut ConstraintProbe> {
        let place = self.constraints.iter().position(|it| it.name == name && is_its(&it.rule))?;
        let (own, later) = self.constraints[place..].split_first()?;
        let keeps_turn = later.iter().all(|other| !other.is_judged_with(own) || removed.contains(&other.name));
        self.probes.iter_mut().find(|probe| probe.constraint == place && keeps_turn)
    }

    /// Takes over the unique index with this name, if it can, and says so. The index must be on plain columns, and
    /// compare them in the ordinary way.
    pub fn stand_in_for_key(&mut self, facts: &Facts, name: &str, removed: &[String]) -> bool {
        let is_its = |constraint: &&Constraint| constraint.name == name && matches!(constraint.rule, Rule::Unique(_));
        let width = self.constraints.iter().find(is_its).map(|constraint| constraint.columns.len());
        let Some(probe) = self.removable(name, |rule| matches!(rule, Rule::Unique(_)), removed) else { return false };
        let sent = || probe.places.iter().map(|place| &facts.sent[*place]);
        if Some(sent().count()) == width && sent().all(is_told_by_spelling) {
            let message = format!("duplicate key value violates unique constraint \"{name}\"");
            let verdict = Fault::new(Cause::DuplicateKey, message).with_code(SqlState::UNIQUE_VIOLATION.code());
            probe.stand_in = Some(StandIn { verdict, stored: Some(KeySet::new(probe.places.clone())) });
        }
        probe.stand_in.is_some()
    }

    /// Takes over the foreign key with this name, if it can, and says so.
    pub fn stand_in_for_reference(&mut self, facts: &Facts, name: &str, removed: &[String]) -> bool {
        let Some(probe) = self.removable(name, |rule| matches!(rule, Rule::Reference(_)), removed) else {
            return false;
        };
        let table = &facts.shape.table.name;
        let message = format!("insert or update on table \"{table}\" violates foreign key constraint \"{name}\"");
        let verdict = Fault::new(Cause::ForeignKey, message).with_code(SqlState::FOREIGN_KEY_VIOLATION.code());
        probe.stand_in = Some(StandIn { verdict, stored: None });
        true
    }

    pub fn note_stored(&mut self, rows: Rows) {
        let keys = self.probes.iter_mut().filter_map(|probe| probe.stand_in.as_mut()?.stored.as_mut());
        keys.for_each(|keys| keys.add(rows));
    }

    /// The size of the keys that are kept, as in [`KeySet::words`].
    pub fn stored_words(&self) -> usize {
        self.probes.iter().filter_map(|probe| probe.stand_in.as_ref()?.stored.as_ref()).map(KeySet::words).sum()
    }

    /// Leaves the unique keys to the server again.
    pub fn stand_down_for_keys(&mut self) {
        self.probes.iter_mut().for_each(|probe| _ = probe.stand_in.take_if(|stand_in| stand_in.stored.is_some()));
    }

    pub fn stand_down(&mut self) {
        self.probes.iter_mut().for_each(|probe| probe.stand_in = None);
    }
}
