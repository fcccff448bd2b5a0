//! A page of rejects as a table whose cells can be corrected.

use maud::{Markup, html};
use rowkeep_core::Reject;
use rowkeep_core::names::{self, excerpt};
use rowkeep_store::fixes::{Layout, Stamp};
use rowkeep_store::{Case, Current, Run};

use super::parts;
use crate::corrections::{TICK, as_shown, field};

/// In bytes. A longer value is shown in part, and corrected in a file.
const LONGEST_VALUE: usize = 2000;

fn reasons(reject: &Reject) -> String {
    reject.faults.iter().map(|fault| fault.describe()).collect::<Vec<_>>().join("; ")
}

pub fn table(run: &Run, layout: &Layout, rows: &[Case], can_replay: bool) -> Markup {
    html! {
        table.rejects {
            thead { tr { th { "Reject" } @for column in &layout.columns { th { (column) } } } }
            @for case in rows { (row(run, layout, case, can_replay)) }
        }
    }
}

fn row(run: &Run, layout: &Layout, case: &Case, can_replay: bool) -> Markup {
    let id = case.stored.id;
    let state = case.stored.state;
    let redaction = &run.details.redaction;
    let current = case.redacted(run);
    let Current { refused_in, resolved_in, was_filtered, .. } = current;
    let reject = &current.reject;
    let cause = reject.cause();
    let why = reasons(reject);
    let place = reject.origin.place(reject.row);
    let record =
        String::from_utf8_lossy(&reject.origin.record[..reject.origin.record.len().min(LONGEST_VALUE)]).into_owned();
    let is_cut = reject.origin.record.len() > LONGEST_VALUE;
    let has_cells = reject.values.is_some();
    let mut exported = layout.export(case, current, &Stamp::new(run, 0));
    exported.record.take_if(|_| has_cells);
    exported.faulty.retain(|_| resolved_in.is_none());
    let is_open = can_replay && case.is_open();
    let own_columns = run.details.columns[case.stored.reject.stage].len();
    let is_editable = |at: usize, column: &str| {
        let Some(cell) = layout.positions(case).iter().position(|own| *own == at) else { return false };
        // Columns that share a name would share a field.
        let is_alone = case.frame.headings.iter().filter(|own| own.eq_ignore_ascii_case(column)).count() == 1;
        let is_hidden = redaction.0.iter().any(|hidden| cell >= own_columns || names::alike(hidden, column));
        is_alone && !is_hidden && case.frame.obstacle.is_none()
    };
    html! {
        tbody id={ "reject-" (id) } {
            tr {
                th rowspan="2" scope="rowgroup" {
                    label { @if is_open { input type="checkbox" name=(TICK) value=(id); " " } "#" (id) }
                    div { (parts::badge(state)) }
                }
                @if let Some(whole) = &exported.record {
                    @let is_faulty = resolved_in.is_none();
                    td.faulty[is_faulty] colspan=(layout.columns.len().max(1)) { (cell(id, None, Some(whole), is_open && redaction.0.is_empty(), is_faulty)) }
                } @else {
                    @for (at, (column, value)) in layout.columns.iter().zip(&exported.cells).enumerate() {
                        @let is_faulty = exported.faulty.contains(&at);
                        td.faulty[is_faulty] { (cell(id, Some(column), value.as_deref(), is_open && is_editable(at, column), is_faulty)) }
                    }
                }
            }
            tr { td.reason colspan=(layout.columns.len().max(1)) {
                div { strong { (parts::plain_words(cause)) ": " } (why) }
                @match (resolved_in, refused_in.filter(|_| case.is_open())) {
                    (Some(replay), _) if was_filtered => div { "With these values, " (parts::run_link(replay)) " filtered the row." },
                    (Some(replay), _) => div { "Loaded with these values by " (parts::run_link(replay)) "." },
                    (None, Some(replay)) => div.error { "Refused again in " (parts::run_link(replay)) ", with these values." },
                    (None, None) => {},
                }
                @if let Some(limits) = case.frame.limits().filter(|_| case.is_open()) { div.error { "Note that " (limits) "." } }
                div.small.muted { (place) " " code { (record) @if is_cut { "…" } } }
            } }
        }
    }
}

fn cell(id: u64, column: Option<&str>, value: Option<&str>, is_editable: bool, is_faulty: bool) -> Markup {
    let text = value.unwrap_or_default();
    if !is_editable || text.len() > LONGEST_VALUE {
        return html! { span.value { @if is_faulty { mark { (excerpt(text)) } } @else { (excerpt(text)) } } };
    }
    let text = as_shown(text);
    let name = field(id, column);
    let invalid = is_faulty.then_some("true");
    let label = format!("{} of reject {id}", column.unwrap_or("The record"));
    html! {
        @if text.contains('\n') {
            // Browsers drop the first line end of a textarea.
            textarea name=(name) aria-label=(label) aria-invalid=[invalid] rows="2" spellcheck="false" { "\n" (text) }
        } @else {
            input name=(name) value=(text) size=(text.chars().count().clamp(6, 28)) aria-label=(label) aria-invalid=[invalid]
                placeholder=[value.is_none().then_some("NULL")] spellcheck="false";
        }
    }
}
