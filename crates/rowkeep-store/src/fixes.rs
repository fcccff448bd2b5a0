//! A run's rejects as the rows of a fix file, and a corrected row as the values to load.

use rowkeep_core::fix::{Cell, Correction, Exported};
use rowkeep_core::parse::DecimalMark;
use rowkeep_core::{Fault, names};

use crate::{Run, StoredReject};

/// Every home has a run 1, so a reason ends with the start of its run's random id.
const STAMP: &str = " [run ";

fn stamp(run: &Run) -> &str {
    &run.recovery.id[..6]
}

/// Whether the reason shows that its row was exported from another run.
pub fn is_foreign(reason: &str, run: &Run) -> bool {
    reason
        .trim_end()
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once(STAMP))
        .is_some_and(|(_, found)| found != stamp(run))
}

/// The columns of a run's fix files: those of every stage that has rejects.
pub struct Layout<'a> {
    run: &'a Run,
    pub columns: Vec<String>,
    /// For each stage, where each of its columns stands among `columns`.
    positions: Vec<Vec<usize>>,
}

impl<'a> Layout<'a> {
    pub fn new(run: &'a Run) -> Layout<'a> {
        let mut columns: Vec<String> = Vec::new();
        let mut positions = Vec::new();
        for (at, (stage, names)) in run.ledger.stages.iter().zip(&run.details.columns).enumerate() {
            let is_shown = stage.rejected > 0 || at == 0 && run.ledger.rows.rejected == 0;
            let mut own: Vec<usize> = Vec::new();
            for name in names.iter().filter(|_| is_shown) {
                let shared = (0..columns.len()).find(|at| columns[*at].eq_ignore_ascii_case(name) && !own.contains(at));
                own.push(shared.unwrap_or_else(|| {
                    columns.push(name.clone());
                    columns.len() - 1
                }));
            }
            positions.push(own);
        }
        Layout { run, columns, positions }
    }

    pub fn export(&self, StoredReject { id, reject, .. }: StoredReject) -> Exported {
        let (positions, names) = (&self.positions[reject.stage], &self.run.details.columns[reject.stage]);
        let at_fault = reject.faults.iter().flat_map(Fault::columns);
        let faulty = at_fault
            .filter_map(|name| positions.get(names::position(name, names.iter().map(String::as_str))?).copied());
        let reasons = reject.faults.iter().map(|fault| format!("{}: {}", fault.cause, fault.describe()));
        let mut exported = Exported {
            id: format!("{}-{id}", self.run.number),
            reason: format!("{}{STAMP}{}]", reasons.collect::<Vec<_>>().join("; "), stamp(self.run)),
            cells: vec![None; self.columns.len()],
            faulty: faulty.collect(),
            record: reject.values.is_none().then(|| String::from_utf8_lossy(&reject.origin.record).into()),
        };
        for (at, value) in positions.iter().zip(reject.values.into_iter().flatten()) {
            exported.cells[*at] = value;
        }
        exported
    }

    /// Whether the row differs from the reject as it is exported.
    pub fn is_edited(&self, row: &Correction, stored: StoredReject) -> bool {
        let Exported { cells, record, .. } = self.export(stored);
        let mut pairs = cells.into_iter().chain([record]).zip(row.cells.iter().chain([&row.record]));
        pairs.any(|(exported, cell)| corrected(exported.clone(), cell, DecimalMark::Point) != exported)
    }

    /// The cells of a corrected row that belong to the stage, in its order.
    pub fn cells_of(&self, stage: usize, cells: &[Cell]) -> Vec<Cell> {
        self.positions[stage].iter().map(|at| cells[*at].clone()).collect()
    }
}

/// The value to load. A cell that looks as it was exported keeps the stored value, since editors blur the
/// difference between NULL and empty text, and between line ends.
pub fn corrected(stored: Option<String>, cell: &Cell, mark: DecimalMark) -> Option<String> {
    let text = match cell {
        Cell::Kept => return stored,
        Cell::Text(text) => text.clone(),
        Cell::Number(digits) => digits.replace('.', &mark.symbol().to_string()),
    };
    let plain = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    if plain(&text) == plain(stored.as_deref().unwrap_or_default()) {
        stored
    } else {
        Some(text).filter(|text| !text.is_empty())
    }
}
