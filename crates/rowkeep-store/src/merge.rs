//! Finds what the author of a fix file has changed, by comparing each row with the reject as it was exported.
//!
//! Only those cells change, so an outdated copy undoes nobody's work. It is a conflict if someone else has changed
//! the same cell meanwhile.

use rowkeep_core::fix::{self, Cell};
use rowkeep_core::names::{self, excerpt};
use rowkeep_core::parse::DecimalMark;
use rowkeep_core::{Cause, Fault, Result, bail};

use crate::current::{Case, Current};
use crate::fixes::{Layout, Stamp};
use crate::history::{CellName, Correction, Edit, Happening};

/// A fix file that has come back.
pub struct Submission<'a> {
    pub layout: &'a Layout,
    /// What histories call it.
    pub name: &'a str,
    /// What tells it from copies of it.
    pub place: &'a str,
    /// The mark by which a spreadsheet's numbers are written into a cell.
    pub mark: &'a dyn Fn(&CellName) -> DecimalMark,
}

/// What one of its rows says.
pub enum Merged {
    Unchanged,
    Changed(Correction),
    Conflict(Correction, Fault),
}

/// One of a reject's cells, or its record.
#[derive(Clone, Copy)]
enum Slot<'a> {
    Cell(usize, &'a CellName),
    Record,
}

impl Slot<'_> {
    fn value(self, current: &Current) -> Option<String> {
        match self {
            Slot::Cell(at, _) => current.reject.values.as_ref()?.get(at)?.clone(),
            Slot::Record => current.record.clone(),
        }
    }

    /// The value that the correction gives it, if it gives one.
    fn given(self, correction: &Correction) -> Option<Option<String>> {
        match self {
            Slot::Cell(_, cell) => {
                correction.edits.iter().find(|edit| edit.cell.is(cell)).map(|edit| edit.value.clone())
            }
            Slot::Record => correction.record.clone().map(Some),
        }
    }
}

struct Merge<'a> {
    case: &'a Case,
    author: String,
    /// `None` if the row has lost its stamp, so that its age is unknown.
    exported_at: Option<u64>,
    exported: Current,
    now: Current,
}

impl Submission<'_> {
    /// The columns in which the row has values, although they are those of other rejects.
    pub fn stray_columns(&self, case: &Case, row: &fix::Correction) -> Vec<&str> {
        let mut is_own = vec![false; row.cells.len()];
        self.layout.positions(case).iter().for_each(|at| is_own[*at] = true);
        let has_value = |cell: &Cell| corrected(None, cell, DecimalMark::Point).is_some();
        let stray = row.cells.iter().enumerate().filter(|(at, cell)| !is_own[*at] && has_value(cell));
        stray.map(|(at, _)| self.layout.columns[at].as_str()).collect()
    }

    pub fn merge(&self, case: &Case, row: &fix::Correction) -> Result<Merged> {
        let stamp = Stamp::of_reason(&row.reason);
        let exported_at = stamp.as_ref().map(|stamp| stamp.version);
        let author = format!("{} {} {}", stamp.map(|stamp| stamp.copy).unwrap_or_default(), row.id, self.place);
        let merge =
            Merge { case, author, exported_at, exported: case.at(exported_at.unwrap_or(u64::MAX)), now: case.now() };

        let cells = case.frame.cells.iter().enumerate().zip(self.layout.positions(case));
        let mut slots: Vec<(Slot, &Cell)> =
            cells.map(|((at, cell), column)| (Slot::Cell(at, cell), &row.cells[*column])).collect();
        slots.extend(merge.now.record.as_ref().map(|_| (Slot::Record, &row.record)));
        let mut correction =
            Correction { by: self.name.into(), author: Some(merge.author.clone()), edits: Vec::new(), record: None };
        let mut conflict = None;
        for (slot, given) in slots {
            let mark = if let Slot::Cell(_, cell) = slot { (self.mark)(cell) } else { DecimalMark::Point };
            let Some(value) = merge.change(slot, given, mark) else { continue };
            conflict = conflict.or_else(|| merge.conflict(slot, &value));
            match slot {
                // Whoever empties the record means the cells.
                Slot::Record => correction.record = value,
                Slot::Cell(_, cell) => add_edit(&mut correction.edits, Edit { cell: cell.clone(), value })?,
            }
        }
        Ok(match conflict {
            Some(fault) => Merged::Conflict(correction, fault),
            None if correction.edits.is_empty() && correction.record.is_none() => Merged::Unchanged,
            None => Merged::Changed(correction),
        })
    }
}

