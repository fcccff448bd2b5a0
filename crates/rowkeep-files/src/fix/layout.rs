//! What both formats share: the columns of a fix file, and finding them again after a person has edited it.

use std::collections::HashSet;

use rowkeep_core::fix::{Cell, Correction, Exported};
use rowkeep_core::{Result, bail, names};

const ID: &str = "reject_id";
const REASON: &str = "reject_reason";
const RECORD: &str = "reject_record";
pub const REASON_COLUMN: usize = 1;
pub const FIRST_OWN_COLUMN: usize = 2;

/// Ends a value that the format can't hold as it is.
const KEPT_NOTE: &str = "[not shown in full: the original is kept while this note is here]";
/// In bytes. Of a longer value only an excerpt is shown, so that the note is in sight.
const LONGEST_STAND_IN: usize = 1000;

/// All the file's headings. An own column whose name is taken gets a number, as in `reject_id (2)`.
pub fn headings(columns: &[String]) -> Vec<String> {
    let mut taken: HashSet<String> = ["", ID, REASON, RECORD].map(String::from).into();
    let own = columns.iter().map(|column| {
        let name = column.trim();
        let mut heading = name.to_string();
        let mut number = 1;
        while !taken.insert(names::fold(&heading)) {
            number += 1;
            heading = format!("{name} ({number})");
        }
        heading
    });
    [ID.into(), REASON.into()].into_iter().chain(own).chain([RECORD.into()]).collect()
}

/// A value for each of `width` headings.
pub fn values(row: &Exported, width: usize) -> impl Iterator<Item = Option<&str>> {
    let own = (0..width - FIRST_OWN_COLUMN - 1).map(|at| row.cells.get(at).and_then(Option::as_deref));
    [Some(row.id.as_str()), Some(row.reason.as_str())].into_iter().chain(own).chain([row.record.as_deref()])
}

/// Shows the start of `value` in a way that reads back as [`Cell::Kept`].
pub fn stand_in(value: &str) -> String {
    let start = if value.len() > LONGEST_STAND_IN { names::excerpt(value) } else { value.into() };
    format!("{} {KEPT_NOTE}", names::one_line(&start))
}

/// Where each column stands in a file that came back.
pub struct Positions {
    id: usize,
    reason: Option<usize>,
    own: Vec<Option<usize>>,
    record: Option<usize>,
}

impl Positions {
    pub fn find(header: &[String], headings: &[String]) -> Result<Positions> {
        let mut positions = vec![None; headings.len()];
        let mut unknown = None;
        for (at, name) in header.iter().enumerate().filter(|(_, name)| !name.trim().is_empty()) {
            match names::position(name, headings.iter().map(String::as_str)) {
                Some(known) if positions[known].is_some() => bail!("two columns are named {}; delete one", shown(name)),
                Some(known) => positions[known] = Some(at),
                None => unknown = unknown.or(Some(name)),
            }
        }
        let Some(id) = positions[0] else {
            bail!("there is no column {ID}, so this is not a file of exported rejects, or its header was changed");
        };
        let record = positions.pop().flatten();
        let own = positions.split_off(FIRST_OWN_COLUMN);
        if let (Some(unknown), Some(missing)) = (unknown, own.iter().position(Option::is_none)) {
            let missing = shown(&headings[FIRST_OWN_COLUMN + missing]);
            let unknown = shown(unknown);
            bail!("the column {missing} is missing and {unknown} is unknown; restore the name, or delete {unknown}");
        }
        Ok(Positions { id, reason: positions[REASON_COLUMN], own, record })
    }

    /// `None` for an empty row. `cell` gives the cell at a position, and is not asked for ignored columns.
    pub fn correction(&self, place: &str, cell: impl Fn(usize) -> Result<Cell>) -> Result<Option<Correction>> {
        let read = |position: &Option<usize>| -> Result<Cell> {
            Ok(match position.map(&cell).transpose()? {
                Some(Cell::Text(text)) if text.trim_end().ends_with(KEPT_NOTE) => Cell::Kept,
                found => found.unwrap_or(Cell::Kept),
            })
        };
        let cells = self.own.iter().map(read).collect::<Result<Vec<_>>>()?;
        let record = read(&self.record)?;
        let id = text(&cell(self.id)?).trim().to_string();
        if id.is_empty() {
            if cells.iter().chain([&record]).all(|cell| text(cell).trim().is_empty()) {
                return Ok(None);
            }
            bail!("the row has values but no {ID}; a replay corrects rejects, and can't add rows");
        }
        if !is_id(&id) {
            bail!(
                "the {ID} {} is not of the form RUN-ID; a spreadsheet that opens a CSV file turns an id such as 1-2 \
                 into a date, so export the rejects as xlsx and correct that",
                shown(&id)
            );
        }
        // Nothing in the reason is loaded, so an error cell there does no harm.
        let reason = text(&read(&self.reason).unwrap_or(Cell::Kept)).into();
        Ok(Some(Correction { place: place.into(), id, reason, cells, record }))
    }
}

pub fn text(cell: &Cell) -> &str {
    match cell {
        Cell::Kept => "",
        Cell::Text(text) | Cell::Number(text) => text,
    }
}

/// A leading zero, as in `01-02`, is the mark of a date.
fn is_id(text: &str) -> bool {
    let is_number = |digits: &str| digits.parse::<u64>().is_ok_and(|number| number.to_string() == digits);
    text.split_once('-').is_some_and(|(run, reject)| is_number(run) && is_number(reject))
}

fn shown(text: &str) -> String {
    format!("'{}'", names::one_line(&names::excerpt(text)))
}
