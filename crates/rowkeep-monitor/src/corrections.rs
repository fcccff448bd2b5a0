//! The form of a page of rejects, as the rows of a fix file.

use std::collections::{BTreeMap, BTreeSet};

use rowkeep_core::fix::Exported;
use rowkeep_engine::fixes::Layout;
use rowkeep_store::{RejectFilter, RejectState, Run};

use crate::exchange::{Answer, Failure, Request};
use crate::routes::Visit;

pub const TICK: &str = "tick";

/// The form's field for a value of a reject, or for its whole record. A column goes by its name, since a page may
/// be older than the run's last rejects, and so have other columns.
pub fn field(id: u64, column: Option<&str>) -> String {
    column.map_or_else(|| format!("{id}:"), |column| format!("{id}:={column}"))
}

/// What a browser makes of a value that it shows in a field, but for its CR LF line ends.
pub fn as_shown(value: &str) -> String {
    value.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{FFFD}")
}

pub fn ticked(request: &Request) -> Answer<BTreeSet<u64>> {
    request.all(TICK).map(|id| id.parse().map_err(|_| Failure::refused("a ticked row has no id"))).collect()
}

/// The columns, and the open rejects that were changed or ticked.
pub fn of_form(visit: &Visit, run: &Run) -> Answer<(Vec<String>, Vec<Exported>)> {
    if run.details.workflow.is_some() {
        return Err(Failure::refused("a workflow's rejects are corrected in its sessions"));
    }
    let typed: BTreeMap<&str, &str> = visit.request.fields.iter().map(|(name, value)| (&**name, &**value)).collect();
    let (layout, ticked) = (Layout::new(run), ticked(visit.request)?);
    let shown = typed.keys().filter_map(|name| name.split_once(':')?.0.parse().ok());
    let mut rows = Vec::new();
    for id in shown.chain(ticked.iter().copied()).collect::<BTreeSet<u64>>() {
        let found = visit.store.rejects(run.number, &RejectFilter { ids: Some(id..=id), ..Default::default() })?.pop();
        let Some(stored) = found.filter(|stored| stored.state == RejectState::Open) else { continue };
        let (mut row, mut is_chosen) = (layout.export(stored), ticked.contains(&id));
        let cells = row.cells.iter_mut().zip(layout.columns.iter().map(|column| Some(column.as_str())));
        for (cell, column) in cells.chain([(&mut row.record, None)]) {
            let stored = cell.as_deref().unwrap_or_default();
            let given = typed.get(field(id, column).as_str()).map(|text| as_shown(text));
            if let Some(text) = given.filter(|text| *text != as_shown(stored)) {
                (*cell, is_chosen) =
                    (Some(if stored.contains("\r\n") { text.replace('\n', "\r\n") } else { text }), true);
            }
        }
        rows.extend(is_chosen.then_some(row));
    }
    if rows.is_empty() {
        return Err(Failure::refused("no open row was changed or ticked, so there is nothing to replay"));
    }
    Ok((layout.columns, rows))
}