/// Refuses two values for what is one value of the source's row.
pub fn add_edit(edits: &mut Vec<Edit>, new: Edit) -> Result<()> {
    match edits.iter().find(|old| old.cell.is(&new.cell)) {
        None => edits.push(new),
        Some(old) if old.value == new.value => {}
        Some(old) => bail!(
            "{} is corrected to both {} and {}, but its row has only one such value; make them agree",
            new.cell.name,
            shown(&old.value),
            shown(&new.value)
        ),
    }
    Ok(())
}

fn shown(value: &Option<String>) -> String {
    value.as_ref().map_or("NULL".into(), |value| format!("'{}'", excerpt(value)))
}

impl Merge<'_> {
    /// The corrections of the slot since the export that have an author, the latest first.
    fn since_export(&self, slot: Slot) -> impl Iterator<Item = (&Correction, Option<String>)> {
        let later = self.case.history.iter().filter(|(version, _)| *version > self.exported_at.unwrap_or(u64::MAX));
        later.rev().filter_map(move |(_, event)| match &event.what {
            Happening::Corrected(correction) if correction.author.is_some() => {
                Some((correction, slot.given(correction)?))
            }
            _ => None,
        })
    }

    fn is_own(&self, correction: &Correction) -> bool {
        correction.author.as_ref() == Some(&self.author)
    }

    /// The slot's new value, if the author has changed it since the file was exported or last came back.
    fn change(&self, slot: Slot, given: &Cell, mark: DecimalMark) -> Option<Option<String>> {
        let last_own = self.since_export(slot).find(|(correction, _)| self.is_own(correction));
        let seen = last_own.map_or_else(|| slot.value(&self.exported), |(_, value)| value);
        let value = corrected(seen.clone(), given, mark);
        let is_known = value == slot.value(&self.now) && self.since_export(slot).next().is_some();
        (value != seen && !is_known).then_some(value)
    }

    fn conflict(&self, slot: Slot, value: &Option<String>) -> Option<Fault> {
        let name = if let Slot::Cell(_, cell) = slot { cell.name.as_str() } else { "the record" };
        let theirs = shown(&slot.value(&self.now));
        let other = self.since_export(slot).next().filter(|(correction, _)| !self.is_own(correction));
        let message = match other {
            Some((other, _)) if !self.is_known_to_be_bad(slot) => {
                format!("{} has changed {name} to {theirs} since this copy was made", other.by)
            }
            None if self.exported_at.is_none() && *value == slot.value(&self.case.at(0)) => {
                format!("{name} has been corrected to {theirs}, and without its reject_reason this row may be older")
            }
            _ => return None,
        };
        let message = format!("{message}, so {} was not taken; correct it again in a new copy", shown(value));
        let fault = Fault::new(Cause::Conflict, message);
        Some(if let Slot::Cell(..) = slot { fault.at(name, value.clone()) } else { fault })
    }

    /// Whether a replay has refused the slot's present value for what it is, so that nothing is lost with it.
    fn is_known_to_be_bad(&self, slot: Slot) -> bool {
        let mut latest_first = self.case.history.iter().rev().map(|(_, event)| &event.what);
        let verdict = latest_first.find(|event| match event {
            Happening::Corrected(correction) => slot.given(correction).is_some(),
            Happening::Refused { reject, .. } => *reject == self.case.first.id,
            _ => false,
        });
        let Some(Happening::Refused { faults, .. }) = verdict else { return false };
        faults.iter().any(|fault| match (slot, fault.cause) {
            (Slot::Record, cause) => matches!(cause, Cause::MalformedRecord | Cause::FieldCount | Cause::BadEncoding),
            // What the table lacks or has may change.
            (Slot::Cell(..), Cause::ForeignKey | Cause::DuplicateKey) => false,
            (Slot::Cell(_, cell), _) => fault.columns().any(|column| names::alike(column, &cell.name)),
        })
    }
}

/// The value that a cell stands for. One that looks as it was exported keeps the exact value, since editors blur
/// the difference between NULL and empty text, and between line ends.
fn corrected(exported: Option<String>, cell: &Cell, mark: DecimalMark) -> Option<String> {
    let text = match cell {
        Cell::Kept => return exported,
        Cell::Text(text) => text.clone(),
        Cell::Number(digits) => digits.replace('.', &mark.symbol().to_string()),
    };
    let plain = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    if plain(&text) == plain(exported.as_deref().unwrap_or_default()) {
        exported
    } else {
        Some(text).filter(|text| !text.is_empty())
    }
}
